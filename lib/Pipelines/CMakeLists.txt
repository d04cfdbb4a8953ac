add_library(FusePipelines STATIC Registration.cpp)
target_include_directories(FusePipelines PUBLIC ..)
target_link_libraries(FusePipelines PUBLIC FuseDRR)
fuse_use_mlir(FusePipelines)
