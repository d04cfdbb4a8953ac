add_library(FuseLowering STATIC
  Attention.cpp
  AttentionCall.cpp
  CodeGen.cpp
  Constants.cpp
  Decompose.cpp
  Diagonals.cpp
  Dropout.cpp
  Elementwise.cpp
  EmbeddingGrad.cpp
  Generic.cpp
  Gradients.cpp
  Group.cpp
  KernelCalls.cpp
  Lanes.cpp
  LoopEmitter.cpp
  Loops.cpp
  MaskBands.cpp
  PlanBuilder.cpp
  Primitives.cpp
  Rotary.cpp
  SelectKernels.cpp
  ToLLVM.cpp
  Views.cpp)
target_include_directories(FuseLowering PUBLIC include)
target_link_libraries(FuseLowering PUBLIC FuseDialect FuseImport FuseKernels PRIVATE FusePlan)
set_source_files_properties(CodeGen.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSE_LIBDEVICE="${FUSE_LIBDEVICE}")
fuse_use_mlir(FuseLowering)
