// Side effects keep their order (guarantee 6).
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --allow-unregistered-dialect --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule ForwardStore {
  source {
    keep memref.store(v, m)
    y = memref.load(m)
  }
  result { y = v }
}
rule Pair {
  source {
    a = arith.muli(x, y)
    b = arith.divui(x, z)
  }
  result { a, b = arith.mului_extended(y, z) }
}
rule Absorb {
  source {
    sent = t.send(x)
    y    = arith.subi(sent, z)
  }
  result { y = t.send_minus(x, z) }
}
rule Divide {
  source {
    top = math.ctpop(x)
    y   = arith.divsi(top, z)
  }
  result { y = arith.ceildivsi(x, z) }
}

//--- in.mlir
// CHECK-LABEL: @division_stays_behind_its_guard
// CHECK-NEXT: cf.assert
// CHECK-NEXT: arith.ceildivsi
func.func @division_stays_behind_its_guard(%x: i32, %z: i32, %nonzero: i1) -> i32 {
  %top = math.ctpop %x : i32
  cf.assert %nonzero, "division by zero"
  %y = arith.divsi %top, %z : i32
  return %y : i32
}

// CHECK-LABEL: @adjacent
// CHECK-NEXT: memref.store
// CHECK-NEXT: return %arg1
func.func @adjacent(%m: memref<f32>, %v: f32) -> f32 {
  memref.store %v, %m[] : memref<f32>
  %y = memref.load %m[] : memref<f32>
  return %y : f32
}

// CHECK-LABEL: @another_effect_between
// CHECK: memref.load
func.func @another_effect_between(%m: memref<f32>, %alias: memref<f32>, %v: f32, %w: f32) -> f32 {
  memref.store %v, %m[] : memref<f32>
  memref.store %w, %alias[] : memref<f32>
  %y = memref.load %m[] : memref<f32>
  return %y : f32
}

// CHECK-LABEL: @other_order
// CHECK: memref.load
func.func @other_order(%m: memref<f32>, %v: f32) -> f32 {
  %y = memref.load %m[] : memref<f32>
  memref.store %v, %m[] : memref<f32>
  return %y : f32
}

// The store must sink, and the load sinks with it.
// CHECK-LABEL: @effects_move_together
// CHECK-NEXT: math.absi
// CHECK-NEXT: arith.mului_extended
// CHECK-NEXT: memref.store
// CHECK-NEXT: memref.load
func.func @effects_move_together(%x: i32, %m: memref<i32>, %n: memref<i32>) -> (i32, i32) {
  %a = arith.muli %x, %x : i32
  memref.store %a, %m[] : memref<i32>
  %l = memref.load %n[] : memref<i32>
  %z = math.absi %x : i32
  %b = arith.divui %x, %z : i32
  return %l, %b : i32, i32
}

// CHECK-LABEL: @cycle_through_memory
// CHECK-NOT: arith.mului_extended
func.func @cycle_through_memory(%x: i32, %m: memref<i32>, %n: memref<i32>) -> i32 {
  %a = arith.muli %x, %x : i32
  memref.store %a, %m[] : memref<i32>
  %z = memref.load %n[] : memref<i32>
  %b = arith.divui %x, %z : i32
  return %b : i32
}

// CHECK-LABEL: @new_effect_keeps_its_turn
// CHECK-NEXT: math.absi
// CHECK-NEXT: "t.send_minus"
// CHECK-NEXT: "t.barrier"
// CHECK-NEXT: "t.send"
// CHECK-NEXT: "t.receive"
func.func @new_effect_keeps_its_turn(%x: i32) -> i32 {
  %sent = "t.send"(%x) : (i32) -> i32
  "t.barrier"() : () -> ()
  %z = math.absi %x : i32
  %y = arith.subi %sent, %z : i32
  %again = "t.send"(%y) : (i32) -> i32
  %late = "t.receive"() : () -> i32
  %out = arith.subi %again, %late : i32
  return %out : i32
}
