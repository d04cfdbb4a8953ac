// Several roots, backtracking, and where new ops go (guarantees 4 and 6).
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir
// RUN: mlir-opt %t/in.mlir --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(func.func(drr-apply{rules=%t/rules.drr}))' | FileCheck %t/in.mlir

//--- rules.drr
// Two roots, on an upstream dialect.
rule SinCos {
  source {
    s = math.sin(x)
    c = math.cos(x)
  }
  result { s, c = math.sincos(x) }
}

rule MulExtended {
  source {
    low  = arith.muli(x, y)
    high = arith.divsi(x, z)
  }
  result {
    sum       = arith.subi(y, z)
    low, high = arith.mulsi_extended(x, sum)
  }
}

rule Fma {
  source {
    product = arith.mulf(a, b)
    root    = math.sqrt(b)
    sum     = arith.addf(product, root)
  }
  result { sum = math.fma(a, b, root) }
}

// Shaped like a forward op and its gradient, joined only by `w`.
rule ForwardAndBackward {
  source {
    product = arith.divf(x, w)
    out     = math.exp(product)
    scaled  = math.log(dy)
    dx      = arith.remf(scaled, w)
  }
  result {
    out = math.powf(x, w)
    dx  = math.atan2(dy, w)
  }
}

rule SameValue {
  source {
    a = math.floor(x)
    b = math.ceil(x)
  }
  result { a = b }
}

//--- in.mlir
// CHECK-LABEL: @shared_input
// CHECK-NEXT: %[[S:.*]], %[[C:.*]] = math.sincos %arg0
// CHECK-NEXT: %[[U:.*]] = math.absf %[[C]]
// CHECK-NEXT: return %[[S]], %[[U]]
func.func @shared_input(%x: f32) -> (f32, f32) {
  %c = math.cos %x : f32
  %u = math.absf %c : f32
  %s = math.sin %x : f32
  return %s, %u : f32, f32
}

// CHECK-LABEL: @different_inputs
// CHECK-NOT: sincos
func.func @different_inputs(%x: f32, %y: f32) -> (f32, f32) {
  %s = math.sin %x : f32
  %c = math.cos %y : f32
  return %s, %c : f32, f32
}

// Only the middle candidate for the second root will do.
// CHECK-LABEL: @backtracks_over_users
// CHECK: %[[S:.*]], %[[C:.*]] = math.sincos
// CHECK: return %[[S]], %{{.*}}, %[[C]], %
func.func @backtracks_over_users(%x: f32) -> (f32, f32, f32, f32) {
  %a = math.cos %x fastmath<fast> : f32
  %b = math.cos %x : f32
  %c = math.cos %x fastmath<afn> : f32
  %s = math.sin %x : f32
  return %s, %a, %b, %c : f32, f32, f32, f32
}

// Both commutative ops are swapped, and only `root` tells which factor is `b`.
// CHECK-LABEL: @commutes
// CHECK-NEXT: %[[R:.*]] = math.sqrt %arg1
// CHECK-NEXT: math.fma %arg0, %arg1, %[[R]]
// CHECK-NEXT: return
func.func @commutes(%a: f32, %b: f32) -> f32 {
  %p = arith.mulf %b, %a : f32
  %r = math.sqrt %b : f32
  %s = arith.addf %r, %p : f32
  return %s : f32
}

// The users of the first root sink below the second root's operand, in order.
// CHECK-LABEL: @users_move_down
// CHECK-NEXT: %[[Z:.*]] = math.absi %arg1
// CHECK-NEXT: %[[D:.*]] = arith.subi %arg1, %[[Z]]
// CHECK-NEXT: %[[LOW:.*]], %[[HIGH:.*]] = arith.mulsi_extended %arg0, %[[D]]
// CHECK-NEXT: %[[U:.*]] = math.ctlz %[[LOW]]
// CHECK-NEXT: scf.if
// CHECK-NEXT: scf.yield %[[U]]
func.func @users_move_down(%x: i32, %y: i32, %flag: i1) -> (i32, i32) {
  %low = arith.muli %x, %y : i32
  %u = math.ctlz %low : i32
  %v = scf.if %flag -> i32 { scf.yield %u : i32 } else { scf.yield %x : i32 }
  %z = math.absi %y : i32
  %high = arith.divsi %x, %z : i32
  return %v, %high : i32, i32
}

// CHECK-LABEL: @cycle
// CHECK-NEXT: arith.muli
// CHECK-NEXT: math.absi
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: return
func.func @cycle(%x: i32, %y: i32) -> i32 {
  %low = arith.muli %x, %y : i32
  %z = math.absi %low : i32
  %high = arith.divsi %x, %z : i32
  return %high : i32
}

// The two new ops land apart, with the loss computed between them.
// CHECK-LABEL: @forward_and_backward
// CHECK-NEXT: %[[OUT:.*]] = math.powf %arg0, %arg1
// CHECK-NEXT: %[[DY:.*]] = math.tanh %[[OUT]]
// CHECK-NEXT: %[[DX:.*]] = math.atan2 %[[DY]], %arg1
// CHECK-NEXT: return %[[DX]]
func.func @forward_and_backward(%x: f32, %w: f32) -> f32 {
  %p = arith.divf %x, %w : f32
  %out = math.exp %p : f32
  %dy = math.tanh %out : f32
  %s = math.log %dy : f32
  %dx = arith.remf %s, %w : f32
  return %dx : f32
}

// CHECK-LABEL: @forwarded_value_comes_later
// CHECK-NEXT: %[[B:.*]] = math.ceil
// CHECK-NEXT: math.absf %[[B]]
func.func @forwarded_value_comes_later(%x: f32) -> f32 {
  %a = math.floor %x : f32
  %u = math.absf %a : f32
  %b = math.ceil %x : f32
  return %u : f32
}

// Rules apply in nested regions and on block arguments, but not across blocks.
// CHECK-LABEL: @nested
// CHECK: math.sin %arg0
// CHECK: scf.for
// CHECK-NEXT: math.cos %arg0
// CHECK-NEXT: math.sincos
func.func @nested(%x: f32, %n: index) -> f32 {
  %outer = math.sin %x : f32
  %r = scf.for %i = %n to %n step %n iter_args(%a = %outer) -> f32 {
    %inner = math.cos %x : f32
    %s = math.sin %a : f32
    %c = math.cos %a : f32
    %sum = math.fma %s, %c, %inner : f32
    scf.yield %sum : f32
  }
  return %r : f32
}
