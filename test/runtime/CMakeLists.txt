# Two libraries with the same entry points stand in for generated code.
foreach(step 1 2)
  add_library(FuseTestCode${step} MODULE TestCode.c)
  target_compile_definitions(FuseTestCode${step} PRIVATE STEP=${step})
endforeach()

add_executable(fuse-runtime-tests
  ArenaTest.cpp
  LoadTest.cpp
  RunTest.cpp)
target_include_directories(fuse-runtime-tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(fuse-runtime-tests PRIVATE
  FuseKernels FusePlan GTest::gmock_main)
target_compile_definitions(fuse-runtime-tests PRIVATE
  TEST_CODE_1="$<TARGET_FILE:FuseTestCode1>"
  TEST_CODE_2="$<TARGET_FILE:FuseTestCode2>")
target_compile_options(fuse-runtime-tests PRIVATE -O0)
add_dependencies(fuse-runtime-tests FuseTestCode1 FuseTestCode2)

add_test(NAME runtime COMMAND fuse-runtime-tests)
