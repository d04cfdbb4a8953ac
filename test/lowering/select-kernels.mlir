// RUN: fuse-opt --fuse-select-kernels %s | FileCheck %s

!x = tensor<?x?x8xf32, #pd.dims<b, s, 8>>
!w = tensor<8x8xf32>
!bias = tensor<8xf32>
!split = tensor<?x?x2x4xf32, #pd.dims<b, s, 2, 4>>
!mask = tensor<?x1x1x?xf32, #pd.dims<b, 1, 1, s>>
!swapped = tensor<?x?x8xf32, #pd.dims<s, b, 8>>
!flat = tensor<?x8xf32, #pd.dims<b * s, 8>>
!doubles = tensor<8x8xf64>
!start = tensor<?x3x8xf32, #pd.dims<b, 3, 8>>
!scalar = tensor<f32>

// Batches become rows, and a transposed weight is only strides.
// CHECK-LABEL: @linear(
// CHECK-NOT: linalg.generic
// CHECK: fuse.view %arg1 offset <0> strides <1, 8>
// CHECK-NOT: linalg.generic
// CHECK: fuse.call "gemm" ["a", "b", "bias", "out"]
// CHECK-SAME: #pd.dims<b * s, 8>
// CHECK-NOT: linalg.generic
func.func @linear(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.fused_gemm_epilogue %x, %w, %bias {trans_y = true} : (!x, !w, !bias) -> !x
  return %0 : !x
}

// CHECK-LABEL: @mask_is_never_expanded(
// CHECK-NOT: linalg.generic
// CHECK: fuse.view %arg1 offset <0> strides <s, 0, 0, 1>
// CHECK-NOT: linalg.generic
// CHECK: fuse.call "attention" ["q", "k", "v", "value0", "out"]
func.func @mask_is_never_expanded(%x: !x, %mask: !mask) -> !split {
  %0 = pd.reshape %x : (!x) -> !split
  %1 = pd.flash_attn %0, %0, %0 mask %mask {scale = 0.5} : (!split, !split, !split, !mask) -> !split
  return %1 : !split
}

// CHECK-LABEL: @unused_sum_is_not_written(
// CHECK: fuse.call "layer_norm" ["x", "residual", "out"]
func.func @unused_sum_is_not_written(%x: !x) -> !x {
  %0, %1 = pd.skip_layernorm %x, %x {epsilon = 0.25, begin_norm_axis = 2} : (!x, !x) -> (!x, !x)
  return %0 : !x
}

// CHECK-LABEL: @elementwise_ops_form_one_group(
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: arith.addf
// CHECK-NOT: linalg.generic
// CHECK: math.tanh
// CHECK-NOT: linalg.generic
func.func @elementwise_ops_form_one_group(%x: !x, %bias: !bias) -> !x {
  %c = pd.full 0.5 : !scalar
  %0 = pd.add %x, %bias : (!x, !bias) -> !x
  %1 = pd.multiply %0, %c : (!x, !scalar) -> !x
  %2 = pd.tanh %1 : !x
  return %2 : !x
}

// CHECK-LABEL: @broadcast_work_is_not_repeated(
// CHECK: math.exp
// CHECK: linalg.generic
// CHECK: arith.addf
func.func @broadcast_work_is_not_repeated(%x: !x, %bias: !bias) -> !x {
  %0 = pd.exp %bias : !bias
  %1 = pd.add %x, %0 : (!x, !bias) -> !x
  return %1 : !x
}

// CHECK-LABEL: @reshape_that_needs_a_copy(
// CHECK: fuse.view %arg0 offset <0> strides <8, 8 * b, 1>
// CHECK: linalg.generic
func.func @reshape_that_needs_a_copy(%x: !swapped) -> !flat {
  %0 = pd.transpose %x perm [1, 0, 2] : (!swapped) -> !x
  %1 = pd.reshape %0 : (!x) -> !flat
  return %1 : !flat
}

// CHECK-LABEL: @no_kernel_for_f64(
// CHECK-NOT: fuse.call
// CHECK: "reduction"
// CHECK-NOT: fuse.call
func.func @no_kernel_for_f64(%x: !doubles) -> !doubles {
  %0 = pd.matmul %x, %x : (!doubles, !doubles) -> !doubles
  return %0 : !doubles
}

// CHECK-LABEL: @slice_is_checked_at_entry(
// CHECK-SAME: pd.nonnegative = #pd.dims<s - 3>
func.func @slice_is_checked_at_entry(%x: !x) -> !start {
  %0 = pd.slice %x starts <0, 0, 0> steps [1, 1, 1] : (!x) -> !start
  return %0 : !start
}
