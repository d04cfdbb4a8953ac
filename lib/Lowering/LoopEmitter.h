//===- LoopEmitter.h - What all loop functions share ------------*- C++ -*-===//

#ifndef FUSE_LOWERING_LOOPEMITTER_H
#define FUSE_LOWERING_LOOPEMITTER_H

#include "Loops.h"
#include "Steps.h"

namespace fuse {

/// Emits the arguments, the memory accesses and the parallel loops.
class LoopEmitter {
public:
  virtual ~LoopEmitter() = default;
  void emit(bool oneElement);

protected:
  LoopEmitter(mlir::MLIRContext *context, LoopFunction &out)
      : out(out), b(mlir::UnknownLoc::get(context), context) {}

  /// The work at `indices`, which are set for the parallel loops.
  virtual void emitElement() = 0;

  mlir::Value getSize(const pd::Dim &size);
  mlir::Value getPointer(LoopFunction::Pointer pointer);
  mlir::Value load(mlir::Value tensor, mlir::ValueRange at);
  void store(mlir::Value element, mlir::Value tensor, mlir::ValueRange at);
  void emitLoop(mlir::Value from, mlir::Value to,
                llvm::function_ref<void(mlir::Value)> body);

  LoopFunction &out;
  LocBuilder b;
  /// By loop. A loop of size 1 need not be emitted, and its index is 0.
  pd::Shape extents;
  llvm::SmallVector<mlir::Value> indices;
  llvm::SmallVector<unsigned> parallel;

private:
  mlir::Value addArgument(mlir::Type type);
  mlir::Value getAddress(mlir::Value tensor, mlir::ValueRange at);
  void setIndices(mlir::Value position, llvm::ArrayRef<unsigned> loops);
  void emitRows(mlir::Value begin, mlir::Value end);

  llvm::SmallVector<mlir::Value> scalarArguments, pointerArguments;
};

/// For `pd.cumsum` and `pd.put_along_axis`.
void emitLanes(mlir::Operation *op, LoopFunction &out, bool oneElement);

/// For a `pd.embedding_grad` of f32 or f64, whose ids are flat and checked.
void emitEmbeddingGrad(mlir::Operation *op, LoopFunction &out, bool oneElement);

} // namespace fuse

#endif // FUSE_LOWERING_LOOPEMITTER_H
