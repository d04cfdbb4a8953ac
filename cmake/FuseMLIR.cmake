# Finds MLIR 22 and defines how targets that use it are built.

# Debian keeps each LLVM release outside CMake's search path.
find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

add_library(FuseMLIR INTERFACE)
target_include_directories(FuseMLIR SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

# Loading the shared libraries takes longer than importing most models. So an executable that needs
# only the IR, and loads no plugins, can set FUSE_STATIC_MLIR to link these archives in their place.
set(archives
  MLIRFuncDialect MLIRFunctionInterfaces MLIRCallInterfaces MLIRControlFlowInterfaces
  MLIRInferTypeOpInterface MLIRSideEffectInterfaces MLIRDestinationStyleOpInterface
  MLIRDialectUtils MLIRIR MLIRSupport LLVMSupport LLVMDemangle)
list(TRANSFORM archives REPLACE ".+" "${LLVM_LIBRARY_DIR}/lib\\0.a")
set(is_static "$<BOOL:$<TARGET_PROPERTY:FUSE_STATIC_MLIR>>")
foreach(archive IN LISTS archives)
  if(NOT EXISTS ${archive})
    set(is_static 0)
  endif()
endforeach()
target_link_libraries(FuseMLIR INTERFACE "$<${is_static}:${archives}>" "$<$<NOT:${is_static}>:MLIR;LLVM>")

# Every user of the precompiled header needs the same code generation flags.
# The plugin needs -fPIC, and -O3 only makes MLIR's templates slow to compile.
set(FUSE_MLIR_COMPILE_OPTIONS -fPIC $<$<CONFIG:Release>:-O2>)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(FusePrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(FusePrecompiled PRIVATE FuseMLIR)
target_compile_options(FusePrecompiled PRIVATE ${FUSE_MLIR_COMPILE_OPTIONS})
target_precompile_headers(FusePrecompiled PRIVATE
  <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Interfaces/InferTypeOpInterface.h>
  <mlir/Interfaces/SideEffectInterfaces.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>)

# Gives a library or an executable MLIR and its precompiled headers.
function(fuse_use_mlir target)
  target_link_libraries(${target} PUBLIC FuseMLIR)
  target_compile_options(${target} PRIVATE ${FUSE_MLIR_COMPILE_OPTIONS})
  target_precompile_headers(${target} REUSE_FROM FusePrecompiled)
endfunction()
