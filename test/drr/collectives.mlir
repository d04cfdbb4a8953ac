// New ops with effects each take the place of their own run of matched effects.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --allow-unregistered-dialect --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule ForwardAndBackward {
  source {
    product = arith.divf(x, w)
    out     = t.reduce(product)
    whole   = t.gather(dy)
    partial = arith.remf(whole, w)
    dx      = t.reduce(partial)
  }
  result {
    out = t.forward(x, w)
    dx  = t.backward(dy, w)
  }
}
// Its result would swap the two effects.
rule Backwards {
  source {
    a = t.send(x)
    b = t.receive(x)
  }
  result {
    b = t.take(x)
    a = t.give(x)
  }
}
rule OneForTwo {
  source {
    a = t.ping(x)
    b = t.pong(x)
  }
  result { a, b = t.ping_pong(x) }
}

//--- in.mlir
// CHECK-LABEL: @two_layers
// CHECK-NEXT: %[[H:.*]] = "t.forward"(%arg0, %arg1)
// CHECK-NEXT: %[[Y:.*]] = "t.forward"(%[[H]], %arg2)
// CHECK-NEXT: %[[DY:.*]] = math.tanh %[[Y]]
// CHECK-NEXT: %[[DH:.*]] = "t.backward"(%[[DY]], %arg2)
// CHECK-NEXT: "t.barrier"
// CHECK-NEXT: %[[DX:.*]] = "t.backward"(%[[DH]], %arg1)
// CHECK-NEXT: return %[[DX]]
func.func @two_layers(%x: f32, %v: f32, %w: f32) -> f32 {
  %p1 = arith.divf %x, %v : f32
  %h = "t.reduce"(%p1) : (f32) -> f32
  %p2 = arith.divf %h, %w : f32
  %y = "t.reduce"(%p2) : (f32) -> f32
  %dy = math.tanh %y : f32
  %g2 = "t.gather"(%dy) : (f32) -> f32
  %q2 = arith.remf %g2, %w : f32
  %dh = "t.reduce"(%q2) : (f32) -> f32
  "t.barrier"() : () -> ()
  %g1 = "t.gather"(%dh) : (f32) -> f32
  %q1 = arith.remf %g1, %v : f32
  %dx = "t.reduce"(%q1) : (f32) -> f32
  return %dx : f32
}

// CHECK-LABEL: @effect_inside_a_run
// CHECK-NOT: t.forward
func.func @effect_inside_a_run(%x: f32, %w: f32) -> f32 {
  %p = arith.divf %x, %w : f32
  %y = "t.reduce"(%p) : (f32) -> f32
  %g = "t.gather"(%y) : (f32) -> f32
  "t.barrier"() : () -> ()
  %q = arith.remf %g, %w : f32
  %dx = "t.reduce"(%q) : (f32) -> f32
  return %dx : f32
}

// CHECK-LABEL: @no_place_of_its_own
// CHECK-NEXT: t.send
// CHECK-NEXT: t.ping"
// CHECK-NEXT: t.receive
// CHECK-NEXT: t.pong
func.func @no_place_of_its_own(%x: f32) {
  %a = "t.send"(%x) : (f32) -> f32
  %c = "t.ping"(%x) : (f32) -> f32
  %b = "t.receive"(%x) : (f32) -> f32
  %d = "t.pong"(%x) : (f32) -> f32
  return
}
