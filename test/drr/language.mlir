// Optional operands, alternatives and repetition on ops with segments and verifiers.
// RUN: rm -rf %t && split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule Residual {
  source {
    sum = pd.add(x, y)
    out = pd.layer_norm(sum, scale?, bias?) {epsilon = $e, begin_norm_axis = $a}
  }
  result { out, sum = pd.skip_layernorm(x, y, scale, bias) {epsilon = $e, begin_norm_axis = $a} }
}

rule MergeProducts {
  source { for i in 2.. { y[i] = pd.matmul(x: [M, K], w[i]: [K, N[i]]) } }
  result {
    weights = pd.concat(*w) {axis = 1}
    merged  = pd.matmul(x, weights)
    for i {
      y[i] = tensor.extract_slice(merged)
          {static_offsets = [0, sum(N[:i])], static_sizes = [M, N[i]], static_strides = [1, 1]}
    }
  }
}

rule ActivateAfterConcat flags(relu) {
  source {
    for i { parts[i] = pd.relu(x[i]) if relu else pd.tanh(x[i]) }
    out = pd.concat(*parts) {axis = $axis}
  }
  result {
    joined = pd.concat(*x) {axis = $axis}
    out    = pd.relu(joined) if relu else pd.tanh(joined)
  }
}

//--- in.mlir
!row = tensor<4xf32>
!square = tensor<4x4xf32>

// CHECK-LABEL: @only_a_bias
// CHECK-NEXT: pd.skip_layernorm %arg0, %arg1 bias %arg2 {
func.func @only_a_bias(%x: !square, %y: !square, %b: !row) -> !square {
  %0 = "pd.add"(%x, %y) : (!square, !square) -> !square
  %1 = "pd.layer_norm"(%0, %b) {epsilon = 1.0e-5, begin_norm_axis = 1,
      operandSegmentSizes = array<i32: 1, 0, 1>} : (!square, !row) -> !square
  return %1 : !square
}

// A stack of matrices has the wrong shape, and is left out.
// CHECK-LABEL: @three_products
// CHECK: %[[W:.*]] = pd.concat %arg1, %arg2, %arg1 axis 1
// CHECK-NEXT: %[[ALL:.*]] = pd.matmul %arg0, %[[W]]
// CHECK-NEXT: %[[A:.*]] = tensor.extract_slice %[[ALL]][0, 0] [4, 4]
// CHECK-NEXT: %[[B:.*]] = tensor.extract_slice %[[ALL]][0, 4] [4, 2]
// CHECK-NEXT: %[[C:.*]] = tensor.extract_slice %[[ALL]][0, 6] [4, 4]
// CHECK-NEXT: %[[D:.*]] = pd.matmul %arg0, %arg3
// CHECK-NEXT: return %[[A]], %[[B]], %[[D]], %[[C]]
func.func @three_products(%x: !square, %u: !square, %v: tensor<4x2xf32>, %s: tensor<3x4x4xf32>)
    -> (!square, tensor<4x2xf32>, tensor<3x4x4xf32>, !square) {
  %0 = "pd.matmul"(%x, %u) : (!square, !square) -> !square
  %1 = "pd.matmul"(%x, %v) : (!square, tensor<4x2xf32>) -> tensor<4x2xf32>
  %2 = "pd.matmul"(%x, %s) : (!square, tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
  %3 = "pd.matmul"(%x, %u) : (!square, !square) -> !square
  return %0, %1, %2, %3 : !square, tensor<4x2xf32>, tensor<3x4x4xf32>, !square
}

// All rounds make the same choice.
// CHECK-LABEL: @concat
// CHECK: %[[JOINED:.*]] = pd.concat %arg1, %arg0 axis 0
// CHECK-NEXT: pd.tanh %[[JOINED]]
// CHECK-NEXT: pd.relu %arg0
// CHECK-NEXT: pd.tanh %arg1
// CHECK-NEXT: pd.concat
func.func @concat(%x: !row, %y: !row) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = "pd.tanh"(%x) : (!row) -> !row
  %1 = "pd.tanh"(%y) : (!row) -> !row
  %2 = "pd.concat"(%1, %0) {axis = 0} : (!row, !row) -> tensor<8xf32>
  %3 = "pd.relu"(%x) : (!row) -> !row
  %4 = "pd.tanh"(%y) : (!row) -> !row
  %5 = "pd.concat"(%3, %4) {axis = 0} : (!row, !row) -> tensor<8xf32>
  return %2, %5 : tensor<8xf32>, tensor<8xf32>
}
