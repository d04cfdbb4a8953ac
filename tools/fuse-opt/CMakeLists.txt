add_executable(fuse-opt Main.cpp)
target_link_libraries(fuse-opt PRIVATE FusePipelines)
fuse_use_mlir(fuse-opt)
