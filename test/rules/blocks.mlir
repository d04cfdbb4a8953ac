// The block ops' operands, and what lowering expands them into. test/e2e has
// the exporters' many spellings.
// RUN: fuse-opt --fuse %s -o %t
// RUN: FileCheck %s --input-file=%t --implicit-check-not=pd.flash_attn
// RUN: fuse-opt --fuse %t | diff %t -
// RUN: fuse-opt --fuse-expand-blocks %t | FileCheck %s --check-prefix=EXPANDED

!x = tensor<?x?x8xf32, #pd.dims<b, s, 8>>
!packed = tensor<?x?x24xf32, #pd.dims<b, s, 24>>
!heads = tensor<?x?x2x4xf32, #pd.dims<b, s, 2, 4>>
!mask = tensor<?x1x1x?xf32, #pd.dims<b, 1, 1, s>>
!w = tensor<8x8xf32>
!qkv = tensor<8x24xf32>
!row = tensor<8xf32>

// The sums before and after the block still join their norms.
// CHECK-LABEL: @pre_norm(
// CHECK: %[[X:.*]] = pd.add %arg0, %arg0
// CHECK-NEXT: %[[OUT:.*]] = pd.fused_attention %[[X]] ln_scale %arg3 qkv %arg1 out %arg2 plus %arg3 mask %arg4
// CHECK-SAME: {add_residual = true, epsilon = 2.500000e-01 : f64, nan_guard = true, num_heads = 2 : i64, pre_layer_norm = true, scale = 3.000000e+00 : f64}
// CHECK-NEXT: pd.layer_norm %[[OUT]]
// EXPANDED-LABEL: @pre_norm(
// EXPANDED: %[[NORMAL:.*]], %[[X:.*]] = pd.skip_layernorm %arg0, %arg0
// EXPANDED-NEXT: pd.matmul %[[NORMAL]], %arg1
// EXPANDED: pd.flash_attn {{.*}} mask %arg4 {nan_guard = true, scale = 3.0
// EXPANDED: %[[BRANCH:.*]] = pd.fused_gemm_epilogue
// EXPANDED-NEXT: pd.skip_layernorm %[[BRANCH]], %[[X]]
// EXPANDED-NEXT: return
func.func @pre_norm(%in: !x, %w: !qkv, %wo: !w, %row: !row, %mask: !mask) -> !x {
  %x = pd.add %in, %in : (!x, !x) -> !x
  %n = pd.layer_norm %x scale %row {epsilon = 0.25, begin_norm_axis = -1} : (!x, !row) -> !x
  %p = pd.matmul %n, %w : (!x, !qkv) -> !packed
  %0 = pd.slice %p starts <0, 0, 0> steps [1, 1, 1] : (!packed) -> !x
  %1 = pd.slice %p starts <0, 0, 8> steps [1, 1, 1] : (!packed) -> !x
  %2 = pd.slice %p starts <0, 0, 16> steps [1, 1, 1] : (!packed) -> !x
  %q = pd.reshape %0 : (!x) -> !heads
  %k = pd.reshape %1 : (!x) -> !heads
  %v = pd.reshape %2 : (!x) -> !heads
  %3 = pd.flash_attn %q, %k, %v mask %mask {scale = 3.0, nan_guard = true} : (!heads, !heads, !heads, !mask) -> !heads
  %4 = pd.reshape %3 : (!heads) -> !x
  %5 = pd.fused_gemm_epilogue %4, %wo, %row : (!x, !w, !row) -> !x
  %6 = pd.add %x, %5 : (!x, !x) -> !x
  %7 = pd.layer_norm %6 scale %row {epsilon = 0.5, begin_norm_axis = 2} : (!x, !row) -> !x
  return %7 : !x
}

!first = tensor<?x2x?x4xf32, #pd.dims<b, 2, s, 4>>
!scores = tensor<?x2x?x?xf32, #pd.dims<b, 2, s, s>>

// Each dropout keeps its own rate, and idle ones go.
// CHECK-LABEL: @dropouts(
// CHECK: %[[W:.*]] = pd.concat
// CHECK-NEXT: %[[OUT:.*]] = pd.fused_attention %arg0 qkv %[[W]] out %arg1
// CHECK-SAME: attn_dropout_implementation = "downgrade_in_infer", attn_dropout_rate = 2.500000e-01
// CHECK-SAME: dropout_implementation = "downgrade_in_infer", dropout_rate = 1.250000e-01 : f64, is_test = true
// CHECK-NEXT: return %[[OUT]]
// EXPANDED-LABEL: @dropouts(
// EXPANDED: pd.flash_attn
// EXPANDED: pd.full 0.75
// EXPANDED: pd.full 0.875
func.func @dropouts(%x: !x, %wo: !w) -> !x {
  %wq = pd.parameter "q" : !w
  %wk = pd.parameter "k" : !w
  %wv = pd.parameter "v" : !w
  %0 = pd.matmul %x, %wq : (!x, !w) -> !x
  %1 = pd.matmul %x, %wk : (!x, !w) -> !x
  %2 = pd.matmul %x, %wv : (!x, !w) -> !x
  %3 = pd.reshape %0 : (!x) -> !heads
  %4 = pd.reshape %1 : (!x) -> !heads
  %5 = pd.reshape %2 : (!x) -> !heads
  %q = pd.transpose %3 perm [0, 2, 1, 3] : (!heads) -> !first
  %k = pd.transpose %4 perm [0, 2, 1, 3] : (!heads) -> !first
  %v = pd.transpose %5 perm [0, 2, 1, 3] : (!heads) -> !first
  %6 = pd.matmul %q, %k {transpose_y = true} : (!first, !first) -> !scores
  %7 = pd.softmax %6 axis -1 : (!scores) -> !scores
  %8 = pd.dropout %7 {p = 0.25, is_test = true, seed = 7} : !scores
  %9 = pd.matmul %8, %v : (!scores, !first) -> !first
  %10 = pd.transpose %9 perm [0, 2, 1, 3] : (!first) -> !heads
  %11 = pd.reshape %10 : (!heads) -> !x
  %12 = pd.matmul %11, %wo : (!x, !w) -> !x
  %13 = pd.dropout %12 {p = 0.125, is_test = true} : !x
  %14 = pd.dropout %13 {is_test = true, mode = "upscale_in_train"} : !x
  %15 = pd.dropout %14 {p = 0.0} : !x
  return %15 : !x
}

// CHECK-LABEL: @constant_then_computed_weights(
// CHECK: %[[W:.*]] = pd.parameter
// CHECK-NEXT: %[[ALL:.*]] = pd.concat %[[W]], %[[W]], %[[W]] axis 1
// CHECK-NEXT: %[[PACKED:.*]] = pd.reshape %[[ALL]] {{.*}} -> tensor<8x3x8xf32>
// CHECK-NEXT: %[[X:.*]] = pd.flash_multihead_matmul %arg0 qkv %[[PACKED]] {head_number = 2
// CHECK-NEXT: pd.flash_multihead_matmul %[[X]] query %arg1 key %[[W]] value %arg2 {head_number = 2
// EXPANDED-LABEL: @constant_then_computed_weights(
// EXPANDED: pd.matmul %arg0
// EXPANDED-NOT: pd.matmul
// EXPANDED: pd.flash_attn
// EXPANDED-COUNT-3: pd.matmul
// EXPANDED: pd.flash_attn
func.func @constant_then_computed_weights(%x: !x, %wq: !w, %wv: !w) -> !x {
  %w = pd.parameter "w" : !w
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.matmul %x, %w : (!x, !w) -> !x
  %2 = pd.matmul %x, %w : (!x, !w) -> !x
  %3 = pd.reshape %0 : (!x) -> !heads
  %4 = pd.reshape %1 : (!x) -> !heads
  %5 = pd.reshape %2 : (!x) -> !heads
  %6 = pd.flash_attn %3, %4, %5 {scale = 0.5} : (!heads, !heads, !heads) -> !heads
  %y = pd.reshape %6 : (!heads) -> !x
  %10 = pd.matmul %y, %wq : (!x, !w) -> !x
  %11 = pd.matmul %y, %w : (!x, !w) -> !x
  %12 = pd.matmul %y, %wv : (!x, !w) -> !x
  %13 = pd.reshape %10 : (!x) -> !heads
  %14 = pd.reshape %11 : (!x) -> !heads
  %15 = pd.reshape %12 : (!x) -> !heads
  %16 = pd.flash_attn %13, %14, %15 {scale = 0.5} : (!heads, !heads, !heads) -> !heads
  %17 = pd.reshape %16 : (!heads) -> !x
  return %17 : !x
}

!past = tensor<?x?x2x4xf32, #pd.dims<b, p, 2, 4>>
!past_half = tensor<1x?x?x2x4xf32, #pd.dims<1, b, p, 2, 4>>
!pasts = tensor<2x?x?x2x4xf32, #pd.dims<2, b, p, 2, 4>>
!present = tensor<?x?x2x4xf32, #pd.dims<b, p + s, 2, 4>>
!present_half = tensor<1x?x?x2x4xf32, #pd.dims<1, b, p + s, 2, 4>>
!presents = tensor<2x?x?x2x4xf32, #pd.dims<2, b, p + s, 2, 4>>

// The three concats become one.
// CHECK-LABEL: @stacked_cache(
// CHECK-NEXT: %[[OUT:.*]], %[[PRESENT:.*]] = pd.attention_with_past %arg0 qkv %arg1 past %arg2 {cache_layout = "BSHD", num_heads = 2
// CHECK-NEXT: return %[[OUT]], %[[PRESENT]]
// EXPANDED-LABEL: @stacked_cache(
// EXPANDED: %[[PRESENT:.*]] = pd.concat %arg2, %{{.*}} axis 2
// EXPANDED-NOT: pd.concat
// EXPANDED: return %{{.*}}, %[[PRESENT]]
func.func @stacked_cache(%x: !x, %w: !qkv, %pasts: !pasts) -> (!x, !presents) {
  %p = pd.matmul %x, %w : (!x, !qkv) -> !packed
  %0 = pd.slice %p starts <0, 0, 0> steps [1, 1, 1] : (!packed) -> !x
  %1 = pd.slice %p starts <0, 0, 8> steps [1, 1, 1] : (!packed) -> !x
  %2 = pd.slice %p starts <0, 0, 16> steps [1, 1, 1] : (!packed) -> !x
  %q = pd.reshape %0 : (!x) -> !heads
  %3 = pd.reshape %1 : (!x) -> !heads
  %4 = pd.reshape %2 : (!x) -> !heads
  %5 = pd.slice %pasts starts <0, 0, 0, 0, 0> steps [1, 1, 1, 1, 1] : (!pasts) -> !past_half
  %6 = pd.slice %pasts starts <1, 0, 0, 0, 0> steps [1, 1, 1, 1, 1] : (!pasts) -> !past_half
  %7 = pd.reshape %5 : (!past_half) -> !past
  %8 = pd.reshape %6 : (!past_half) -> !past
  %k = pd.concat %7, %3 axis 1 : (!past, !heads) -> !present
  %v = pd.concat %8, %4 axis -3 : (!past, !heads) -> !present
  %9 = pd.flash_attn %q, %k, %v {scale = 0.5} : (!heads, !present, !present) -> !heads
  %out = pd.reshape %9 : (!heads) -> !x
  %10 = pd.reshape %k : (!present) -> !present_half
  %11 = pd.reshape %v : (!present) -> !present_half
  %presents = pd.concat %10, %11 axis 0 : (!present_half, !present_half) -> !presents
  return %out, %presents : !x, !presents
}

!pair = tensor<2x?x?xf32, #pd.dims<2, s, s>>

// The gate's projection joins that of Q, K and V.
// CHECK-LABEL: @gate(
// CHECK: pd.fused_gate_attention %arg0 qkv %{{[0-9]+}} gate %{{[0-9]+}} out %{{[0-9]+}} plus %arg1 pair_bias %arg3 mask %arg2
// CHECK-SAME: {has_gating = true, merge_qkv = true, scale = 5.000000e-01 : f64}
// CHECK-SAME: tensor<3x2x4x8xf32>, tensor<8x2x4xf32>, tensor<2x4x8xf32>
// CHECK-NEXT: return
// EXPANDED-LABEL: @gate(
// EXPANDED-DAG: %[[SECOND:.*]] = pd.mask_step "add" %arg3
// EXPANDED-DAG: %[[FIRST:.*]] = pd.mask_step "add" %arg2 {{.*}} then %[[SECOND]]
// EXPANDED-DAG: pd.matmul %arg0, {{.*}} -> tensor<?x?x32xf32
// EXPANDED-NOT: pd.matmul
// EXPANDED: pd.flash_attn {{.*}} mask %[[FIRST]]
func.func @gate(%x: !x, %row: !row, %mask: !mask, %pair: !pair) -> !x {
  %wq = pd.parameter "q" : !w
  %wk = pd.parameter "k" : !w
  %wv = pd.parameter "v" : !w
  %wg = pd.parameter "g" : !w
  %wo = pd.parameter "o" : !w
  %0 = pd.matmul %x, %wq : (!x, !w) -> !x
  %1 = pd.matmul %x, %wk : (!x, !w) -> !x
  %2 = pd.matmul %x, %wv : (!x, !w) -> !x
  %3 = pd.matmul %x, %wg : (!x, !w) -> !x
  %q = pd.reshape %0 : (!x) -> !heads
  %k = pd.reshape %1 : (!x) -> !heads
  %v = pd.reshape %2 : (!x) -> !heads
  %4 = pd.reshape %3 : (!x) -> !heads
  %second = pd.mask_step "add" %pair : !pair
  %first = pd.mask_step "add" %mask : !mask then %second
  %5 = pd.flash_attn %q, %k, %v mask %first {scale = 0.5} : (!heads, !heads, !heads, !pd.mask) -> !heads
  %6 = pd.sigmoid %4 : !heads
  %7 = pd.multiply %6, %5 : (!heads, !heads) -> !heads
  %8 = pd.reshape %7 : (!heads) -> !x
  %9 = pd.fused_gemm_epilogue %8, %wo, %row : (!x, !w, !row) -> !x
  return %9 : !x
}
