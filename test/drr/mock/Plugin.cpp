// Lets lit tests load the mock dialect, as `--load-dialect-plugin=%mock`.

#include "MockDialect.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Mock", "1",
          [](mlir::DialectRegistry *registry) {
            fuse::mock::registerMockDialect(*registry);
          }};
}
