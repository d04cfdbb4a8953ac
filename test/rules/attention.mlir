// RUN: fuse-opt --fuse %s | FileCheck %s

!x = tensor<?x?x2x8xf32, #pd.dims<b, s, 2, 8>>
!heads = tensor<?x2x?x8xf32, #pd.dims<b, 2, s, 8>>
!keys = tensor<?x2x8x?xf32, #pd.dims<b, 2, 8, s>>
!scores = tensor<?x2x?x?xf32, #pd.dims<b, 2, s, s>>
!flags = tensor<?x2x?x?xi1, #pd.dims<b, 2, s, s>>
!mask = tensor<?x1x1x?xf32, #pd.dims<b, 1, 1, s>>
!scalar = tensor<f32>
!one_head = tensor<?x?x1x8xf32, #pd.dims<b, s, 1, 8>>
!one_key = tensor<?x1x8x?xf32, #pd.dims<b, 1, 8, s>>

// CHECK-LABEL: @plain(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 {scale = 1.000000e+00
// CHECK-NEXT: return
func.func @plain(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis -1 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @product_transposes_keys(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 {scale = 9.000000e-01
// CHECK-NEXT: return
func.func @product_transposes_keys(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 1, 3] : (!x) -> !heads
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 {transpose_y = true, alpha = 0.9} : (!heads, !heads) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @masked(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 mask %arg3 {scale = 1.000000e+00
// CHECK-NEXT: return
func.func @masked(%q: !x, %k: !x, %v: !x, %mask: !mask) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %5 = pd.softmax %4 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @guarded(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 {nan_guard = true, scale = 1.000000e+00
// CHECK-NEXT: return
func.func @guarded(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %zero = pd.full 0.0 : !scalar
  %6 = pd.isnan %5 : (!scores) -> !flags
  %7 = pd.where %6, %zero, %5 : (!flags, !scalar, !scores) -> !scores
  %8 = pd.matmul %7, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @scaled_queries_and_keys(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 {scale = 2.500000e-01
// CHECK-NEXT: return
func.func @scaled_queries_and_keys(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %c = pd.full 0.5 : !scalar
  %sq = pd.multiply %0, %c : (!heads, !scalar) -> !heads
  %sk = pd.multiply %c, %1 : (!scalar, !keys) -> !keys
  %3 = pd.matmul %sq, %sk : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @guarded_masked_and_scaled(
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 mask %arg3 {nan_guard = true, scale = 2.500000e-01
// CHECK-NEXT: return
func.func @guarded_masked_and_scaled(%q: !x, %k: !x, %v: !x, %mask: !mask) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %c = pd.full 0.5 : !scalar
  %sq = pd.multiply %0, %c : (!heads, !scalar) -> !heads
  %sk = pd.multiply %c, %1 : (!scalar, !keys) -> !keys
  %3 = pd.matmul %sq, %sk : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %5 = pd.softmax %4 axis 3 : (!scores) -> !scores
  %zero = pd.full 0.0 : !scalar
  %6 = pd.isnan %5 : (!scores) -> !flags
  %7 = pd.where %6, %zero, %5 : (!flags, !scalar, !scores) -> !scores
  %8 = pd.matmul %7, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @scale_is_not_constant(
// CHECK-COUNT-2: pd.multiply
// CHECK: pd.flash_attn {{.*}} {scale = 1.000000e+00
func.func @scale_is_not_constant(%q: !x, %k: !x, %v: !x, %c: !scalar) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %sq = pd.multiply %0, %c : (!heads, !scalar) -> !heads
  %sk = pd.multiply %c, %1 : (!scalar, !keys) -> !keys
  %3 = pd.matmul %sq, %sk : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @masked_scale_is_not_constant(
// CHECK-COUNT-2: pd.multiply
// CHECK: pd.flash_attn {{.*}} mask %arg3 {scale = 1.000000e+00
func.func @masked_scale_is_not_constant(%q: !x, %k: !x, %v: !x, %mask: !mask, %c: !scalar) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %sq = pd.multiply %0, %c : (!heads, !scalar) -> !heads
  %sk = pd.multiply %c, %1 : (!scalar, !keys) -> !keys
  %3 = pd.matmul %sq, %sk : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %5 = pd.softmax %4 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @softmax_over_queries(
// CHECK-NOT: pd.flash_attn
// CHECK: pd.softmax
// CHECK-NOT: pd.flash_attn
func.func @softmax_over_queries(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 2 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @weights_are_also_a_result(
// CHECK-NOT: pd.flash_attn
// CHECK: pd.softmax
// CHECK-NOT: pd.flash_attn
func.func @weights_are_also_a_result(%q: !x, %k: !x, %v: !x, %mask: !mask) -> (!x, !scores) {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %5 = pd.softmax %4 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9, %5 : !x, !scores
}

// CHECK-LABEL: @scale_after_mask(
// CHECK: %[[LAST:.*]] = pd.mask_step "multiply"
// CHECK-NEXT: %[[FIRST:.*]] = pd.mask_step "add" %arg3 {{.*}} then %[[LAST]]
// CHECK-NEXT: pd.flash_attn %arg0, %arg1, %arg2 mask %[[FIRST]] {scale = 1.000000e+00
func.func @scale_after_mask(%q: !x, %k: !x, %v: !x, %mask: !mask) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %c = pd.full 0.5 : !scalar
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %late = pd.multiply %4, %c : (!scores, !scalar) -> !scores
  %5 = pd.softmax %late axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @guard_is_not_zero(
// CHECK-NOT: pd.flash_attn
// CHECK: pd.softmax
// CHECK-NOT: pd.flash_attn
func.func @guard_is_not_zero(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %zero = pd.full 1.0 : !scalar
  %6 = pd.isnan %5 : (!scores) -> !flags
  %7 = pd.where %6, %zero, %5 : (!flags, !scalar, !scores) -> !scores
  %8 = pd.matmul %7, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @guard_is_also_a_result(
// CHECK-NOT: pd.flash_attn
// CHECK: pd.softmax
// CHECK-NOT: pd.flash_attn
func.func @guard_is_also_a_result(%q: !x, %k: !x, %v: !x, %mask: !mask) -> (!x, !flags) {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !keys) -> !scores
  %4 = pd.add %3, %mask : (!scores, !mask) -> !scores
  %5 = pd.softmax %4 axis 3 : (!scores) -> !scores
  %zero = pd.full 0.0 : !scalar
  %6 = pd.isnan %5 : (!scores) -> !flags
  %7 = pd.where %6, %zero, %5 : (!flags, !scalar, !scores) -> !scores
  %8 = pd.matmul %7, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9, %6 : !x, !flags
}

// CHECK-LABEL: @keys_broadcast_over_heads(
// CHECK: pd.expand
// CHECK: pd.flash_attn
func.func @keys_broadcast_over_heads(%q: !x, %k: !one_head, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!one_head) -> !one_key
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %3 = pd.matmul %0, %1 : (!heads, !one_key) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}

// CHECK-LABEL: @extreme_scale_stays(
// CHECK-COUNT-2: pd.multiply
// CHECK: pd.flash_attn {{.*}} {scale = 1.000000e+00
func.func @extreme_scale_stays(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd.transpose %q perm [0, 2, 1, 3] : (!x) -> !heads
  %1 = pd.transpose %k perm [0, 2, 3, 1] : (!x) -> !keys
  %2 = pd.transpose %v perm [0, 2, 1, 3] : (!x) -> !heads
  %c = pd.full 1.0e-20 : !scalar
  %sq = pd.multiply %0, %c : (!heads, !scalar) -> !heads
  %sk = pd.multiply %c, %1 : (!scalar, !keys) -> !keys
  %3 = pd.matmul %sq, %sk : (!heads, !keys) -> !scores
  %5 = pd.softmax %3 axis 3 : (!scores) -> !scores
  %8 = pd.matmul %5, %2 : (!scores, !heads) -> !heads
  %9 = pd.transpose %8 perm [0, 2, 1, 3] : (!heads) -> !x
  return %9 : !x
}
