// Shapes and types (guarantees 2, 5 and 7). A refusal is silent.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --allow-unregistered-dialect --verify-diagnostics --drr-apply=rules=%t/rules.drr \
// RUN:   | FileCheck %t/in.mlir

//--- rules.drr
rule Shapes {
  source { y: [*B, 2 * N] = t.gated(x: [*B, K], w: [K, N] of x) }
  result {
    flat: [*B, N, 2] of x = t.first(x, w)
    y = t.second(flat)
  }
}
rule Pair { source { y = t.pair(a: [N], b: [N]) } result { y = t.same(a, b) } }
rule Differ { source { y = t.differ(a: [M], b: [N]) } where !(M == N) result { y = t.differs(a, b) } }
rule Tied { source { y = arith.subf(a: [N], b: [N]) } result { y = math.powf(a, b) } }
rule Forward { source { y = tensor.cast(x: [_, _]) } result { y = x } }
rule Infers { source { y = t.exp(x) } result { y = math.exp(x) } }
rule Compatible { source { y = t.join(x) } result { y = tosa.concat(x, x) {axis = 0} } }
rule LateRefusal {
  source { y = t.extract(x) }
  result {
    copy: like x = t.copy(x)
    element = tensor.extract(copy)
    y = math.sqrt(element)
  }
}
rule Call { source { y = t.call(x) {to = $name} } result { y = func.call(x) {callee = $name} } }

//--- in.mlir
// CHECK-LABEL: @shapes
// CHECK-NEXT: "t.first"{{.*}} -> tensor<2x3x8x2xf32>
// CHECK-NEXT: "t.second"{{.*}} -> tensor<2x3x16xf32>
// CHECK-COUNT-4: "t.gated"
func.func @shapes(%x: tensor<2x3x4xf32>, %w: tensor<4x8xf32>, %v: tensor<5x8xf32>, %h: tensor<4x8xf16>, %u: tensor<*xf32>) {
  %a = "t.gated"(%x, %w) : (tensor<2x3x4xf32>, tensor<4x8xf32>) -> tensor<2x3x16xf32>
  %b = "t.gated"(%x, %w) : (tensor<2x3x4xf32>, tensor<4x8xf32>) -> tensor<2x3x8xf32>
  %c = "t.gated"(%x, %v) : (tensor<2x3x4xf32>, tensor<5x8xf32>) -> tensor<2x3x16xf32>
  %d = "t.gated"(%x, %h) : (tensor<2x3x4xf32>, tensor<4x8xf16>) -> tensor<2x3x16xf32>
  %e = "t.gated"(%u, %w) : (tensor<*xf32>, tensor<4x8xf32>) -> tensor<2x3x16xf32>
  return
}

// CHECK-LABEL: @dynamic_sizes_need_proof
// CHECK-NEXT: "t.pair"(%arg0, %arg1)
// CHECK-NEXT: "t.differ"(%arg0, %arg1)
// CHECK-NEXT: "t.same"(%arg0, %arg0)
// CHECK-NEXT: math.powf
func.func @dynamic_sizes_need_proof(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %a = "t.pair"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> f32
  %b = "t.differ"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> f32
  %c = "t.pair"(%x, %x) : (tensor<?xf32>, tensor<?xf32>) -> f32
  %d = arith.subf %x, %y : tensor<?xf32>
  return %d : tensor<?xf32>
}

// CHECK-LABEL: @value_bounds
// CHECK: "t.same"
// CHECK-NEXT: "t.pair"
// CHECK-NEXT: "t.same"
func.func @value_bounds(%n: index, %m: index, %fixed: tensor<4xf32>) {
  %x = tensor.empty(%n) : tensor<?xf32>
  %y = tensor.empty(%n) : tensor<?xf32>
  %z = tensor.empty(%m) : tensor<?xf32>
  %cast = tensor.cast %fixed : tensor<4xf32> to tensor<?xf32>
  %a = "t.pair"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> f32
  %b = "t.pair"(%x, %z) : (tensor<?xf32>, tensor<?xf32>) -> f32
  %c = "t.pair"(%cast, %fixed) : (tensor<?xf32>, tensor<4xf32>) -> f32
  return
}

// CHECK-LABEL: @exact_types
// CHECK-NEXT: tensor.cast %arg0 : tensor<2x2xf32> to tensor<?x2xf32>
// CHECK-NEXT: math.exp
// CHECK-NEXT: "t.exp"
// CHECK-NEXT: tosa.concat
// CHECK-NEXT: "t.join"
func.func @exact_types(%x: tensor<2x2xf32>) {
  %same = tensor.cast %x : tensor<2x2xf32> to tensor<2x2xf32>
  %a = tensor.cast %same : tensor<2x2xf32> to tensor<?x2xf32>
  %b = "t.exp"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = "t.exp"(%x) : (tensor<2x2xf32>) -> tensor<?x2xf32>
  %d = "t.join"(%x) : (tensor<2x2xf32>) -> tensor<4x2xf32>
  %e = "t.join"(%x) : (tensor<2x2xf32>) -> tensor<?x2xf32>
  "t.use"(%a, %b, %d) : (tensor<?x2xf32>, tensor<2x2xf32>, tensor<4x2xf32>) -> ()
  return
}

// The last op fails to verify, or the middle one cannot even infer its type.
// CHECK-LABEL: @all_or_nothing
// CHECK-NEXT: "t.copy"
// CHECK-NEXT: tensor.extract
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: "t.extract"(%arg1)
// CHECK-NEXT: "t.extract"(%arg2)
// CHECK-NEXT: return
func.func @all_or_nothing(%x: tensor<f32>, %n: tensor<i32>, %s: f32) -> f32 {
  %a = "t.extract"(%x) : (tensor<f32>) -> f32
  %b = "t.extract"(%n) : (tensor<i32>) -> i32
  %c = "t.extract"(%s) : (f32) -> f32
  return %a : f32
}

// CHECK-LABEL: @symbols
// CHECK-NEXT: call @symbols
// CHECK-NEXT: "t.call"
func.func @symbols(%x: f32) -> f32 {
  %a = "t.call"(%x) {to = "symbols"} : (f32) -> f32
  %b = "t.call"(%a) {to = "missing"} : (f32) -> f32
  return %b : f32
}
