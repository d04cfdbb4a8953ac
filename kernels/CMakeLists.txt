cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(FuseKernels LANGUAGES C CXX)
  include(../cmake/Defaults.cmake)
endif()

find_package(Protobuf REQUIRED GLOBAL)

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
  common/Context.cpp)
target_include_directories(FuseKernels
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE .)
target_link_libraries(FuseKernels PRIVATE FusePlan ${CMAKE_DL_LIBS})
