add_library(FusePlugin MODULE Plugin.cpp)
target_link_libraries(FusePlugin PRIVATE FusePipelines)
target_compile_definitions(FusePlugin PRIVATE FUSE_VERSION="${PROJECT_VERSION}")
fuse_use_mlir(FusePlugin)
