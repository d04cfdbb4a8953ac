//===- Npy.h - Tensors as NumPy files ---------------------------*- C++ -*-===//

#ifndef FUSE_IMPORT_NPY_H
#define FUSE_IMPORT_NPY_H

#include "fuse/runtime/Program.h"
#include "llvm/Support/Error.h"

namespace fuse {

/// An array in row-major order and the machine's byte order.
struct NpyArray {
  FuseElementType type;
  std::vector<int64_t> sizes;
  std::vector<char> bytes;

  runtime::HostTensor getTensor() const { return {type, sizes, bytes.data()}; }
};

/// NumPy has no bfloat16, and saves that of ml_dtypes as two raw bytes, 'V2'.
llvm::Expected<NpyArray> readNpy(llvm::StringRef path);
void writeNpy(const runtime::HostTensor &tensor, llvm::raw_ostream &stream);

/// "NAME.npy", with `/`, NUL and `%` percent-encoded to keep it one file name.
std::string getNpyFileName(llvm::StringRef tensorName);

} // namespace fuse

#endif // FUSE_IMPORT_NPY_H
