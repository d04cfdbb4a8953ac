// Rules match and build linalg's named ops.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr --linalg-generalize-named-ops \
// RUN:   | FileCheck %t/in.mlir --check-prefix=BODY

//--- rules.drr
rule AccumulateIntoAddend {
  source {
    keep zeros = linalg.fill(0, _)
    product    = linalg.matmul(a: [M, K], b: [K, N], zeros)
    sum        = linalg.add(product, c: [M, N], _)
  }
  result { sum = linalg.matmul(a, b, c) }
}
rule DropBatch {
  source { y = linalg.batch_reduce_matmul(a: [1, M, K], b: [1, K, N], c) {cast = $cast} }
  where $cast == "cast_unsigned"
  result {
    left: [M, K] of a  = tensor.collapse_shape(a) {reassociation = [[0, 1], [2]]}
    right: [K, N] of b = tensor.collapse_shape(b) {reassociation = [[0, 1], [2]]}
    y = linalg.matmul(left, right, c) {cast = "cast_unsigned"}
  }
}
rule MinAsMax {
  source { y = linalg.pooling_nwc_min(x, window, init) {strides = [1]} }
  result { y = linalg.pooling_nwc_max(x, window, init) }
}
rule TooFewOperands {
  source { y = linalg.exp(x, init) }
  result { y = linalg.matmul(x, init) }
}
rule NoBodyForIntegers {
  source { y = linalg.mul(x, x, init) }
  result { y = linalg.log(x, init) }
}
rule TransposeTwice {
  source {
    once  = linalg.transpose(x, _) {permutation = [1, 0]}
    twice = linalg.transpose(once, _) {permutation = [1, 0]}
  }
  result { twice = x }
}

//--- in.mlir
!t = tensor<?x?xf32>

// Only the ops' own semantics prove that these sizes are equal.
// CHECK-LABEL: @matmul_and_add
// CHECK-NEXT: %[[Y:.*]] = linalg.matmul ins(%arg0, %arg1 : {{.*}}) outs(%arg2 :
// CHECK-NEXT: return %[[Y]]
// BODY-LABEL: @matmul_and_add
// BODY: ^bb0(%[[A:.*]]: f32, %[[B:.*]]: f32, %[[C:.*]]: f32)
// BODY-NEXT: %[[PRODUCT:.*]] = arith.mulf %[[A]], %[[B]]
// BODY-NEXT: %[[SUM:.*]] = arith.addf %[[C]], %[[PRODUCT]]
// BODY-NEXT: linalg.yield %[[SUM]]
func.func @matmul_and_add(%a: !t, %b: !t, %c: !t, %init: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%init : !t) -> !t
  %1 = linalg.matmul ins(%a, %b : !t, !t) outs(%0 : !t) -> !t
  %2 = linalg.add ins(%1, %c : !t, !t) outs(%init : !t) -> !t
  return %2 : !t
}

// CHECK-LABEL: @changed_maps
// CHECK: linalg.matmul indexing_maps
// CHECK-NEXT: linalg.add
func.func @changed_maps(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%0 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.add ins(%1, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @casts
// CHECK: linalg.matmul ins({{.*}}) outs(%arg1 :
// CHECK-NEXT: linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
// CHECK-NEXT: linalg.add
func.func @casts(%a: tensor<?x?xi8>, %c: !t) -> (!t, !t) {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%c : !t) -> !t
  %1 = linalg.matmul {cast = #linalg.type_fn<cast_signed>}
      ins(%a, %a : tensor<?x?xi8>, tensor<?x?xi8>) outs(%0 : !t) -> !t
  %2 = linalg.add ins(%1, %c : !t, !t) outs(%c : !t) -> !t
  %3 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<?x?xi8>, tensor<?x?xi8>) outs(%0 : !t) -> !t
  %4 = linalg.add ins(%3, %c : !t, !t) outs(%c : !t) -> !t
  return %2, %4 : !t, !t
}

// CHECK-LABEL: @changed_body
// CHECK: linalg.add
func.func @changed_body(%a: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%a : !t) -> !t
  %1 = linalg.matmul ins(%a, %a : !t, !t) outs(%0 : !t) -> !t
  %2 = "linalg.add"(%1, %a, %a) <{operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%x: f32, %y: f32, %out: f32):
    %difference = arith.subf %x, %y : f32
    linalg.yield %difference : f32
  }) : (!t, !t, !t) -> !t
  return %2 : !t
}

// BODY-LABEL: @a_new_body_follows_the_cast
// BODY-COUNT-2: tensor.collapse_shape
// BODY-COUNT-2: arith.extui
func.func @a_new_body_follows_the_cast(%a: tensor<1x4x4xi8>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %0 = linalg.batch_reduce_matmul ins(%a, %a : tensor<1x4x4xi8>, tensor<1x4x4xi8>) outs(%c : tensor<4x4xi32>)
      {cast = #linalg.type_fn<cast_unsigned>} -> tensor<4x4xi32>
  return %0 : tensor<4x4xi32>
}

!x = tensor<?x?x?xf32>
// CHECK-LABEL: @strides_and_dilations
// CHECK-NEXT: linalg.pooling_nwc_max
// CHECK-NEXT: linalg.pooling_nwc_max
// CHECK-NEXT: linalg.pooling_nwc_min {strides
// CHECK-NEXT: linalg.pooling_nwc_min {dilations
func.func @strides_and_dilations(%x: !x, %w: tensor<2xf32>) -> !x {
  %0 = linalg.pooling_nwc_min ins(%x, %w : !x, tensor<2xf32>) outs(%x : !x) -> !x
  %1 = linalg.pooling_nwc_min {dilations = dense<1> : vector<1xi64>, strides = dense<1> : tensor<1xi64>}
      ins(%x, %w : !x, tensor<2xf32>) outs(%0 : !x) -> !x
  %2 = linalg.pooling_nwc_min {strides = dense<2> : tensor<1xi64>} ins(%x, %w : !x, tensor<2xf32>) outs(%1 : !x) -> !x
  %3 = linalg.pooling_nwc_min {dilations = dense<2> : tensor<1xi64>} ins(%x, %w : !x, tensor<2xf32>) outs(%2 : !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @invalid_results_are_refused
// CHECK-NEXT: linalg.exp
// CHECK-NEXT: linalg.mul
// CHECK-NEXT: linalg.log
func.func @invalid_results_are_refused(%x: !t, %n: tensor<4xi32>) -> (!t, tensor<4xi32>, !t) {
  %0 = linalg.exp ins(%x : !t) outs(%x : !t) -> !t
  %1 = linalg.mul ins(%n, %n : tensor<4xi32>, tensor<4xi32>) outs(%n : tensor<4xi32>) -> tensor<4xi32>
  %2 = linalg.mul ins(%x, %x : !t, !t) outs(%x : !t) -> !t
  return %0, %1, %2 : !t, tensor<4xi32>, !t
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: return %arg0
func.func @transposes(%x: !t, %init: !t) -> !t {
  %0 = linalg.transpose ins(%x : !t) outs(%init : !t) permutation = [1, 0]
  %1 = linalg.transpose ins(%0 : !t) outs(%x : !t) permutation = [1, 0]
  return %1 : !t
}
