// RUN: fuse-opt --fuse %s | FileCheck %s
// RUN: fuse-opt --fuse --fuse-select-kernels %s | FileCheck %s --check-prefix=LOWERED

!x = tensor<?x?x8xf32, #pd.dims<b, s, 8>>
!narrow = tensor<?x?x4xf32, #pd.dims<b, s, 4>>
!heads = tensor<?x?x2x4xf32, #pd.dims<b, s, 2, 4>>
!head = tensor<?x?x1x4xf32, #pd.dims<b, s, 1, 4>>
!flat = tensor<?x8xf32, #pd.dims<b * s, 8>>
!w = tensor<8x8xf32>
!half = tensor<8x4xf32>
!bias = tensor<8xf32>

// CHECK-LABEL: @flattened(
// CHECK-NEXT: %[[OUT:.*]] = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "relu", trans_y = true}
// CHECK-NEXT: return %[[OUT]]
func.func @flattened(%x: !x, %w: !w, %bias: !bias) -> !x {
  %0 = pd.reshape %x : (!x) -> !flat
  %1 = pd.transpose %w perm [1, 0] : (!w) -> !w
  %2 = pd.matmul %0, %1 : (!flat, !w) -> !flat
  %3 = pd.add %2, %bias : (!flat, !bias) -> !flat
  %4 = pd.reshape %3 : (!flat) -> !x
  %5 = pd.relu %4 : !x
  return %5 : !x
}

// CHECK-LABEL: @flattened_heads(
// CHECK-NEXT: %[[X:.*]] = pd.reshape %arg0 {{.*}} -> tensor<?x?x8xf32
// CHECK-NEXT: %[[OUT:.*]] = pd.matmul %[[X]], %arg1
// CHECK-NEXT: return %[[OUT]]
func.func @flattened_heads(%x: !heads, %w: !w) -> !x {
  %0 = pd.reshape %x : (!heads) -> !flat
  %1 = pd.matmul %0, %w : (!flat, !w) -> !flat
  %2 = pd.reshape %1 : (!flat) -> !x
  return %2 : !x
}

// CHECK-LABEL: @leading_ones(
// CHECK-DAG: %[[W:.*]] = pd.reshape {{.*}} -> tensor<8x8xf32>
// CHECK-DAG: %[[BIAS:.*]] = pd.reshape %arg1 {{.*}} -> tensor<8xf32>
// CHECK: pd.fused_gemm_epilogue %arg0, %[[W]], %[[BIAS]]
func.func @leading_ones(%x: !x, %bias: tensor<1x1x8xf32>) -> !x {
  %w = pd.parameter "w" : tensor<1x8x8xf32>
  %0 = pd.matmul %x, %w : (!x, tensor<1x8x8xf32>) -> !x
  %1 = pd.add %0, %bias : (!x, tensor<1x1x8xf32>) -> !x
  return %1 : !x
}

// The sum runs over the flattened rows.
// CHECK-LABEL: @flattened_and_transposed(
// CHECK-NEXT: %[[X:.*]] = pd.reshape %arg0
// CHECK-NEXT: pd.matmul %[[X]], %arg1 {transpose_x = true}
func.func @flattened_and_transposed(%x: tensor<2x4x8xf32>, %w: !w) -> !w {
  %0 = pd.reshape %x : (tensor<2x4x8xf32>) -> !w
  %1 = pd.matmul %0, %w {transpose_x = true} : (!w, !w) -> !w
  return %1 : !w
}

// CHECK-LABEL: @queries_keys_values(
// CHECK: %[[W:.*]] = pd.concat {{.*}} axis 1 : {{.*}} -> tensor<8x16xf32>
// CHECK-NEXT: %[[ALL:.*]] = pd.matmul %arg0, %[[W]]
// CHECK-NEXT: pd.slice %[[ALL]] starts <0, 0, 0>
// CHECK-NEXT: pd.slice %[[ALL]] starts <0, 0, 8>
// CHECK-NEXT: pd.slice %[[ALL]] starts <0, 0, 12>
// LOWERED-LABEL: @queries_keys_values(
// LOWERED: fuse.call "gemm"
// LOWERED-NOT: linalg.generic
// LOWERED: fuse.view {{.*}} offset <12> strides <16 * s, 16, {{[0-9]+}}, 1>
// LOWERED-NOT: linalg.generic
// LOWERED: fuse.call "attention"
func.func @queries_keys_values(%x: !x) -> !heads {
  %wq = pd.parameter "q" : !w
  %wk = pd.parameter "k" : !half
  %wv = pd.parameter "v" : !half
  %q = pd.matmul %x, %wq : (!x, !w) -> !x
  %k = pd.matmul %x, %wk : (!x, !half) -> !narrow
  %v = pd.matmul %x, %wv : (!x, !half) -> !narrow
  %0 = pd.reshape %q : (!x) -> !heads
  %1 = pd.reshape %k : (!narrow) -> !head
  %2 = pd.reshape %v : (!narrow) -> !head
  %3 = pd.flash_attn %0, %1, %2 {scale = 0.5} : (!heads, !head, !head) -> !heads
  return %3 : !heads
}

// CHECK-LABEL: @unlike(
// CHECK-DAG: %[[TURNED:.*]] = pd.transpose
// CHECK-DAG: %[[W:.*]] = pd.concat %{{.*}}, %[[TURNED]] axis 1
// CHECK-DAG: %[[ZEROS:.*]] = pd.full 0.0 : tensor<8xf32>
// CHECK-DAG: %[[BIAS:.*]] = pd.concat %{{.*}}, %[[ZEROS]] axis 0
// CHECK: pd.fused_gemm_epilogue %arg0, %[[W]], %[[BIAS]] :
func.func @unlike(%x: !x) -> (!x, !x) {
  %v = pd.parameter "v" : !w
  %w = pd.parameter "w" : !w
  %bias = pd.parameter "bias" : !bias
  %0 = pd.matmul %x, %v {transpose_y = true} : (!x, !w) -> !x
  %1 = pd.fused_gemm_epilogue %x, %w, %bias : (!x, !w, !bias) -> !x
  return %0, %1 : !x, !x
}

// Joining these would cost each run a copy of the weights.
// CHECK-LABEL: @computed_weights(
// CHECK-NOT: pd.concat
func.func @computed_weights(%x: !x, %update: !w) -> (!x, !x) {
  %w = pd.parameter "w" : !w
  %adapted = pd.add %w, %update : (!w, !w) -> !w
  %0 = pd.matmul %x, %w : (!x, !w) -> !x
  %1 = pd.matmul %x, %adapted : (!x, !w) -> !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: @different_inputs_or_epilogues(
// CHECK-NOT: pd.concat
func.func @different_inputs_or_epilogues(%x: !x, %y: !x) -> (!x, !x, !x) {
  %w = pd.parameter "w" : !w
  %bias = pd.parameter "bias" : !bias
  %0 = pd.fused_gemm_epilogue %x, %w, %bias : (!x, !w, !bias) -> !x
  %1 = pd.fused_gemm_epilogue %x, %w, %bias {activation = "relu"} : (!x, !w, !bias) -> !x
  %2 = pd.fused_gemm_epilogue %y, %w, %bias : (!x, !w, !bias) -> !x
  return %0, %1, %2 : !x, !x, !x
}

// CHECK-LABEL: @unaligned(
// CHECK-NOT: pd.concat
func.func @unaligned(%x: tensor<2x256xf32>) -> (tensor<2x256xf32>, tensor<2x1xf32>) {
  %v = pd.parameter "v" : tensor<256x256xf32>
  %w = pd.parameter "w" : tensor<256x1xf32>
  %0 = pd.matmul %x, %v : (tensor<2x256xf32>, tensor<256x256xf32>) -> tensor<2x256xf32>
  %1 = pd.matmul %x, %w : (tensor<2x256xf32>, tensor<256x1xf32>) -> tensor<2x1xf32>
  return %0, %1 : tensor<2x256xf32>, tensor<2x1xf32>
}
