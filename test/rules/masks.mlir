// RUN: fuse-opt --fuse %s | FileCheck %s
// RUN: fuse-opt --fuse %s | fuse-opt --fuse=statistics -o /dev/null 2>&1 | count 0

!x = tensor<2x6x6xf32>
!flags = tensor<2x6x6xi1>
!scalar = tensor<f32>
!half = tensor<2x6x6xf16>
!any = tensor<?x?x?xf32>

// CHECK-LABEL: @steps_keep_their_order(
// CHECK: %[[FILL:.*]] = pd.mask_step "fill" {{.*}} where %arg2 : {{.*}} {negated = true}
// CHECK-NEXT: %[[SUB:.*]] = pd.mask_step "subtract" %arg1 {{.*}} then %[[FILL]]
// CHECK-NEXT: %[[TANH:.*]] = pd.mask_step "tanh" then %[[SUB]]
// CHECK: pd.flash_attn {{.*}} mask %[[TANH]] {scale = 1.250000e-01
func.func @steps_keep_their_order(%x: !x, %bias: !x, %live: !flags) -> !x {
  %c = pd.full 8.0 : !scalar
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.divide %0, %c : (!x, !scalar) -> !x
  %2 = pd.tanh %1 : !x
  %3 = pd.subtract %2, %bias : (!x, !x) -> !x
  %4 = pd.where %live, %3, %c : (!flags, !x, !scalar) -> !x
  %5 = pd.softmax %4 axis 2 : (!x) -> !x
  %6 = pd.matmul %5, %x : (!x, !x) -> !x
  return %6 : !x
}

// CHECK-LABEL: @extreme_divisor_stays_a_step(
// CHECK: pd.mask_step "divide"
// CHECK: pd.flash_attn {{.*}} {scale = 1.000000e+00
func.func @extreme_divisor_stays_a_step(%x: !x) -> !x {
  %c = pd.full 1.0e-40 : !scalar
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.divide %0, %c : (!x, !scalar) -> !x
  %2 = pd.softmax %1 axis 2 : (!x) -> !x
  %3 = pd.matmul %2, %x : (!x, !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @scores_as_the_subtrahend(
// CHECK-NOT: pd.flash_attn
// CHECK: pd.softmax
func.func @scores_as_the_subtrahend(%x: !x, %bias: !x) -> !x {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.subtract %bias, %0 : (!x, !x) -> !x
  %2 = pd.softmax %1 axis 2 : (!x) -> !x
  %3 = pd.matmul %2, %x : (!x, !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @wide_softmax_needs_no_step(
// CHECK-NOT: pd.cast
// CHECK: pd.flash_attn {{.*}} mask %arg1 {{.*}}xf16>
// CHECK-NOT: pd.cast
func.func @wide_softmax_needs_no_step(%x: !half, %bias: !half) -> !half {
  %0 = pd.matmul %x, %x : (!half, !half) -> !half
  %1 = pd.add %bias, %0 : (!half, !half) -> !half
  %2 = pd.cast %1 : (!half) -> !x
  %3 = pd.softmax %2 axis 2 : (!x) -> !x
  %4 = pd.cast %3 : (!x) -> !half
  %5 = pd.matmul %4, %x : (!half, !half) -> !half
  return %5 : !half
}

// A narrow type may turn a large mask into -inf.
// CHECK-LABEL: @narrow_softmax_is_a_step(
// CHECK: pd.mask_step "cast" {dtype = f16}
// CHECK: pd.flash_attn
func.func @narrow_softmax_is_a_step(%x: !x) -> !x {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.cast %0 : (!x) -> !half
  %2 = pd.softmax %1 axis 2 : (!half) -> !half
  %3 = pd.cast %2 : (!half) -> !x
  %4 = pd.matmul %3, %x : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @sizes_without_names(
// CHECK: pd.flash_attn {{.*}} mask %arg3
func.func @sizes_without_names(%q: !any, %k: !any, %v: !any, %bias: !any) -> !any {
  %0 = pd.matmul %q, %k : (!any, !any) -> !any
  %1 = pd.add %0, %bias : (!any, !any) -> !any
  %2 = pd.softmax %1 axis 2 : (!any) -> !any
  %3 = pd.matmul %2, %v : (!any, !any) -> !any
  return %3 : !any
}

// CHECK-LABEL: @classifier_stays(
// CHECK-NEXT: pd.fused_gemm_epilogue
// CHECK-NEXT: pd.softmax
// CHECK-NEXT: return
func.func @classifier_stays(%x: !x, %w: tensor<6x6xf32>, %bias: tensor<6xf32>) -> !x {
  %0 = pd.matmul %x, %w : (!x, tensor<6x6xf32>) -> !x
  %1 = pd.add %0, %bias : (!x, tensor<6xf32>) -> !x
  %2 = pd.softmax %1 axis 2 : (!x) -> !x
  return %2 : !x
}
