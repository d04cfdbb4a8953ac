//===- OneDnn.h - Matrix products by oneDNN 2 or 3 --------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_ONEDNN_H
#define FUSE_KERNELS_CPU_ONEDNN_H

#include "common/Views.h"
#include "cpu/Memory.h"

namespace fuse::kernels::cpu {

/// The type in which oneDNN should multiply `type` on this CPU: itself or f32.
FuseElementType getComputeType(FuseElementType type);

/// All that selects the code for one product. No size is zero.
struct MatmulShape {
  FuseElementType type;
  int64_t m, n, k;
  MatrixLayout a;
  /// Absent if `b` comes from packForMatmul. Then `a` should have no gaps,
  /// or oneDNN takes its slow reference code.
  std::optional<MatrixLayout> b;
  bool hasBias;
  FuseActivation activation;
  int threads;

  auto operator<=>(const MatmulShape &) const = default;
};

/// Copies a [k, n] matrix into the layout that oneDNN prefers, for any m.
Allocation packForMatmul(FuseElementType type, int64_t k, int64_t n,
                         MatrixLayout layout, const void *data, int threads);

/// Generated code for one shape. Several threads may run it at once.
class Matmul {
public:
  explicit Matmul(const MatmulShape &shape);
  ~Matmul();

  int64_t getScratchBytes() const;
  void run(const void *a, const void *b, const void *bias, void *out,
           void *scratch) const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_ONEDNN_H
