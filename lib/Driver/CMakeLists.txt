# Apart from the rest, so that fuse-translate links neither lowering nor the kernels.
add_library(FuseCommandLine STATIC CommandLine.cpp OutputFiles.cpp)
target_include_directories(FuseCommandLine PUBLIC include)
target_link_libraries(FuseCommandLine PUBLIC FuseImport)
set_source_files_properties(CommandLine.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSE_VERSION="${PROJECT_VERSION}")
fuse_use_mlir(FuseCommandLine)

add_library(FuseDriver STATIC Model.cpp RuleCommands.cpp Runner.cpp)
target_link_libraries(FuseDriver PUBLIC FuseCommandLine FuseKernels FusePipelines)
fuse_use_mlir(FuseDriver)
