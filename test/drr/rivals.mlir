// RUN: split-file %s %t
// RUN: fuse-opt --drr-apply="rules=%t/memory.drr" %t/memory.mlir | FileCheck %t/memory.mlir
// RUN: fuse-opt --drr-apply="rules=%t/fullest.drr" %t/fullest.mlir | FileCheck %t/fullest.mlir
// RUN: fuse-opt --load-dialect-plugin=%mock --drr-apply="rules=%t/loop.drr" %t/loop.mlir | FileCheck %t/loop.mlir
// RUN: not fuse-opt --drr-apply="rules=%t/grow.drr" %t/fullest.mlir 2>&1 | FileCheck %t/grow.drr

//--- memory.drr
rule ForwardCopy {
  source { memref.copy(a, b)  memref.copy(b, c) }
  result { memref.copy(a, b)  memref.copy(a, c) }
}

//--- memory.mlir
!m = memref<4xf32>
// CHECK-LABEL: @adjacent
// CHECK-NEXT: memref.copy %arg0, %arg1
// CHECK-NEXT: memref.copy %arg0, %arg2
func.func @adjacent(%a: !m, %b: !m, %c: !m) {
  memref.copy %a, %b : !m to !m
  memref.copy %b, %c : !m to !m
  return
}

// One new effect for each old one does not make it safe to cross a store.
// CHECK-LABEL: @store_between
// CHECK: memref.store
// CHECK-NEXT: memref.copy %arg1, %arg2
func.func @store_between(%a: !m, %b: !m, %c: !m, %v: f32, %i: index) {
  memref.copy %a, %b : !m to !m
  memref.store %v, %b[%i] : !m
  memref.copy %b, %c : !m to !m
  return
}

//--- fullest.drr
rule Roots {
  source {
    s   = math.sin(x)
    c   = math.cos(x)
    out = optional math.absf(s)
  }
  result { out, c = math.sincos(x) }
}

rule Rounds {
  source {
    for i in 2.. {
      y[i] = arith.subf(x, w[i])
      z[i] = optional math.exp(y[i])
    }
  }
  result { for i { z[i] = arith.divf(x, w[i]) } }
}

//--- fullest.mlir
// The smaller variants have the last ops, and so are found first.
// CHECK-LABEL: @roots
// CHECK-NOT: math.absf
// CHECK: math.sincos
// CHECK-NOT: math.absf
// CHECK: math.sin %
func.func @roots(%x: f32) -> (f32, f32, f32) {
  %0 = math.sin %x : f32
  %1 = math.absf %0 : f32
  %2 = math.cos %x : f32
  %3 = math.sin %x : f32
  return %1, %2, %3 : f32, f32, f32
}

// CHECK-LABEL: @rounds
// CHECK-COUNT-2: arith.divf
// CHECK-NEXT: arith.subf
// CHECK-NEXT: return
func.func @rounds(%x: f32, %a: f32, %b: f32, %c: f32) -> (f32, f32, f32) {
  %0 = arith.subf %x, %a : f32
  %1 = math.exp %0 : f32
  %2 = arith.subf %x, %b : f32
  %3 = math.exp %2 : f32
  %4 = arith.subf %x, %c : f32
  return %1, %3, %4 : f32, f32, f32
}

//--- grow.drr
// Each rewrite doubles the rounds.
// CHECK: error: the rules loop, {{.*}}: Grow
rule Grow {
  source { for i in 2.. { y[i] = arith.subf(x, w[i]) } }
  result {
    for i {
      a[i] = arith.subf(x, w[i])
      b[i] = arith.subf(x, w[i])
      y[i] = arith.addf(a[i], b[i])
    }
  }
}

//--- loop.drr
rule Quiet {
  source { y = mock.f(x) {ring_id = 0} }
  result { y = mock.g(x) }
}

//--- loop.mlir
// An unused loop goes with its last effect, as it does under MLIR's driver.
// CHECK-LABEL: @dead_loop
// CHECK-NEXT: return
func.func @dead_loop(%x: f32, %n: index) {
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
    %1 = "mock.f"(%a) {ring_id = 0} : (f32) -> f32
    scf.yield %1 : f32
  }
  return
}
