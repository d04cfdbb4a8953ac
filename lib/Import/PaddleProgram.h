//===- PaddleProgram.h - Paddle's saved programs and weights ----*- C++ -*-===//

#ifndef FUSE_IMPORT_PADDLEPROGRAM_H
#define FUSE_IMPORT_PADDLEPROGRAM_H

#include "fuse/Import/Weights.h"
#include "llvm/Support/JSON.h"

#include <map>

namespace fuse {

struct PaddleTensorType {
  /// Null for a gradient that nobody asked for, and for what Fuse cannot hold.
  mlir::Type elementType;
  /// A dynamic size is negative.
  std::vector<int64_t> dims;
};

struct PaddleOp {
  struct Result {
    int64_t id;
    /// One for a tensor, and one for each member of a tuple.
    std::vector<PaddleTensorType> types;
  };

  /// Such as "pd_op.matmul".
  std::string name;
  /// The ids of values. An absent operand is 0. Those that the op's regions
  /// read come last.
  std::vector<int64_t> operands;
  std::vector<Result> results;
  /// Plain numbers, strings, bools and lists of them.
  llvm::json::Object attributes;
  /// Whether its value is in the weights file, under the attribute `name`.
  bool isStored = false;
};

/// The ops in the order in which they run.
llvm::Expected<std::vector<PaddleOp>>
parsePaddleProgram(llvm::StringRef text, mlir::MLIRContext &context);

using PaddleWeights = std::map<std::string, Weight, std::less<>>;

/// Maps the .pdiparams file beside a program, if it has stored values. The
/// bytes belong to `files`.
llvm::Expected<PaddleWeights> readPaddleWeights(llvm::StringRef programPath,
                                                llvm::ArrayRef<PaddleOp> ops,
                                                Weights &files);

struct PaddleElementType {
  /// How programs spell it, and how weights files do.
  llvm::StringRef name;
  int code;
  mlir::Type type;
};
llvm::SmallVector<PaddleElementType, 10>
getPaddleElementTypes(mlir::MLIRContext &context);

} // namespace fuse

#endif // FUSE_IMPORT_PADDLEPROGRAM_H
