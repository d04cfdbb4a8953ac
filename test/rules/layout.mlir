// RUN: fuse-opt --fuse %s | FileCheck %s

!x = tensor<?x4x4xf32, #pd.dims<n, 4, 4>>
!flat = tensor<?x4xf32, #pd.dims<4 * n, 4>>
!line = tensor<?xf32, #pd.dims<16 * n>>
!half = tensor<?x4x4xf16, #pd.dims<n, 4, 4>>
!row = tensor<1x4x4xf32>
!any = tensor<?x?xf32>
!heads = tensor<?x2x3x5xf32, #pd.dims<n, 2, 3, 5>>
!stack = tensor<?x3x5xf32, #pd.dims<2 * n, 3, 5>>
!swapped = tensor<?x5x3xf32, #pd.dims<2 * n, 5, 3>>
!keys = tensor<?x2x5x3xf32, #pd.dims<n, 2, 5, 3>>
!other = tensor<2x?x5x3xf32, #pd.dims<2, n, 5, 3>>

// CHECK-LABEL: @idle_ops(
// CHECK-NEXT: return %arg0
func.func @idle_ops(%x: !x) -> !x {
  %0 = pd.reshape %x : (!x) -> !x
  %1 = pd.expand %0 : (!x) -> !x
  %2 = pd.cast %1 : (!x) -> !x
  %3 = pd.transpose %2 perm [0, 1, 2] : (!x) -> !x
  return %3 : !x
}

// Equal types do not make these idle.
// CHECK-LABEL: @working_ops(
// CHECK-NEXT: pd.transpose
// CHECK-NEXT: pd.reshape
// CHECK-NEXT: return
func.func @working_ops(%x: !x, %y: !any) -> (!x, !any) {
  %0 = pd.transpose %x perm [0, 2, 1] : (!x) -> !x
  %1 = pd.reshape %y : (!any) -> !any
  return %0, %1 : !x, !any
}

// CHECK-LABEL: @casts_round(
// CHECK-NEXT: pd.cast
// CHECK-NEXT: pd.cast
// CHECK-NEXT: return
func.func @casts_round(%x: !x) -> !x {
  %0 = pd.cast %x : (!x) -> !half
  %1 = pd.cast %0 : (!half) -> !x
  return %1 : !x
}

// CHECK-LABEL: @expand_grows(
// CHECK-NEXT: pd.expand
// CHECK-NEXT: return
func.func @expand_grows(%x: !row) -> !x {
  %0 = pd.expand %x : (!row) -> !x
  return %0 : !x
}

// CHECK-LABEL: @reshapes_merge_past_other_users(
// CHECK-NEXT: pd.reshape %arg0
// CHECK-NEXT: pd.reshape %arg0
// CHECK-NEXT: return
func.func @reshapes_merge_past_other_users(%x: !x) -> (!flat, !line) {
  %0 = pd.reshape %x : (!x) -> !flat
  %1 = pd.reshape %0 : (!flat) -> !line
  return %0, %1 : !flat, !line
}

// CHECK-LABEL: @transposes_merge(
// CHECK-NEXT: pd.transpose %arg0 perm [1, 0, 3, 2]
// CHECK-NEXT: return
func.func @transposes_merge(%x: !heads) -> !other {
  %0 = pd.transpose %x perm [0, 1, 3, 2] : (!heads) -> !keys
  %1 = pd.transpose %0 perm [1, 0, 2, 3] : (!keys) -> !other
  return %1 : !other
}

// CHECK-LABEL: @flattened_transpose(
// CHECK-NEXT: pd.transpose %arg0 perm [0, 1, 3, 2]
// CHECK-NEXT: return
func.func @flattened_transpose(%x: !heads) -> !keys {
  %0 = pd.reshape %x : (!heads) -> !stack
  %1 = pd.transpose %0 perm [0, 2, 1] : (!stack) -> !swapped
  %2 = pd.reshape %1 : (!swapped) -> !keys
  return %2 : !keys
}

// CHECK-LABEL: @flattened_transpose_regrouped(
// CHECK-NEXT: pd.reshape
// CHECK-NEXT: pd.transpose
// CHECK-NEXT: pd.reshape
// CHECK-NEXT: return
func.func @flattened_transpose_regrouped(%x: !heads) -> !other {
  %0 = pd.reshape %x : (!heads) -> !stack
  %1 = pd.transpose %0 perm [0, 2, 1] : (!stack) -> !swapped
  %2 = pd.reshape %1 : (!swapped) -> !other
  return %2 : !other
}

// CHECK-LABEL: @nothing_merges_across_other_ops(
// CHECK-NEXT: pd.reshape
// CHECK-NEXT: pd.transpose
// CHECK-NEXT: pd.reshape
// CHECK-NEXT: pd.transpose
func.func @nothing_merges_across_other_ops(%x: !line) -> !x {
  %0 = pd.reshape %x : (!line) -> !flat
  %1 = pd.transpose %0 perm [1, 0] : (!flat) -> tensor<4x?xf32, #pd.dims<4, 4 * n>>
  %2 = pd.reshape %1 : (tensor<4x?xf32, #pd.dims<4, 4 * n>>) -> !x
  %3 = pd.transpose %2 perm [0, 2, 1] : (!x) -> !x
  return %3 : !x
}
