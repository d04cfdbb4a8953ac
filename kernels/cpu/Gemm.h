//===- Gemm.h - GEMM on the CPU ---------------------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_GEMM_H
#define FUSE_KERNELS_CPU_GEMM_H

#include "cpu/OneDnn.h"
#include "cpu/Team.h"

#include <map>

namespace fuse::kernels::cpu {

/// Brings operands into a type and a layout on which oneDNN is fast.
class Gemm {
public:
  explicit Gemm(Team &team) : team(team) {}

  std::unique_ptr<FusePackedMatrix> pack(const FuseView &matrix);
  void run(const FuseGemmArgs &args);

private:
  void runWithoutDepth(FuseGemmArgs args);
  const Matmul &getMatmul(const MatmulShape &shape);

  Team &team;
  /// When `recent` is full it replaces `older`, so that shapes which are no
  /// longer used drop out.
  std::map<MatmulShape, Matmul> recent, older;
};

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_GEMM_H
