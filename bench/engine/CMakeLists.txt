add_executable(fuse-bench-engine Engines.cpp Main.cpp Workload.cpp)
target_link_libraries(fuse-bench-engine PRIVATE FuseDRR)
fuse_use_mlir(fuse-bench-engine)
