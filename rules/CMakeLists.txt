# Phases run in the order in which these files first name them.
set(rule_files normalize.drr dropout.drr activations.drr norms.drr rotary.drr
    masks.drr attention.drr gemm.drr packing.drr sequence_first.drr blocks.drr
    residual.drr projections.drr)

set(entries "")
foreach(name IN LISTS rule_files ITEMS expand.drr)
  file(READ ${name} text)
  string(APPEND entries "{\"rules/${name}\", R\"drr(${text})drr\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
file(CONFIGURE OUTPUT RuleFiles.inc CONTENT "@entries@" @ONLY)

add_library(FuseRules STATIC AttentionNatives.cpp BlockNatives.cpp Library.cpp LinalgAdapter.cpp PdAdapter.cpp)
target_include_directories(FuseRules PUBLIC include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(FuseRules PUBLIC FuseDRR FuseDialect)
fuse_use_mlir(FuseRules)
