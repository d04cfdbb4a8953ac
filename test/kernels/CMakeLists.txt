# `fuse-kernel-tests --device=cuda` runs the same tests on the other device.
add_executable(fuse-kernel-tests
  ArgumentTest.cpp
  AttentionFixture.cpp
  AttentionTest.cpp
  GemmTest.cpp
  LayerNormTest.cpp
  Main.cpp
  MaskTest.cpp
  SkippingTest.cpp
  Tensor.cpp)
target_include_directories(fuse-kernel-tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(fuse-kernel-tests PRIVATE
  FuseKernels GTest::gmock hwy::hwy OpenMP::OpenMP_CXX)
# Optimising GoogleTest's macros takes longer than the tests run.
target_compile_options(fuse-kernel-tests PRIVATE -O1)

add_test(NAME kernels-cpu COMMAND fuse-kernel-tests)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(isa AVX2 SSE41)
    add_test(NAME kernels-cpu-${isa} COMMAND fuse-kernel-tests --max-isa=${isa})
    set_tests_properties(kernels-cpu-${isa} PROPERTIES
      ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa})
  endforeach()
endif()
