// One op may stand for two of a source's only if the rewrite leaves it alone.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule LooksThrough {
  source {
    keep left  = arith.negf(a)
    keep right = arith.negf(b)
    out        = arith.mulf(left, right)
  }
  result { out = arith.mulf(a, b) }
}
rule Erases {
  source {
    left  = arith.negf(a)
    right = arith.negf(b)
    out   = arith.divf(left, right)
  }
  result { out = arith.divf(a, b) }
}

//--- in.mlir
// CHECK: %[[N:.*]] = arith.negf %arg1
// CHECK-DAG: arith.mulf %arg0, %arg0
// CHECK-DAG: arith.divf %[[N]], %[[N]]
func.func @twice(%x: f32, %y: f32) -> (f32, f32) {
  %m = arith.negf %x : f32
  %n = arith.negf %y : f32
  %product = arith.mulf %m, %m : f32
  %quotient = arith.divf %n, %n : f32
  return %product, %quotient : f32, f32
}
