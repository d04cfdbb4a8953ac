// Scalar constants, in a source and in a result.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/rules.drr | FileCheck %t/in.mlir

//--- rules.drr
rule Near { source { y = arith.divf(x, 1.41421356) } result { y = math.sin(x) } }
rule One { source { y = arith.mulf(x, 1) } result { y = x } }
rule Zero { source { y = arith.subf(x, 0) } result { y = x } }
rule Infinity { source { y = arith.maximumf(x, -inf) } result { y = x } }
rule Lowest { source { y = arith.maxnumf(x, -3.4028235e38) } result { y = x } }
rule True { source { y = arith.select(true, a, _) } result { y = a } }
rule Integer { source { y = arith.addi(x, -1) } result { y = math.absi(x) } }
rule Computed { source { y = arith.remf(x: [D], 1 / sqrt(D)) } result { y = math.cos(x) } }
rule Named {
  source {
    limit: [] = $c
    y = arith.minimumf(x, limit)
  }
  where $c > 0
  result { y = math.powf(x, limit) }
}
rule Fold {
  source {
    inner = arith.addf(x, $a)
    y     = arith.addf(inner, $b)
  }
  result {
    sum: like x = arith.constant() {value = $a + $b}
    y = arith.addf(x, sum)
  }
}

//--- in.mlir
// CHECK-LABEL: @tolerance_suits_the_type
// CHECK-NEXT: math.sin %arg0
// CHECK-NEXT: math.sin %arg1
// CHECK: arith.divf %arg0
// CHECK: arith.divf %arg2
func.func @tolerance_suits_the_type(%x: f32, %h: tensor<4xbf16>, %d: f64) -> (f32, tensor<4xbf16>, f32, f64) {
  %c0 = arith.constant 1.4142135 : f32
  %r0 = arith.divf %x, %c0 : f32
  %c1 = arith.constant dense<1.4140625> : tensor<4xbf16>
  %r1 = arith.divf %h, %c1 : tensor<4xbf16>
  %c2 = arith.constant 1.4140625 : f32
  %r2 = arith.divf %x, %c2 : f32
  %c3 = arith.constant 1.4142135623730951 : f64
  %r3 = arith.divf %d, %c3 : f64
  return %r0, %r1, %r2, %r3 : f32, tensor<4xbf16>, f32, f64
}

// CHECK-LABEL: @exact_matches
// CHECK-NEXT: %[[N:.*]] = math.absi %arg1
// CHECK-NEXT: return %arg0, %[[N]]
func.func @exact_matches(%x: f32, %n: i8, %other: f32) -> (f32, i8) {
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0.0 : f32
  %inf = arith.constant 0xFF800000 : f32
  %lowest = arith.constant 0xFF7FFFFF : f32
  %true = arith.constant true
  %minus = arith.constant -1 : i8
  %a = arith.mulf %one, %x : f32
  %b = arith.subf %a, %zero : f32
  %c = arith.maximumf %b, %inf : f32
  %d = arith.maxnumf %c, %lowest : f32
  %e = arith.select %true, %d, %other : f32
  %f = arith.addi %n, %minus : i8
  return %e, %f : f32, i8
}

// CHECK-LABEL: @exact_misses
// CHECK: arith.mulf
// CHECK-COUNT-2: arith.subf
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: arith.mulf
func.func @exact_misses(%x: bf16, %t: tensor<2xf32>) -> (bf16, tensor<2xf32>) {
  %next = arith.constant 1.0078125 : bf16
  %tiny = arith.constant 1.0e-38 : bf16
  %negative = arith.constant -0.0 : bf16
  %lowest = arith.constant 0xFF7F : bf16
  %mixed = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = arith.mulf %x, %next : bf16
  %b = arith.subf %a, %tiny : bf16
  %c = arith.subf %b, %negative : bf16
  %d = arith.maximumf %c, %lowest : bf16
  %e = arith.mulf %t, %mixed : tensor<2xf32>
  return %d, %e : bf16, tensor<2xf32>
}

// CHECK-LABEL: @computed
// CHECK-NEXT: math.cos %arg0
// CHECK: arith.remf %arg1
func.func @computed(%x: tensor<8xf32>, %y: tensor<4xf32>) -> (tensor<8xf32>, tensor<4xf32>) {
  %c0 = arith.constant dense<0.35355338> : tensor<8xf32>
  %a = arith.remf %x, %c0 : tensor<8xf32>
  %c1 = arith.constant dense<0.35355338> : tensor<4xf32>
  %b = arith.remf %y, %c1 : tensor<4xf32>
  return %a, %b : tensor<8xf32>, tensor<4xf32>
}

// A constant may have other users, and may lie in an enclosing block.
// CHECK-LABEL: @named
// CHECK-NEXT: %[[C:.*]] = arith.constant 6.0
// CHECK: math.powf %arg0, %[[C]]
// CHECK: arith.minimumf %arg1
func.func @named(%x: f32, %t: tensor<2xf32>) -> (f32, f32, tensor<2xf32>) {
  %c = arith.constant 6.0 : f32
  %a = scf.execute_region -> f32 {
    %m = arith.minimumf %c, %x : f32
    scf.yield %m : f32
  }
  %splat = arith.constant dense<6.0> : tensor<2xf32>
  %b = arith.minimumf %t, %splat : tensor<2xf32>
  return %a, %c, %b : f32, f32, tensor<2xf32>
}

// CHECK-LABEL: @in_a_result
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<4.500000e+00> : tensor<2xf16>
// CHECK-NEXT: %[[Y:.*]] = arith.addf %arg0, %[[C]]
// CHECK-NEXT: return %[[Y]]
func.func @in_a_result(%x: tensor<2xf16>) -> tensor<2xf16> {
  %c = arith.constant dense<1.5> : tensor<2xf16>
  %a = arith.addf %x, %c : tensor<2xf16>
  %b = arith.addf %c, %a : tensor<2xf16>
  %d = arith.addf %b, %c : tensor<2xf16>
  return %d : tensor<2xf16>
}

// The sum does not fit the type.
// CHECK-LABEL: @overflow
// CHECK-COUNT-2: arith.addf
func.func @overflow(%x: f16) -> f16 {
  %c = arith.constant 6.0e4 : f16
  %a = arith.addf %x, %c : f16
  %b = arith.addf %a, %c : f16
  return %b : f16
}
