// Which matched ops stay, and what blocks a match (guarantee 3).
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %t/in.mlir

//--- rules.drr
rule Fma {
  source {
    product = arith.mulf(a, b)
    sum     = arith.addf(product, c)
  }
  result { sum = math.fma(a, b, c) }
}
rule Redefines {
  source {
    e = math.exp(x)
    y = math.log(e)
  }
  result {
    e = math.exp2(x)
    y = x
  }
}
rule Reads {
  source {
    t = math.tan(x)
    s = math.sqrt(t)
    y = math.floor(s)
  }
  result { y = math.ceil(s) }
}
rule LooksThrough {
  source {
    keep n = arith.negf(x)
    y      = math.absf(n)
  }
  result { y = math.absf(x) }
}
rule Square {
  source {
    s = math.sin(x)
    y = arith.divf(s, s)
  }
  result { y = math.cos(x) }
}
rule DropsUnused {
  source { low, high = arith.mului_extended(a, b) }
  result {
    low  = arith.muli(a, b)
    wide = arith.addi(a, b)
    high = math.ctlz(wide)
  }
}

//--- in.mlir
// CHECK-LABEL: @fused_location
// CHECK-NEXT: math.fma {{.*}} loc(fused["mul", "add"])
func.func @fused_location(%x: f32) -> f32 {
  %p = arith.mulf %x, %x : f32 loc("mul")
  %s = arith.addf %p, %x : f32 loc("add")
  return %s : f32
}

// CHECK-LABEL: @outside_user
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
func.func @outside_user(%x: f32) -> (f32, f32) {
  %p = arith.mulf %x, %x : f32
  %s = arith.addf %p, %x : f32
  return %p, %s : f32, f32
}

// CHECK-LABEL: @input_is_an_erased_value
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
func.func @input_is_an_erased_value(%x: f32) -> f32 {
  %p = arith.mulf %x, %x : f32
  %s = arith.addf %p, %p : f32
  return %s : f32
}

// CHECK-LABEL: @used_twice_inside
// CHECK-NEXT: math.cos
// CHECK-NEXT: return
func.func @used_twice_inside(%x: f32) -> f32 {
  %s = math.sin %x : f32
  %y = arith.divf %s, %s : f32
  return %y : f32
}

// CHECK-LABEL: @redefined
// CHECK-NEXT: %[[E:.*]] = math.exp2
// CHECK-NEXT: return %[[E]], %arg0
func.func @redefined(%x: f32) -> (f32, f32) {
  %e = math.exp %x : f32
  %y = math.log %e : f32
  return %e, %y : f32, f32
}

// CHECK-LABEL: @read_by_the_result
// CHECK-NEXT: math.tan
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: math.ceil
func.func @read_by_the_result(%x: f32) -> (f32, f32, f32) {
  %t = math.tan %x : f32
  %s = math.sqrt %t : f32
  %y = math.floor %s : f32
  return %t, %s, %y : f32, f32, f32
}

// CHECK-LABEL: @looked_through
// CHECK-NEXT: arith.negf
// CHECK-NEXT: math.absf %arg0
func.func @looked_through(%x: f32) -> (f32, f32) {
  %n = arith.negf %x : f32
  %y = math.absf %n : f32
  return %n, %y : f32, f32
}

// The unused `high` takes its ops with it, which frees `p` for Fma.
// CHECK-LABEL: @dead_ops_do_not_block
// CHECK-NEXT: math.fma
// CHECK-NEXT: arith.muli
// CHECK-NEXT: return
func.func @dead_ops_do_not_block(%x: f32, %n: i32) -> (f32, i32) {
  %p = arith.mulf %x, %x : f32
  %i = arith.fptosi %p : f32 to i32
  %unused:2 = arith.mului_extended %i, %n : i32
  %s = arith.addf %p, %x : f32
  %low, %high = arith.mului_extended %n, %n : i32
  return %s, %low : f32, i32
}
