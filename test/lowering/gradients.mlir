// RUN: fuse-opt --fuse-select-kernels %s | FileCheck %s

!x = tensor<5x8xf32>
!w = tensor<8xf32>

// A result that nothing uses is not computed.
// CHECK-LABEL: @only_the_bias(
// CHECK: linalg.generic {{.*}} ins(%arg1 : tensor<5x8xf32>)
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @only_the_bias(%x: !x, %g: !x) -> !w {
  %0:3 = pd.layer_norm_grad %x, %g {epsilon = 0.5, begin_norm_axis = 1} : (!x, !x) -> (!x, !w, !w)
  return %0#2 : !w
}

// CHECK-LABEL: @only_the_input(
// CHECK-NOT: tensor<8xf32>
// CHECK: return
func.func @only_the_input(%x: !x, %g: !x) -> !x {
  %0:3 = pd.layer_norm_grad %x, %g {epsilon = 0.5, begin_norm_axis = 1} : (!x, !x) -> (!x, !w, !w)
  return %0#0 : !x
}

// No mask is stored.
// CHECK-LABEL: @dropout_and_residual(
// CHECK: fuse.random_state
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @dropout_and_residual(%x: !x, %y: !x) -> !x {
  %0 = pd.dropout %x {id = 0, mode = "upscale_in_train"} : !x
  %1 = pd.add %0, %y : (!x, !x) -> !x
  return %1 : !x
}
