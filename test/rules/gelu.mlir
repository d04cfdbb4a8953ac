// RUN: fuse-opt --fuse %s | FileCheck %s

!x = tensor<?x8xf32, #pd.dims<n, 8>>
!scalar = tensor<f32>

// CHECK-LABEL: @halving_last(
// CHECK-NEXT: pd.gelu %arg0 :
// CHECK-NEXT: return
func.func @halving_last(%x: !x) -> !x {
  %root = pd.full 1.4142135381698608 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %x, %2 : (!x, !x) -> !x
  %4 = pd.multiply %3, %half : (!x, !scalar) -> !x
  return %4 : !x
}

// CHECK-LABEL: @halving_input(
// CHECK-NEXT: pd.gelu %arg0 :
// CHECK-NEXT: return
func.func @halving_input(%x: !x) -> !x {
  %root = pd.full 1.4142135381698608 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %half, %x : (!scalar, !x) -> !x
  %4 = pd.multiply %2, %3 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @halving_step(
// CHECK-NEXT: pd.gelu %arg0 :
// CHECK-NEXT: return
func.func @halving_step(%x: !x) -> !x {
  %root = pd.full 1.4142135381698608 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %half, %2 : (!scalar, !x) -> !x
  %4 = pd.multiply %x, %3 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @another_divisor(
// CHECK-NOT: pd.gelu
// CHECK: pd.erf
// CHECK-NOT: pd.gelu
func.func @another_divisor(%x: !x) -> !x {
  %root = pd.full 1.414 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %x, %2 : (!x, !x) -> !x
  %4 = pd.multiply %3, %half : (!x, !scalar) -> !x
  return %4 : !x
}

// CHECK-LABEL: @gates_another_value(
// CHECK-NOT: pd.gelu
// CHECK: pd.erf
// CHECK-NOT: pd.gelu
func.func @gates_another_value(%x: !x, %y: !x) -> !x {
  %root = pd.full 1.4142135381698608 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %half, %y : (!scalar, !x) -> !x
  %4 = pd.multiply %2, %3 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @step_is_also_a_result(
// CHECK-NOT: pd.gelu
// CHECK: pd.erf
// CHECK-NOT: pd.gelu
func.func @step_is_also_a_result(%x: !x) -> (!x, !x) {
  %root = pd.full 1.4142135381698608 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.divide %x, %root : (!x, !scalar) -> !x
  %1 = pd.erf %0 : !x
  %2 = pd.add %one, %1 : (!scalar, !x) -> !x
  %3 = pd.multiply %half, %2 : (!scalar, !x) -> !x
  %4 = pd.multiply %x, %3 : (!x, !x) -> !x
  return %4, %2 : !x, !x
}

// CHECK-LABEL: @tanh_form(
// CHECK-NEXT: pd.gelu %arg0 {approximate = true}
// CHECK-NEXT: return
func.func @tanh_form(%x: !x) -> !x {
  %three = pd.full 3.0 : !scalar
  %bend = pd.full 0.044715 : !scalar
  %slope = pd.full 0.7978845608028654 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.multiply %x, %half : (!x, !scalar) -> !x
  %1 = pd.elementwise_pow %x, %three : (!x, !scalar) -> !x
  %2 = pd.multiply %1, %bend : (!x, !scalar) -> !x
  %3 = pd.add %x, %2 : (!x, !x) -> !x
  %4 = pd.multiply %3, %slope : (!x, !scalar) -> !x
  %5 = pd.tanh %4 : !x
  %6 = pd.add %5, %one : (!x, !scalar) -> !x
  %7 = pd.multiply %0, %6 : (!x, !x) -> !x
  return %7 : !x
}

// CHECK-LABEL: @tanh_with_another_curve(
// CHECK-NOT: pd.gelu
// CHECK: pd.tanh
// CHECK-NOT: pd.gelu
func.func @tanh_with_another_curve(%x: !x) -> !x {
  %three = pd.full 3.0 : !scalar
  %bend = pd.full 0.0447 : !scalar
  %slope = pd.full 0.7978845608028654 : !scalar
  %one = pd.full 1.0 : !scalar
  %half = pd.full 0.5 : !scalar
  %0 = pd.multiply %x, %half : (!x, !scalar) -> !x
  %1 = pd.elementwise_pow %x, %three : (!x, !scalar) -> !x
  %2 = pd.multiply %1, %bend : (!x, !scalar) -> !x
  %3 = pd.add %x, %2 : (!x, !x) -> !x
  %4 = pd.multiply %3, %slope : (!x, !scalar) -> !x
  %5 = pd.tanh %4 : !x
  %6 = pd.add %5, %one : (!x, !scalar) -> !x
  %7 = pd.multiply %0, %6 : (!x, !x) -> !x
  return %7 : !x
}
