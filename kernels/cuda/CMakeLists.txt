# libFuseKernelsCuda.so. Sets FUSE_HAS_CUDA and FUSE_LIBDEVICE for the rest of
# the build.

find_program(FUSE_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(CMAKE_CUDA_COMPILER)
  set(FUSE_NVCC ${CMAKE_CUDA_COMPILER})
endif()
set(nvcc_found OFF)
if(FUSE_NVCC)
  execute_process(COMMAND ${FUSE_NVCC} --version OUTPUT_VARIABLE banner)
  if(banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 13)
    set(nvcc_found ON)
  endif()
endif()
option(FUSE_CUDA "Build the CUDA back end" ${nvcc_found})

set(FUSE_HAS_CUDA ${FUSE_CUDA} CACHE INTERNAL "Whether the CUDA back end is built")
if(NOT FUSE_CUDA)
  message(STATUS "Building for the CPU alone. FUSE_CUDA needs nvcc 13 or newer.")
  return()
endif()

if(FUSE_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${FUSE_NVCC} CACHE FILEPATH "CUDA compiler")
endif()
set(CMAKE_CUDA_ARCHITECTURES 80 90-real CACHE STRING "CUDA architectures")
enable_language(CUDA)
# CMake knows these only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit 13.0 REQUIRED)
find_file(FUSE_LIBDEVICE libdevice.10.bc REQUIRED NO_DEFAULT_PATH
  PATHS ${CUDAToolkit_BIN_DIR}/../nvvm/libdevice)

add_library(FuseKernelsCuda SHARED
  Attention.cu
  CudaBackend.cpp
  Elementwise.cu
  Gemm.cpp
  GeneratedCode.cpp
  LayerNorm.cu
  Matmul.cpp)
target_include_directories(FuseKernelsCuda PRIVATE .. ../include)
target_link_libraries(FuseKernelsCuda PRIVATE CUDA::cudart CUDA::cublasLt)
set_target_properties(FuseKernelsCuda PROPERTIES
  CUDA_STANDARD 20
  CUDA_RUNTIME_LIBRARY None
  INSTALL_RPATH_USE_LINK_PATH ON)

# The simulated device reads the PTX, so it stays uncompressed, and replaces
# NVIDIA's libraries through LD_LIBRARY_PATH, which RUNPATH allows and RPATH
# does not.
target_compile_options(FuseKernelsCuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--no-compress;-Xptxas=--warn-on-spills>")
target_link_options(FuseKernelsCuda PRIVATE LINKER:--enable-new-dtags LINKER:--no-undefined)
