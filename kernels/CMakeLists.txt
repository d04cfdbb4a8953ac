cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(FuseKernels LANGUAGES C CXX)
  include(../cmake/Defaults.cmake)
endif()

find_package(hwy REQUIRED GLOBAL)
find_package(OpenMP REQUIRED GLOBAL COMPONENTS CXX)
find_package(Protobuf REQUIRED GLOBAL)
# Debian's CMake package for oneDNN would also require OpenCL's headers.
find_path(FUSE_DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)
find_library(FUSE_DNNL_LIBRARY dnnl REQUIRED)

# "Plan.pb.h". Plans cross libraries only as bytes, so each links a hidden copy.
add_custom_command(
  OUTPUT plan/Plan.pb.cc plan/Plan.pb.h
  COMMAND ${CMAKE_COMMAND} -E make_directory plan
  COMMAND protobuf::protoc --cpp_out=plan
          -I${CMAKE_CURRENT_SOURCE_DIR}/runtime Plan.proto
  DEPENDS runtime/Plan.proto)
add_library(FusePlan STATIC plan/Plan.pb.cc)
target_include_directories(FusePlan SYSTEM PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/plan>)
target_link_libraries(FusePlan PUBLIC protobuf::libprotobuf-lite)
set_target_properties(FusePlan PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# The C ABI, the CPU backend and the runtime.
add_library(FuseKernels SHARED
  common/Api.cpp
  common/Checks.cpp
  common/Context.cpp
  cpu/Attention.cpp
  cpu/Convert.cpp
  cpu/CpuBackend.cpp
  cpu/Gemm.cpp
  cpu/LayerNorm.cpp
  cpu/Memory.cpp
  cpu/OneDnn.cpp
  cpu/SharedObject.cpp
  runtime/Arena.cpp
  runtime/Image.cpp
  runtime/Module.cpp
  runtime/Program.cpp
  runtime/Schedule.cpp
  runtime/Sizes.cpp
  runtime/Verify.cpp)
target_include_directories(FuseKernels
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE .)
target_include_directories(FuseKernels SYSTEM PRIVATE ${FUSE_DNNL_INCLUDE_DIR})
target_link_libraries(FuseKernels PRIVATE
  FusePlan hwy::hwy OpenMP::OpenMP_CXX ${FUSE_DNNL_LIBRARY} ${CMAKE_DL_LIBS})
# Attention rounds after its scale and each mask step, so no FMA may be implied.
target_compile_options(FuseKernels PRIVATE
  -ffp-contract=off -fno-semantic-interposition)
# Code for AVX-512, AVX2 and the baseline. Tiles need vectors of a fixed size.
target_compile_definitions(FuseKernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

add_subdirectory(cuda)
