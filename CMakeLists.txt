cmake_minimum_required(VERSION 3.25)
project(Fuse VERSION 0.1.0 LANGUAGES C CXX)

option(FUSE_BUILD_COMPILER "Build the parts that need MLIR" ON)
option(FUSE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Defaults.cmake)

add_subdirectory(kernels)

if(FUSE_BUILD_COMPILER)
  include(cmake/FuseMLIR.cmake)
  add_subdirectory(drr)
  add_subdirectory(dialect)
  add_subdirectory(rules)
  add_subdirectory(lib)
  add_subdirectory(tools)
  add_subdirectory(examples/demo)
  add_subdirectory(bench/engine)
endif()

if(FUSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
