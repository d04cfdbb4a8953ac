// An index is replaced only where its users accept the new one.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply="rules=%t/rules.drr explain" 2> %t/remarks | FileCheck %t/in.mlir
// RUN: FileCheck %s --check-prefix=WHY < %t/remarks

// WHY: affine.load{{.*}} would not accept the new `next`: {{.*}}cannot be used as a dimension id

//--- rules.drr
rule Sum {
  source { next = affine.apply(i, j) {map = _} }
  result { next = arith.addi(i, j) }
}

//--- in.mlir
// CHECK: affine.for %[[I:.*]] =
// CHECK-NEXT: %[[AFFINE:.*]] = affine.apply
// CHECK-NEXT: affine.load %arg0[%[[AFFINE]]]
// CHECK-NEXT: %[[ANY:.*]] = arith.addi %arg1, %[[I]]
// CHECK-NEXT: memref.store %{{.*}}, %arg0[%[[ANY]]]
func.func @copy(%buffer: memref<?xf32>, %shift: index) {
  affine.for %i = 0 to 4 {
    %from = affine.apply affine_map<(a, b) -> (a + b)>(%i, %i)
    %x = affine.load %buffer[%from] : memref<?xf32>
    %to = affine.apply affine_map<(a, b) -> (a + b)>(%shift, %i)
    memref.store %x, %buffer[%to] : memref<?xf32>
  }
  return
}
