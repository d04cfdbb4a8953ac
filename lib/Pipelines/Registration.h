// What fuse-opt and the plugin add to MLIR.

#ifndef FUSE_PIPELINES_REGISTRATION_H
#define FUSE_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace fuse {

void registerDialects(mlir::DialectRegistry &registry);
void registerPasses();

} // namespace fuse

#endif // FUSE_PIPELINES_REGISTRATION_H
