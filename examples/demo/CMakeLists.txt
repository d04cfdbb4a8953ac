add_executable(fuse-demo Demo.cpp)
target_link_libraries(fuse-demo PRIVATE FuseDriver)
fuse_use_mlir(fuse-demo)
