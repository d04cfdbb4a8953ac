// RUN: fuse-opt --fuse %s | FileCheck %s

!x = tensor<8x8xf32>
!column = tensor<8x1xf32>
!row = tensor<1x8xf32>
!vector = tensor<8xf32>
!scalar = tensor<f32>

// CHECK-LABEL: @spelled_out(
// CHECK-NEXT: pd.layer_norm %arg0 scale %arg1 bias %arg2 {begin_norm_axis = 1 : i64, epsilon = 2.500000e-01 : f64}
// CHECK-NEXT: return
func.func @spelled_out(%x: !x, %scale: !vector, %bias: !vector) -> !x {
  %two = pd.full 2.0 : !scalar
  %epsilon = pd.full 0.25 : !scalar
  %0 = pd.mean %x axis [-1] {keepdim = true} : (!x) -> !column
  %1 = pd.subtract %x, %0 : (!x, !column) -> !x
  %2 = pd.elementwise_pow %1, %two : (!x, !scalar) -> !x
  %3 = pd.mean %2 axis [-1] {keepdim = true} : (!x) -> !column
  %4 = pd.add %3, %epsilon : (!column, !scalar) -> !column
  %5 = pd.sqrt %4 : !column
  %6 = pd.divide %1, %5 : (!x, !column) -> !x
  %7 = pd.multiply %scale, %6 : (!vector, !x) -> !x
  %8 = pd.add %7, %bias : (!x, !vector) -> !x
  return %8 : !x
}

// CHECK-LABEL: @over_the_rows(
// CHECK-NOT: pd.layer_norm
// CHECK: pd.divide
// CHECK-NOT: pd.layer_norm
func.func @over_the_rows(%x: !x) -> !x {
  %two = pd.full 2.0 : !scalar
  %epsilon = pd.full 0.25 : !scalar
  %0 = pd.mean %x axis [0] {keepdim = true} : (!x) -> !row
  %1 = pd.subtract %x, %0 : (!x, !row) -> !x
  %2 = pd.elementwise_pow %1, %two : (!x, !scalar) -> !x
  %3 = pd.mean %2 axis [0] {keepdim = true} : (!x) -> !row
  %4 = pd.add %3, %epsilon : (!row, !scalar) -> !row
  %5 = pd.sqrt %4 : !row
  %6 = pd.divide %1, %5 : (!x, !row) -> !x
  return %6 : !x
}

// These statistics broadcast along the other axis.
// CHECK-LABEL: @without_keepdim(
// CHECK-NOT: pd.layer_norm
// CHECK: pd.divide
// CHECK-NOT: pd.layer_norm
func.func @without_keepdim(%x: !x) -> !x {
  %two = pd.full 2.0 : !scalar
  %epsilon = pd.full 0.25 : !scalar
  %0 = pd.mean %x axis [-1] : (!x) -> !vector
  %1 = pd.subtract %x, %0 : (!x, !vector) -> !x
  %2 = pd.elementwise_pow %1, %two : (!x, !scalar) -> !x
  %3 = pd.mean %2 axis [-1] : (!x) -> !vector
  %4 = pd.add %3, %epsilon : (!vector, !scalar) -> !vector
  %5 = pd.sqrt %4 : !vector
  %6 = pd.divide %1, %5 : (!x, !vector) -> !x
  return %6 : !x
}

// CHECK-LABEL: @scale_for_each_row(
// CHECK-NEXT: pd.layer_norm %arg0 {
// CHECK-NEXT: pd.multiply
// CHECK-NEXT: return
func.func @scale_for_each_row(%x: !x, %scale: !column) -> !x {
  %0 = pd.layer_norm %x {epsilon = 0.25, begin_norm_axis = 1} : (!x) -> !x
  %1 = pd.multiply %0, %scale : (!x, !column) -> !x
  return %1 : !x
}

// CHECK-LABEL: @second_bias(
// CHECK-NEXT: pd.layer_norm
// CHECK-NEXT: pd.add
// CHECK-NEXT: return
func.func @second_bias(%x: !x, %v: !vector) -> !x {
  %0 = pd.layer_norm %x scale %v bias %v {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector, !vector) -> !x
  %1 = pd.add %0, %v : (!x, !vector) -> !x
  return %1 : !x
}

// CHECK-LABEL: @post_norm(
// CHECK-NEXT: %[[OUT:.*]], %{{.*}} = pd.skip_layernorm %arg0, %arg1 scale %arg2 bias %arg3 {begin_norm_axis = 1 : i64, epsilon = 2.500000e-01 : f64}
// CHECK-NEXT: return %[[OUT]] :
func.func @post_norm(%x: !x, %y: !x, %scale: !vector, %bias: !vector) -> !x {
  %0 = pd.add %x, %y : (!x, !x) -> !x
  %1 = pd.layer_norm %0 scale %scale bias %bias {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector, !vector) -> !x
  return %1 : !x
}

// CHECK-LABEL: @pre_norm_without_bias(
// CHECK-NEXT: %[[OUT:.*]], %[[SUM:.*]] = pd.skip_layernorm %arg0, %arg1 scale %arg2 {
// CHECK-NEXT: %[[RELU:.*]] = pd.relu %[[SUM]]
// CHECK-NEXT: return %[[RELU]], %[[OUT]]
func.func @pre_norm_without_bias(%x: !x, %y: !x, %scale: !vector) -> (!x, !x) {
  %0 = pd.add %x, %y : (!x, !x) -> !x
  %1 = pd.relu %0 : !x
  %2 = pd.layer_norm %0 scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %1, %2 : !x, !x
}

// CHECK-LABEL: @broadcast_residual(
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.layer_norm
// CHECK-NEXT: return
func.func @broadcast_residual(%x: !x, %y: !row, %v: !vector) -> !x {
  %0 = pd.add %x, %y : (!x, !row) -> !x
  %1 = pd.layer_norm %0 scale %v bias %v {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector, !vector) -> !x
  return %1 : !x
}

// Fusing would make the op its own operand.
// CHECK-LABEL: @scale_comes_from_the_sum(
// CHECK-NEXT: pd.add
// CHECK-NEXT: pd.mean
// CHECK-NEXT: pd.layer_norm
// CHECK-NEXT: return
func.func @scale_comes_from_the_sum(%x: !x, %y: !x) -> !x {
  %0 = pd.add %x, %y : (!x, !x) -> !x
  %1 = pd.mean %0 axis [0] : (!x) -> !vector
  %2 = pd.layer_norm %0 scale %1 {epsilon = 0.25, begin_norm_axis = 1} : (!x, !vector) -> !x
  return %2 : !x
}
