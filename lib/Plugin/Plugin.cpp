// The entry points that a stock mlir-opt looks for in a plugin.

#include "fuse/Pipelines/Passes.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Fuse", FUSE_VERSION,
          [](mlir::DialectRegistry *registry) {
            fuse::registerDialects(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Fuse", FUSE_VERSION, fuse::registerPasses};
}
