// What test/e2e/test_recomposition.py does not show: near misses, and the lowered form.
// RUN: fuse-opt --fuse %s | FileCheck %s
// RUN: fuse-opt --fuse --fuse-select-kernels %s | FileCheck %s --check-prefix=LOWERED

!x = tensor<8x8xf32>
!narrow = tensor<8x8xf16>
!half = tensor<8x4xf32>
!column = tensor<8x1xf32>
!vector = tensor<8xf32>
!scalar = tensor<f32>

// CHECK-LABEL: @idle(
// CHECK-NEXT: return %arg0
func.func @idle(%x: !x) -> !x {
  %one = pd.full 1.0 : !scalar
  %0 = pd.multiply %one, %x : (!scalar, !x) -> !x
  %1 = pd.divide %0, %one : (!x, !scalar) -> !x
  %2 = pd.slice %1 starts <0, 0> steps [1, 1] : (!x) -> !x
  %3 = pd.concat %2 axis 0 : (!x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @not_idle(
// CHECK: pd.multiply
// CHECK-NEXT: pd.slice
func.func @not_idle(%x: !vector) -> !x {
  %ones = pd.full 1.0 : !x
  %0 = pd.multiply %x, %ones : (!vector, !x) -> !x
  %1 = pd.slice %0 starts <0, 7> steps [1, -1] : (!x) -> !x
  return %1 : !x
}

// CHECK-LABEL: @swiglu_of_slices(
// CHECK: pd.swiglu
// LOWERED-LABEL: @swiglu_of_slices(
// LOWERED: linalg.generic
// LOWERED-NOT: linalg.generic
// LOWERED: return
func.func @swiglu_of_slices(%x: !x) -> !half {
  %gate = pd.slice %x starts <0, 0> steps [1, 1] : (!x) -> !half
  %up = pd.slice %x starts <0, 4> steps [1, 1] : (!x) -> !half
  %0 = pd.sigmoid %gate : !half
  %1 = pd.multiply %gate, %0 : (!half, !half) -> !half
  %2 = pd.multiply %1, %up : (!half, !half) -> !half
  return %2 : !half
}

// CHECK-LABEL: @sigmoid_of_another_value(
// CHECK-NEXT: pd.sigmoid
func.func @sigmoid_of_another_value(%x: !x, %y: !x) -> !x {
  %0 = pd.sigmoid %y : !x
  %1 = pd.multiply %x, %0 : (!x, !x) -> !x
  return %1 : !x
}

// CHECK-LABEL: @measures_another_value(
// CHECK-NOT: pd.rms_norm
func.func @measures_another_value(%x: !x, %y: !x, %z: !x) -> !x {
  %epsilon = pd.full 0.25 : !scalar
  %first = pd.subtract %x, %y : (!x, !x) -> !x
  %second = pd.subtract %x, %z : (!x, !x) -> !x
  %0 = pd.multiply %first, %first : (!x, !x) -> !x
  %1 = pd.mean %0 axis [1] {keepdim = true} : (!x) -> !column
  %2 = pd.add %1, %epsilon : (!column, !scalar) -> !column
  %3 = pd.sqrt %2 : !column
  %4 = pd.divide %second, %3 : (!x, !column) -> !x
  return %4 : !x
}

// CHECK-LABEL: @centered_on_another_mean(
// CHECK-NOT: pd.layer_norm
func.func @centered_on_another_mean(%x: !x, %y: !x) -> !x {
  %0 = pd.mean %y axis [1] {keepdim = true} : (!x) -> !column
  %1 = pd.subtract %x, %0 : (!x, !column) -> !x
  %2 = pd.rms_norm %1 {epsilon = 0.25, begin_norm_axis = 1} : (!x) -> !x
  return %2 : !x
}

// CHECK-LABEL: @scale_only_in_f32(
// CHECK-NEXT: pd.cast
// CHECK-NEXT: pd.rms_norm
// CHECK-NEXT: pd.cast
func.func @scale_only_in_f32(%x: !narrow, %scale: !vector) -> !narrow {
  %0 = pd.cast %x : (!narrow) -> !x
  %1 = pd.rms_norm %0 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  %2 = pd.cast %1 : (!x) -> !narrow
  return %2 : !narrow
}

// CHECK-LABEL: @bias_residual_norm(
// CHECK-NEXT: %[[OUT:.*]], %[[SUM:.*]] = pd.fused_rms_norm %arg0, %arg1 x_bias %arg2 scale %arg3 {
// CHECK-NEXT: return %[[OUT]], %[[SUM]]
// LOWERED-LABEL: @bias_residual_norm(
// LOWERED-NOT: linalg.generic
// LOWERED: fuse.call "layer_norm" ["x", "residual", "bias", "scale", "out", "sum"] {epsilon = 2.500000e-01 : f64, rms}
// LOWERED-NEXT: return
func.func @bias_residual_norm(%x: !x, %y: !x, %bias: !vector, %scale: !vector) -> (!x, !x) {
  %0 = pd.add %x, %bias : (!x, !vector) -> !x
  %1 = pd.add %y, %0 : (!x, !x) -> !x
  %2 = pd.rms_norm %1 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %2, %1 : !x, !x
}

// CHECK-LABEL: @bias_stays_in_the_gemm(
// CHECK-NEXT: pd.fused_gemm_epilogue
// CHECK-NEXT: pd.skip_layernorm
func.func @bias_stays_in_the_gemm(%x: !x, %w: !x, %bias: !vector, %scale: !vector) -> !x {
  %0 = pd.matmul %x, %w : (!x, !x) -> !x
  %1 = pd.add %0, %bias : (!x, !vector) -> !x
  %2 = pd.add %1, %x : (!x, !x) -> !x
  %3 = pd.layer_norm %2 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %3 : !x
}

// CHECK-LABEL: @bias_for_each_row(
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.skip_layernorm
func.func @bias_for_each_row(%x: !x, %y: !x, %bias: !column, %scale: !vector) -> !x {
  %0 = pd.add %x, %bias : (!x, !column) -> !x
  %1 = pd.add %0, %y : (!x, !x) -> !x
  %2 = pd.layer_norm %1 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %2 : !x
}

// CHECK-LABEL: @flattened_between_sum_and_norm(
// CHECK-NEXT: pd.skip_layernorm %arg0, %arg1
// CHECK-NEXT: pd.reshape
func.func @flattened_between_sum_and_norm(%x: tensor<2x4x8xf32>, %y: tensor<2x4x8xf32>, %scale: !vector) -> !x {
  %0 = pd.add %x, %y : (tensor<2x4x8xf32>, tensor<2x4x8xf32>) -> tensor<2x4x8xf32>
  %1 = pd.reshape %0 : (tensor<2x4x8xf32>) -> !x
  %2 = pd.layer_norm %1 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %2 : !x
}

// LOWERED-LABEL: @gather_at_a_fixed_index(
// LOWERED-NEXT: fuse.view %arg0 offset <56>
// LOWERED-NOT: cf.assert
// LOWERED: return
func.func @gather_at_a_fixed_index(%x: !x) -> !vector {
  %last = pd.full -1 : tensor<i64>
  %0 = pd.gather %x, %last axis 0 : (!x, tensor<i64>) -> !vector
  return %0 : !vector
}

// LOWERED-LABEL: @gather_past_the_end(
// LOWERED: cf.assert
func.func @gather_past_the_end(%x: !x) -> !vector {
  %index = pd.full 8 : tensor<i64>
  %0 = pd.gather %x, %index axis 0 : (!x, tensor<i64>) -> !vector
  return %0 : !vector
}
