// A user's rules run beside the built-in ones, and see symbolic sizes.
// RUN: split-file %s %t
// RUN: fuse-opt --fuse="rules=%t/rules.drr" %t/input.mlir | FileCheck %s
// RUN: fuse-opt --drr-apply="rules=%t/rules.drr" %t/input.mlir | FileCheck %s --check-prefix=ALONE

// CHECK: pd.fused_gemm_epilogue
// CHECK-NEXT: pd.reshape {{.*}} -> tensor<?x8xf32, #pd.dims<batch * seq, 8>>
// CHECK-NEXT: pd.tanh
// ALONE: pd.matmul
// ALONE: #pd.dims<batch * seq, 8>
// ALONE-NEXT: pd.tanh

//--- rules.drr
rule FlattenTanh {
  source { out = pd.tanh(x: [B, S, K]) }
  result {
    rows: [B * S, K] of x = pd.reshape(x)
    flat = pd.tanh(rows)
    out  = pd.reshape(flat)
  }
}

//--- input.mlir
!x = tensor<?x?x8xf32, #pd.dims<batch, seq, 8>>
func.func @main(%x: !x, %w: tensor<8x8xf32>, %bias: tensor<8xf32>) -> !x {
  %0 = pd.matmul %x, %w : (!x, tensor<8x8xf32>) -> !x
  %1 = pd.add %0, %bias : (!x, tensor<8xf32>) -> !x
  %2 = pd.tanh %1 : !x
  return %2 : !x
}
