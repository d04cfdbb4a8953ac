add_library(FuseDriver STATIC CommandLine.cpp Model.cpp OutputFiles.cpp RuleCommands.cpp Runner.cpp)
target_include_directories(FuseDriver PUBLIC include)
target_link_libraries(FuseDriver PUBLIC FuseImport FuseKernels FusePipelines)
set_source_files_properties(CommandLine.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSE_VERSION="${PROJECT_VERSION}")
fuse_use_mlir(FuseDriver)
