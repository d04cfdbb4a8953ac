// An index may reach `affine` through other ops.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --allow-unregistered-dialect --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule Opaque { source { y = arith.muli(a, b) } result { y = t.mul(a, b) } }
rule Pure { source { y = arith.subi(a, b) } result { y = index.sub(a, b) } }

//--- in.mlir
// CHECK: t.mul
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.muli
// CHECK-NEXT: index.sub
// CHECK: affine.load
// CHECK-NEXT: t.mul
func.func @copy(%buffer: memref<?xf32>, %n: index) {
  %top = arith.muli %n, %n : index
  affine.for %i = 0 to 4 {
    %square = arith.muli %top, %n : index
    %less = arith.subi %square, %n : index
    %from = arith.addi %less, %n : index
    %x = affine.load %buffer[%i + symbol(%from)] : memref<?xf32>
    %free = arith.muli %n, %top : index
    %to = arith.addi %free, %i : index
    memref.store %x, %buffer[%to] : memref<?xf32>
  }
  return
}
