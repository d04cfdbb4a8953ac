// RUN: fuse-opt --fuse %s | FileCheck %s

!x = tensor<4x4xf32>
!scalar = tensor<f32>
!big = tensor<2x4x4xf32>
!ints = tensor<4x4xi32>

// CHECK-LABEL: @scaled_product(
// CHECK-NEXT: pd.matmul %arg0, %arg0 {alpha = 5.000000e-01 : f64, transpose_x = true}
// CHECK-NEXT: return
func.func @scaled_product(%x: !x) -> !x {
  %c = pd.full 0.5 : !scalar
  %0 = pd.matmul %x, %x {transpose_x = true} : (!x, !x) -> !x
  %1 = pd.multiply %c, %0 : (!scalar, !x) -> !x
  return %1 : !x
}

// CHECK-LABEL: @factor_enlarges_product(
// CHECK-NEXT: pd.full
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.multiply
// CHECK-NEXT: return
func.func @factor_enlarges_product(%x: !x) -> !big {
  %c = pd.full 0.5 : !big
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.multiply %0, %c : (!x, !big) -> !big
  return %1 : !big
}

// CHECK-LABEL: @integer_product(
// CHECK-NEXT: pd.full
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.multiply
// CHECK-NEXT: return
func.func @integer_product(%x: !ints) -> !ints {
  %c = pd.full 2 : !ints
  %0 = pd.matmul %x, %x : (!ints, !ints) -> !ints
  %1 = pd.multiply %0, %c : (!ints, !ints) -> !ints
  return %1 : !ints
}

// CHECK-LABEL: @divisor_without_softmax(
// CHECK-NEXT: pd.full
// CHECK-NEXT: pd.matmul
// CHECK-NEXT: pd.divide
// CHECK-NEXT: pd.relu
// CHECK-NEXT: return
func.func @divisor_without_softmax(%x: !x) -> !x {
  %c = pd.full 41.0 : !scalar
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.divide %0, %c : (!x, !scalar) -> !x
  %3 = pd.relu %1 : !x
  return %3 : !x
}
