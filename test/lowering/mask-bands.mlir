// RUN: fuse-opt --fuse-select-kernels %s | FileCheck %s --implicit-check-not="fuse.empty{{.*}}s, past + s>"

!q = tensor<?x?x2x8xf32, #pd.dims<b, s, 2, 8>>
!k = tensor<?x?x2x8xf32, #pd.dims<b, past + s, 2, 8>>
!live = tensor<?x1x1x?xi1, #pd.dims<b, 1, 1, past + s>>
!keys = tensor<?xi64, #pd.dims<past + s>>
!column = tensor<?x1xi64, #pd.dims<past + s, 1>>
!square = tensor<?x?xi1, #pd.dims<past + s, past + s>>
!causal = tensor<?x?xi1, #pd.dims<s, past + s>>
!allowed = tensor<?x1x?x?xi1, #pd.dims<b, 1, s, past + s>>
!bias = tensor<?x1x?x?xf32, #pd.dims<b, 1, s, past + s>>
!scalar = tensor<f32>

// The rows come from a triangle over all positions, so the slice moves the cut.
// CHECK-LABEL: @triangle_and_padding(
// CHECK: fuse.call "attention" ["q", "k", "v", "value0", "out"]
// CHECK-SAME: steps = [{last = #pd.dim<past>, op = 0 : i32, roundTo = f32},
// CHECK-SAME: {constant = -1.000000e+09 : f32, first = #pd.dim<past + 1>, op = 0 : i32, roundTo = f32}]
func.func @triangle_and_padding(%q: !q, %k: !k, %live: !live) -> !q {
  %keys = pd.arange : !keys
  %queries = pd.reshape %keys : (!keys) -> !column
  %square = pd.less_equal %keys, %queries : (!keys, !column) -> !square
  %causal = pd.slice %square starts <past, 0> steps [1, 1] : (!square) -> !causal
  %allowed = pd.logical_and %causal, %live : (!causal, !live) -> !allowed
  %zero = pd.full 0.0 : !scalar
  %low = pd.full -1.0e9 : !scalar
  %bias = pd.where %allowed, %zero, %low : (!allowed, !scalar, !scalar) -> !bias
  %out = pd.flash_attn %q, %k, %k mask %bias {scale = 1.0} : (!q, !k, !k, !bias) -> !q
  return %out : !q
}
