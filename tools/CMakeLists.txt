function(fuse_add_tool name library)
  add_executable(${name} ${name}/Main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
  fuse_use_mlir(${name})
endfunction()

fuse_add_tool(fuse-compile FuseDriver)
fuse_add_tool(fuse-opt FusePipelines)
fuse_add_tool(fuse-rules FuseDriver)
fuse_add_tool(fuse-run FuseDriver)
fuse_add_tool(fuse-translate FuseCommandLine)
set_target_properties(fuse-translate PROPERTIES FUSE_STATIC_MLIR ON)
# Neither runs a kernel, and oneDNN and Highway take milliseconds to load.
foreach(tool fuse-opt fuse-translate)
  target_link_options(${tool} PRIVATE LINKER:--as-needed)
endforeach()

# FuseSpinCount must be initialized before libgomp. glibc loads libraries
# breadth first and initializes the last ones first, so an empty library after
# FuseKernels brings it in. The tools cannot name libgomp themselves: LLVM's
# folder, on their search path, has another library of that name.
add_library(FuseSpinCount SHARED SpinCount.cpp)
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(FuseSpinCountLoader SHARED ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
set(CMAKE_LINK_LIBRARY_USING_ALWAYS
  LINKER:--push-state,--no-as-needed <LINK_ITEM> LINKER:--pop-state)
set(CMAKE_LINK_LIBRARY_USING_ALWAYS_SUPPORTED ON)
target_link_libraries(FuseSpinCountLoader PRIVATE $<LINK_LIBRARY:ALWAYS,FuseSpinCount>)
# CMake would move the target FuseKernels, but keeps a file in its place.
target_link_libraries(fuse-run PRIVATE
  $<TARGET_LINKER_FILE:FuseKernels> $<LINK_LIBRARY:ALWAYS,FuseSpinCountLoader>)
