// Attributes, defaults and absent operands (guarantees 1 and 2).
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --allow-unregistered-dialect --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule Unmentioned { source { y = math.sin(x) } where result { y = math.tan(x) } }
rule Ignored { source { y = math.cos(x) {fastmath = _} } result { y = math.tan(x) } }
rule SameFlags {
  source {
    e = math.exp(x) {fastmath = $flags}
    y = math.log(e) {fastmath = $flags}
  }
  where $flags != #arith.fastmath<none>
  result { y = math.absf(x) {fastmath = $flags} }
}
rule Property { source { y = llvm.sub(a, b) } result { y = arith.subi(a, b) } }
rule Unit {
  source { y = llvm.udiv(a, b) {isExact = $exact} }
  result { y = llvm.sdiv(a, b) {isExact = !$exact} }
}

rule Lists {
  source { y = t.transpose(x) {perm = [*$rest, $i, $j], epsilon = 1e-5, mode = "fast"} }
  where $i == len($rest) + 1, $j == $i - 1
  result {
    y = t.swapped(x) {batch = [*$rest, -1], half = $i / 2, last = $rest[-1], odd = -$i % 2 == 1 ? "yes" : none}
  }
}
rule Kinds {
  source { y = t.kinds(x) {axis = $axis, order = $order} }
  result {
    joined: [2, 3] of x = tensor.concat(x, x) {dim = $axis}
    y = tosa.transpose(joined) {perms = $order}
  }
}
rule ResultPosition {
  source {
    _, second = math.sincos(x)
    y         = math.sqrt(second)
  }
  result { y = math.rsqrt(x) }
}
rule SameValue { source { y = arith.subf(x, x) } result { y = math.floor(x) } }
rule Segments {
  source { y = bufferization.alloc_tensor(none, x) }
  result { y = t.copy(x) }
}
rule NewSegments {
  source { y = t.sized(n) }
  result { y = bufferization.alloc_tensor(none, none, n) }
}
rule SameOp {
  source { y = arith.cmpi(a, b) {predicate = $p} }
  result { y = arith.cmpi(a, b) {predicate = $p == 6 ? 2 : $p} }
}

//--- in.mlir
// CHECK-LABEL: @unmentioned
// CHECK-NEXT: math.tan %arg0 :
// CHECK-NEXT: math.sin %arg0 fastmath<fast>
// CHECK-NEXT: math.tan %arg0 :
func.func @unmentioned(%x: f32) -> (f32, f32, f32) {
  %a = math.sin %x {note = "discardable"} : f32
  %b = math.sin %x fastmath<fast> : f32
  %c = math.cos %x fastmath<fast> : f32
  return %a, %b, %c : f32, f32, f32
}

// CHECK-LABEL: @variable_used_twice
// CHECK-NEXT: math.absf %arg0 fastmath<afn>
// CHECK-NEXT: math.exp
// CHECK-NEXT: math.log
// CHECK-NEXT: math.exp
// CHECK-NEXT: math.log
func.func @variable_used_twice(%x: f32) -> f32 {
  %a = math.exp %x fastmath<afn> : f32
  %b = math.log %a fastmath<afn> : f32
  %c = math.exp %b fastmath<fast> : f32
  %d = math.log %c fastmath<afn> : f32
  %e = math.exp %d : f32
  %f = math.log %e : f32
  return %f : f32
}

// CHECK-LABEL: @properties_and_units
// CHECK-NEXT: arith.subi
// CHECK-NEXT: llvm.sub %{{.*}} overflow<nsw>
// CHECK-NEXT: llvm.sdiv exact %
// CHECK-NEXT: llvm.sdiv %
func.func @properties_and_units(%x: i32) -> i32 {
  %a = llvm.sub %x, %x : i32
  %b = llvm.sub %a, %x overflow<nsw> : i32
  %c = llvm.udiv %b, %x : i32
  %d = llvm.udiv exact %c, %x : i32
  return %d : i32
}

// CHECK-LABEL: @lists
// CHECK-NEXT: "t.swapped"(%arg0) {batch = array<i64: 0, 1, -1>, half = 1.500000e+00 : f64, last = 1 : i64, odd = "yes"}
// CHECK-NEXT: "t.swapped"(%0) {batch = array<i64: 0, -1>, half = 1 : i64, last = 0 : i64} :
// CHECK-COUNT-4: "t.transpose"
func.func @lists(%x: f32) -> f32 {
  %a = "t.transpose"(%x) {perm = array<i32: 0, 1, 3, 2>, epsilon = 1.0e-5 : f32, mode = "fast"} : (f32) -> f32
  %b = "t.transpose"(%a) <{perm = [0, 2, 1], epsilon = 1.0e-5, mode = "fast"}> : (f32) -> f32
  %c = "t.transpose"(%b) {perm = [0, 1, 2], epsilon = 1.0e-5, mode = "fast"} : (f32) -> f32
  %d = "t.transpose"(%c) {perm = [0, 2, 1], epsilon = 1.1e-5, mode = "fast"} : (f32) -> f32
  %e = "t.transpose"(%d) {perm = [0, 2, 1], epsilon = 1.0e-5, mode = "fast", more} : (f32) -> f32
  %f = "t.transpose"(%e) {perm = [0], epsilon = 1.0e-5, mode = "fast"} : (f32) -> f32
  return %f : f32
}

// CHECK-LABEL: @converts_to_the_declared_kind
// CHECK-NEXT: tensor.concat dim(0) %arg0, %arg0
// CHECK-NEXT: tosa.transpose %{{.*}} {perms = array<i32: 1, 0>}
// CHECK-NEXT: "t.kinds"
func.func @converts_to_the_declared_kind(%x: tensor<1x3xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %a = "t.kinds"(%x) {axis = 0 : i8, order = [1, 0]} : (tensor<1x3xf32>) -> tensor<3x2xf32>
  %b = "t.kinds"(%x) {axis = "zero", order = [1, 0]} : (tensor<1x3xf32>) -> tensor<3x2xf32>
  return %a, %b : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @values
// CHECK-NEXT: math.rsqrt
// CHECK-NEXT: math.sincos
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: math.floor
// CHECK-NEXT: arith.subf
func.func @values(%x: f32) -> f32 {
  %s, %c = math.sincos %x : f32
  %a = math.sqrt %c : f32
  %s2, %c2 = math.sincos %a : f32
  %b = math.sqrt %s2 : f32
  %d = arith.subf %b, %b : f32
  %e = arith.subf %d, %b : f32
  return %e : f32
}

// CHECK-LABEL: @segments
// CHECK-NEXT: "t.copy"(%arg0)
// CHECK-NEXT: bufferization.alloc_tensor(%arg1)
// CHECK-NEXT: bufferization.alloc_tensor() size_hint=%arg1
func.func @segments(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>, tensor<4xf32>) {
  %a = bufferization.alloc_tensor() copy(%x) : tensor<?xf32>
  %b = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %c = "t.sized"(%n) : (index) -> tensor<4xf32>
  return %a, %b, %c : tensor<?xf32>, tensor<?xf32>, tensor<4xf32>
}

// Replacing an op by its copy is no rewrite, so this does not loop.
// CHECK-LABEL: @same_op
// CHECK-NEXT: arith.cmpi slt
// CHECK-NEXT: arith.cmpi eq
func.func @same_op(%x: i32, %y: i32) -> (i1, i1) {
  %a = arith.cmpi ult, %x, %y : i32
  %b = arith.cmpi eq, %x, %y : i32
  return %a, %b : i1, i1
}
