// RUN: fuse-opt --fuse %s | FileCheck %s
// RUN: fuse-opt --fuse --fuse-select-kernels %s | FileCheck %s --check-prefix=LOWERED

!x = tensor<4x8xf32>
!half = tensor<4x4xf32>
!wide = tensor<4x12xf32>
!scalar = tensor<f32>

// CHECK-LABEL: @partial_and_transposed(
// CHECK-NEXT: %[[X:.*]] = pd.transpose
// CHECK-NEXT: %[[OUT:.*]] = pd.fused_rotary_position_embedding %[[X]], %arg1, %arg2 {rotary_dim = 8 : i64, use_neox_rotary_style = false}
// CHECK-NEXT: return %[[OUT]]
// LOWERED-LABEL: @partial_and_transposed(
// LOWERED: linalg.generic
// LOWERED-NOT: linalg.generic
// LOWERED-NOT: scf.if
// LOWERED: return
func.func @partial_and_transposed(%y: tensor<12x4xf32>, %sin: !x, %cos: !x) -> !wide {
  %minus = pd.full -1.0 : !scalar
  %whole = pd.transpose %y perm [1, 0] : (tensor<12x4xf32>) -> !wide
  %x = pd.slice %whole starts <0, 0> steps [1, 1] : (!wide) -> !x
  %rest = pd.slice %whole starts <0, 8> steps [1, 1] : (!wide) -> !half
  %a = pd.slice %x starts <0, 0> steps [1, 1] : (!x) -> !half
  %b = pd.slice %x starts <0, 4> steps [1, 1] : (!x) -> !half
  %0 = pd.multiply %b, %minus : (!half, !scalar) -> !half
  %1 = pd.concat %0, %a axis 1 : (!half, !half) -> !x
  %2 = pd.multiply %1, %sin : (!x, !x) -> !x
  %3 = pd.multiply %x, %cos : (!x, !x) -> !x
  %4 = pd.add %3, %2 : (!x, !x) -> !x
  %5 = pd.concat %4, %rest axis 1 : (!x, !half) -> !wide
  return %5 : !wide
}

// CHECK-LABEL: @halves_not_swapped(
// CHECK-NOT: pd.fused_rotary
func.func @halves_not_swapped(%x: !x, %sin: !x, %cos: !x) -> !x {
  %minus = pd.full -1.0 : !scalar
  %a = pd.slice %x starts <0, 0> steps [1, 1] : (!x) -> !half
  %b = pd.slice %x starts <0, 4> steps [1, 1] : (!x) -> !half
  %0 = pd.multiply %a, %minus : (!half, !scalar) -> !half
  %1 = pd.concat %0, %b axis 1 : (!half, !half) -> !x
  %2 = pd.multiply %1, %sin : (!x, !x) -> !x
  %3 = pd.multiply %x, %cos : (!x, !x) -> !x
  %4 = pd.add %3, %2 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @neighbours_joined_as_halves(
// CHECK-NOT: pd.fused_rotary
func.func @neighbours_joined_as_halves(%x: !x, %sin: !x, %cos: !x) -> !x {
  %minus = pd.full -1.0 : !scalar
  %a = pd.slice %x starts <0, 0> steps [1, 2] : (!x) -> !half
  %b = pd.slice %x starts <0, 1> steps [1, 2] : (!x) -> !half
  %0 = pd.multiply %b, %minus : (!half, !scalar) -> !half
  %1 = pd.concat %0, %a axis 1 : (!half, !half) -> !x
  %2 = pd.multiply %1, %sin : (!x, !x) -> !x
  %3 = pd.multiply %x, %cos : (!x, !x) -> !x
  %4 = pd.add %3, %2 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @rest_from_other_columns(
// CHECK: pd.concat
func.func @rest_from_other_columns(%whole: !wide, %sin: !x, %cos: !x) -> !wide {
  %x = pd.slice %whole starts <0, 0> steps [1, 1] : (!wide) -> !x
  %rest = pd.slice %whole starts <0, 7> steps [1, 1] : (!wide) -> !half
  %0 = pd.fused_rotary_position_embedding %x, %sin, %cos {rotary_dim = 8, use_neox_rotary_style = true}
      : (!x, !x, !x) -> !x
  %1 = pd.concat %0, %rest axis 1 : (!x, !half) -> !wide
  return %1 : !wide
}
