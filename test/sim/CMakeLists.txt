# The simulated CUDA device: stand-ins for NVIDIA's libraries in <build>/sim.
# They are never installed.

if(NOT FUSE_HAS_CUDA)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
set(sim_dir ${PROJECT_BINARY_DIR}/sim)

# Builds lib<name>.so.<major>. As in NVIDIA's, that is also the symbols' version.
function(add_stand_in target name)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC .)
  target_include_directories(${target} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_options(${target} PRIVATE LINKER:--default-symver LINKER:-Bsymbolic-functions)
  # Models run on it in every kind of build.
  target_compile_options(${target} PRIVATE -O3 -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${CUDAToolkit_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${sim_dir})
endfunction()

add_stand_in(FuseSimRuntime cudart
  device/Grid.cpp
  device/Memory.cpp
  device/Module.cpp
  device/Scope.cpp
  device/SharedMemory.cpp
  device/Warp.cpp
  instructions/Bits.cpp
  instructions/Compare.cpp
  instructions/Control.cpp
  instructions/Convert.cpp
  instructions/Decoder.cpp
  instructions/Float.cpp
  instructions/Integer.cpp
  instructions/LoadStore.cpp
  instructions/Matrix.cpp
  instructions/Move.cpp
  libraries/RuntimeDevice.cpp
  libraries/RuntimeKernels.cpp
  ptx/Lexer.cpp
  ptx/Parser.cpp
  ptx/Type.cpp)

add_stand_in(FuseSimCublasLt cublasLt
  libraries/CublasLtDescriptors.cpp
  libraries/CublasLtMatmul.cpp)
target_link_libraries(FuseSimCublasLt PUBLIC FuseSimRuntime)

function(add_sim_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${sim_dir};${arg_ENVIRONMENT}")
endfunction()

add_sim_test(kernels-cuda-sim COMMAND fuse-kernel-tests --device=cuda)
foreach(refused activations epilogues)
  add_sim_test(kernels-cuda-sim-no-${refused}
    COMMAND fuse-kernel-tests --device=cuda --gtest_filter=Gemm*
    ENVIRONMENT FUSE_SIM_NO_ALGORITHM=${refused})
endforeach()

add_custom_command(OUTPUT MathLibrary.ptx
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --ptx -arch=sm_80 -o MathLibrary.ptx
          ${CMAKE_CURRENT_SOURCE_DIR}/tests/MathLibrary.cu
  DEPENDS tests/MathLibrary.cu)

add_executable(fuse-sim-tests
  ../kernels/Tensor.cpp
  tests/BackendTest.cpp
  tests/FaultTest.cpp
  tests/InstructionTest.cpp
  tests/PtxTest.cpp
  MathLibrary.ptx)
target_include_directories(fuse-sim-tests PRIVATE .. ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(fuse-sim-tests PRIVATE FuseKernels FuseSimCublasLt GTest::gmock_main)
target_compile_definitions(fuse-sim-tests PRIVATE
  MATH_LIBRARY_PTX="${CMAKE_CURRENT_BINARY_DIR}/MathLibrary.ptx")
# Optimising GoogleTest's macros takes longer than the tests run.
target_compile_options(fuse-sim-tests PRIVATE -O1)
add_dependencies(fuse-sim-tests FuseKernelsCuda)
add_sim_test(sim COMMAND fuse-sim-tests)
