//===- Weights.h - The bytes behind pd.parameter ----------------*- C++ -*-===//

#ifndef FUSE_IMPORT_WEIGHTS_H
#define FUSE_IMPORT_WEIGHTS_H

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace fuse {

/// A tensor in row-major order, with one byte for each bool.
struct Weight {
  mlir::RankedTensorType type;
  llvm::StringRef bytes;

  /// Fails unless `bytes` is as long as such a tensor.
  static llvm::Expected<Weight> get(llvm::ArrayRef<int64_t> shape,
                                    mlir::Type elementType,
                                    llvm::StringRef bytes);
  bool operator==(const Weight &other) const;
};

/// Named weights, and the mapped files or other memory that they point into.
class Weights {
public:
  llvm::Expected<llvm::StringRef> mapFile(const llvm::Twine &path);
  /// Fails if writing to `path` would replace one of the mapped files.
  llvm::Error checkOutput(llvm::StringRef path) const;
  llvm::StringRef copy(llvm::StringRef bytes);

  /// Returns the name given, which is `name` if safetensors can store that and
  /// no other weight has it.
  std::string add(llvm::StringRef name, Weight weight);
  const Weight *lookup(llvm::StringRef name) const;
  bool empty() const { return entries.empty(); }

  llvm::Error readSafetensors(llvm::StringRef path, mlir::MLIRContext &context);
  void writeSafetensors(llvm::raw_ostream &stream) const;

private:
  llvm::StringMap<Weight> entries;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> files;
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> copies;
};

} // namespace fuse

#endif // FUSE_IMPORT_WEIGHTS_H
