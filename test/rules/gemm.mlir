// RUN: fuse-opt --fuse %s | FileCheck %s
// RUN: fuse-opt --fuse=allow-approximate %s | FileCheck %s --check-prefix=APPROXIMATE
// RUN: mlir-opt --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline="builtin.module(fuse)" %s | FileCheck %s

!x = tensor<?x8x8xf32, #pd.dims<n, 8, 8>>
!w = tensor<8x8xf32>
!bias = tensor<8xf32>
!column = tensor<8x1xf32>
!one = tensor<1xf32>
!narrow = tensor<?x8x1xf32, #pd.dims<n, 8, 1>>
!ints = tensor<8x8xi32>
!int_bias = tensor<8xi32>

// CHECK-LABEL: @linear(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {trans_y = true}
// CHECK-NEXT: return
func.func @linear(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w {transpose_y = true} : (!x, !w) -> !x
  %1 = pd.add %bias, %0 : (!bias, !x) -> !x
  return %1 : !x
}

// CHECK-LABEL: @relu(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "relu"}
// CHECK-NEXT: return
func.func @relu(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %2 = pd.relu %1 : !x
  return %2 : !x
}

// CHECK-LABEL: @erf_gelu(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "gelu"}
// CHECK-NEXT: return
// APPROXIMATE-LABEL: @erf_gelu(
// APPROXIMATE-NEXT: {activation = "gelu_tanh"}
func.func @erf_gelu(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %2 = pd.gelu %1 : !x
  return %2 : !x
}

// CHECK-LABEL: @tanh_gelu(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "gelu_tanh"}
// CHECK-NEXT: return
func.func @tanh_gelu(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %2 = pd.gelu %1 {approximate = true} : !x
  return %2 : !x
}

// CHECK-LABEL: @two_activations(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "relu"}
// CHECK-NEXT: pd.gelu
// CHECK-NEXT: return
func.func @two_activations(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %2 = pd.relu %1 : !x
  %3 = pd.gelu %2 : !x
  return %3 : !x
}

// CHECK-LABEL: @sum_is_also_a_result(
// CHECK-NEXT: pd.fused_gemm_epilogue %arg0, %arg1, %arg2 :
// CHECK-NEXT: pd.relu
// CHECK-NEXT: return
func.func @sum_is_also_a_result(%x: !x, %w: !w, %bias: !bias) -> (!x, !x) {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %2 = pd.relu %1 : !x
  return %1, %2 : !x, !x
}

// CHECK-LABEL: @product_is_also_a_result(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @product_is_also_a_result(%x: !x, %w: !w, %bias: !bias) -> (!x, !x) {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: @bias_along_rows(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @bias_along_rows(%x: !x, %w: !w, %bias: !column) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !column) -> !x
  return %1 : !x
}

// CHECK-LABEL: @bias_broadcasts(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @bias_broadcasts(%x: !x, %w: !w, %bias: !one) -> !x {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !one) -> !x
  return %1 : !x
}

// CHECK-LABEL: @bias_enlarges_product(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @bias_enlarges_product(%x: !x, %w: !column, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !column) -> !narrow
  %1 = pd.add %0, %bias : (!narrow, !bias) -> !x
  return %1 : !x
}

// CHECK-LABEL: @batched_weight(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @batched_weight(%x: !x, %w: !x, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w : (!x, !x) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  return %1 : !x
}

// CHECK-LABEL: @scaled_product(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @scaled_product(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.matmul %x, %w {alpha = 0.5} : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  return %1 : !x
}

// CHECK-LABEL: @integers(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @integers(%x: !ints, %w: !ints, %bias: !int_bias) -> !ints {
  %0 = pd.matmul %x, %w : (!ints, !ints) -> !ints
  %1 = pd.add %0, %bias : (!ints, !int_bias) -> !ints
  return %1 : !ints
}

// The gradient needs the forward result, so the two new ops land apart.
// CHECK-LABEL: @forward_and_backward(
// CHECK-NEXT: %[[OUT:.*]] = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {trans_y = true}
// CHECK-NEXT: %[[G:.*]] = pd.exp %[[OUT]]
// CHECK-NEXT: %[[DX:.*]], %[[DW:.*]], %[[DB:.*]] = pd.fused_gemm_epilogue_grad %arg0, %arg1, %[[G]] {trans_y = true}
// CHECK-NEXT: return %[[DX]], %[[DW]], %[[DB]]
func.func @forward_and_backward(%x: !x, %w: !w, %bias: !bias) -> (!x, !w, !bias) {
  %0 = pd.matmul %x, %w {transpose_y = true} : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %g = pd.exp %1 : !x
  %2, %3 = pd.add_grad %0, %bias, %g : (!x, !bias, !x) -> (!x, !bias)
  %4, %5 = pd.matmul_grad %x, %w, %2 {transpose_y = true} : (!x, !w, !x) -> (!x, !w)
  return %4, %5, %3 : !x, !w, !bias
}

// If only one half matches, neither changes.
// CHECK-LABEL: @backward_transposes_differently(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.exp
// CHECK-NEXT: pd.add_grad
// CHECK-NEXT: pd.matmul_grad
// CHECK-NEXT: return
func.func @backward_transposes_differently(%x: !x, %w: !w, %bias: !bias) -> (!x, !w, !bias) {
  %0 = pd.matmul %x, %w {transpose_y = true} : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %g = pd.exp %1 : !x
  %2, %3 = pd.add_grad %0, %bias, %g : (!x, !bias, !x) -> (!x, !bias)
  %4, %5 = pd.matmul_grad %x, %w, %2 : (!x, !w, !x) -> (!x, !w)
  return %4, %5, %3 : !x, !w, !bias
}

// CHECK-LABEL: @backward_of_another_input(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.exp
// CHECK-NEXT: pd.add_grad
// CHECK-NEXT: pd.matmul_grad
// CHECK-NEXT: return
func.func @backward_of_another_input(%x: !x, %w: !w, %bias: !bias, %y: !x) -> (!x, !w, !bias) {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %g = pd.exp %1 : !x
  %2, %3 = pd.add_grad %0, %bias, %g : (!x, !bias, !x) -> (!x, !bias)
  %4, %5 = pd.matmul_grad %y, %w, %2 : (!x, !w, !x) -> (!x, !w)
  return %4, %5, %3 : !x, !w, !bias
}

// CHECK-LABEL: @product_gradient_is_also_a_result(
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.exp
// CHECK-NEXT: pd.add_grad
// CHECK-NEXT: pd.matmul_grad
// CHECK-NEXT: return
func.func @product_gradient_is_also_a_result(%x: !x, %w: !w, %bias: !bias) -> (!x, !w, !bias, !x) {
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.add %0, %bias : (!x, !bias) -> !x
  %g = pd.exp %1 : !x
  %2, %3 = pd.add_grad %0, %bias, %g : (!x, !bias, !x) -> (!x, !bias)
  %4, %5 = pd.matmul_grad %x, %w, %2 : (!x, !w, !x) -> (!x, !w)
  return %4, %5, %3, %2 : !x, !w, !bias, !x
}
