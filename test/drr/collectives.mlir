// New ops with effects each take the place of their own run of matched effects.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --load-dialect-plugin=%mock --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule ForwardAndBackward {
  source {
    product = arith.divf(x, w)
    out     = mock.reduce(product) {ring_id = 0}
    whole   = mock.gather(dy) {ring_id = 0}
    partial = arith.remf(whole, w)
    dx      = mock.reduce(partial) {ring_id = 0}
  }
  result {
    out = mock.forward(x, w) {ring_id = 0}
    dx  = mock.backward(dy, w) {ring_id = 0}
  }
}
// Its result would swap the two effects.
rule Backwards {
  source {
    a = mock.send(x) {ring_id = 0}
    b = mock.receive(x) {ring_id = 0}
  }
  result {
    b = mock.take(x) {ring_id = 0}
    a = mock.give(x) {ring_id = 0}
  }
}
rule OneForTwo {
  source {
    a = mock.ping(x) {ring_id = 0}
    b = mock.pong(x) {ring_id = 0}
  }
  result { a, b = mock.ping_pong(x) {ring_id = 0} }
}

//--- in.mlir
// CHECK-LABEL: @two_layers
// CHECK-NEXT: %[[H:.*]] = "mock.forward"(%arg0, %arg1)
// CHECK-NEXT: %[[Y:.*]] = "mock.forward"(%[[H]], %arg2)
// CHECK-NEXT: %[[DY:.*]] = math.tanh %[[Y]]
// CHECK-NEXT: %[[DH:.*]] = "mock.backward"(%[[DY]], %arg2)
// CHECK-NEXT: "mock.barrier"
// CHECK-NEXT: %[[DX:.*]] = "mock.backward"(%[[DH]], %arg1)
// CHECK-NEXT: return %[[DX]]
func.func @two_layers(%x: f32, %v: f32, %w: f32) -> f32 {
  %p1 = arith.divf %x, %v : f32
  %h = "mock.reduce"(%p1) {ring_id = 0} : (f32) -> f32
  %p2 = arith.divf %h, %w : f32
  %y = "mock.reduce"(%p2) {ring_id = 0} : (f32) -> f32
  %dy = math.tanh %y : f32
  %g2 = "mock.gather"(%dy) {ring_id = 0} : (f32) -> f32
  %q2 = arith.remf %g2, %w : f32
  %dh = "mock.reduce"(%q2) {ring_id = 0} : (f32) -> f32
  "mock.barrier"() {ring_id = 0} : () -> ()
  %g1 = "mock.gather"(%dh) {ring_id = 0} : (f32) -> f32
  %q1 = arith.remf %g1, %v : f32
  %dx = "mock.reduce"(%q1) {ring_id = 0} : (f32) -> f32
  return %dx : f32
}

// CHECK-LABEL: @effect_inside_a_run
// CHECK-NOT: mock.forward
func.func @effect_inside_a_run(%x: f32, %w: f32) -> f32 {
  %p = arith.divf %x, %w : f32
  %y = "mock.reduce"(%p) {ring_id = 0} : (f32) -> f32
  %g = "mock.gather"(%y) {ring_id = 0} : (f32) -> f32
  "mock.barrier"() {ring_id = 0} : () -> ()
  %q = arith.remf %g, %w : f32
  %dx = "mock.reduce"(%q) {ring_id = 0} : (f32) -> f32
  return %dx : f32
}

// CHECK-LABEL: @no_place_of_its_own
// CHECK-NEXT: mock.send
// CHECK-NEXT: mock.ping"
// CHECK-NEXT: mock.receive
// CHECK-NEXT: mock.pong
func.func @no_place_of_its_own(%x: f32) {
  %a = "mock.send"(%x) {ring_id = 0} : (f32) -> f32
  %c = "mock.ping"(%x) {ring_id = 0} : (f32) -> f32
  %b = "mock.receive"(%x) {ring_id = 0} : (f32) -> f32
  %d = "mock.pong"(%x) {ring_id = 0} : (f32) -> f32
  return
}
