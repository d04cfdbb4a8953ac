add_library(FusePipelines STATIC ExpandBlocks.cpp Passes.cpp RulePass.cpp)
target_include_directories(FusePipelines PUBLIC include)
target_link_libraries(FusePipelines PUBLIC FuseLowering FuseRules)
fuse_use_mlir(FusePipelines)
