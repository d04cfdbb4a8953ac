# Configure a build of its own with -DCMAKE_CXX_COMPILER=clang++-22 -DFUSE_FUZZ=ON,
# then build the target fuzz-rules.
option(FUSE_FUZZ "Build the rule loader's fuzzer, and the engine with sanitizers" OFF)
if(NOT FUSE_FUZZ)
  return()
endif()
set(FUSE_FUZZ_SECONDS 60 CACHE STRING "How long the target fuzz-rules runs")

# The engine is built again, as the precompiled header would not fit these flags.
get_target_property(engine_dir FuseDRR SOURCE_DIR)
get_target_property(engine_sources FuseDRR SOURCES)
list(TRANSFORM engine_sources PREPEND ${engine_dir}/)
add_executable(fuse-drr-fuzzer LoadFuzzer.cpp ${engine_sources})
target_include_directories(fuse-drr-fuzzer PRIVATE ${engine_dir}/include)
target_link_libraries(fuse-drr-fuzzer PRIVATE FuseMLIR)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuse-drr-fuzzer PRIVATE ${sanitizers} -O1 -gline-tables-only
  -Wno-deprecated-declarations)
target_link_options(fuse-drr-fuzzer PRIVATE ${sanitizers})
get_target_property(headers FusePrecompiled PRECOMPILE_HEADERS)
target_precompile_headers(fuse-drr-fuzzer PRIVATE ${headers})

add_custom_target(fuzz-rules
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/Seeds.cmake
  COMMAND fuse-drr-fuzzer corpus -max_total_time=${FUSE_FUZZ_SECONDS} -max_len=2048 -timeout=10
  USES_TERMINAL)
