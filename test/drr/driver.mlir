// Phases, benefit, the fixed point and approximate rules (guarantees 8 and 9).
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --drr-apply=rules=%t/library.drr,%t/user.drr -o %t/once.mlir
// RUN: FileCheck %t/in.mlir --check-prefixes=CHECK,EXACT < %t/once.mlir
// RUN: fuse-opt %t/once.mlir --drr-apply=rules=%t/library.drr,%t/user.drr | diff - %t/once.mlir
// RUN: fuse-opt %t/in.mlir --drr-apply="rules=%t/library.drr,%t/user.drr allow-approximate" \
// RUN:   | FileCheck %t/in.mlir --check-prefixes=CHECK,LOOSE
// RUN: not fuse-opt %t/in.mlir --drr-apply=rules=%t/loop.drr 2>&1 | FileCheck %t/loop.drr
// RUN: not fuse-opt %t/in.mlir --drr-apply=rules=%t/growth.drr 2>&1 | FileCheck %t/growth.drr

//--- library.drr
phase first
phase second
rule Small { source { y = math.sqrt(x) } result { y = math.cbrt(x) } }
rule Split { source { y = math.tan(x) } result { n = arith.negf(x)  y = arith.negf(n) } }

phase first
rule Cancel { source { n = arith.negf(x)  y = arith.negf(n) } result { y = x } }
rule Large { source { e = math.exp(x)  s = math.sqrt(e) } result { s = math.exp2(x) } }
rule Unlock { source { y = math.expm1(x) } result { y = math.exp(x) } }

rule Short { source { y = math.floor(x) } result { y = math.trunc(x) } }
rule Long { source { a = math.absf(x)  y = math.floor(a) } result { y = math.round(x) } }
rule Favoured benefit 3 { source { y = math.floor(x: [_]) } result { y = math.ceil(x) } }

rule Rough approximate 1e-3 { source { y = math.erf(x) } result { y = math.tanh(x) } }

//--- user.drr
rule Mine { source { y = math.expm1(x) } where element_type(x) == f64 result { y = math.log1p(x) } }

//--- loop.drr
// CHECK: error: the rules loop, with no fixed point after {{[0-9]+}} rewrites: There, Back{{$}}
// CHECK: loop.drr:[[@LINE+2]]:6: note: 'There' is defined here
rule Innocent { source { y = math.tan(x) } result { y = math.sin(x) } }
rule There { source { y = math.erf(x) } result { y = math.tanh(x) } }
rule Back { source { y = math.tanh(x) } result { y = math.erf(x) } }

//--- growth.drr
// CHECK: error: the rules loop, {{.*}}: Doubles
rule Doubles { source { y = math.erf(x) } result { t = math.erf(x)  y = math.erf(t) } }

//--- in.mlir
// Small would take the sqrt before Unlock has made Large's match.
// CHECK-LABEL: @phases
// CHECK-NEXT: math.exp2
// CHECK-NEXT: math.cbrt
// CHECK-NEXT: return
func.func @phases(%x: f32) -> f32 {
  %e = math.expm1 %x : f32
  %s = math.sqrt %e : f32
  %t = math.sqrt %s : f32
  return %t : f32
}

// CHECK-LABEL: @phases_are_cumulative
// CHECK-NEXT: return %arg0
func.func @phases_are_cumulative(%x: f32) -> f32 {
  %y = math.tan %x : f32
  return %y : f32
}

// CHECK-LABEL: @rules_without_a_phase_go_first
// CHECK-NEXT: math.log1p
func.func @rules_without_a_phase_go_first(%x: f64) -> f64 {
  %y = math.expm1 %x : f64
  return %y : f64
}

// CHECK-LABEL: @benefit
// CHECK-NEXT: math.round
// CHECK-NEXT: math.absf
// CHECK-NEXT: math.ceil
func.func @benefit(%x: f32, %t: tensor<2xf32>) -> (f32, tensor<2xf32>) {
  %a = math.absf %x : f32
  %b = math.floor %a : f32
  %c = math.absf %t : tensor<2xf32>
  %d = math.floor %c : tensor<2xf32>
  return %b, %d : f32, tensor<2xf32>
}

// CHECK-LABEL: @approximate
// EXACT-NEXT: math.erf
// LOOSE-NEXT: math.tanh
func.func @approximate(%x: f32) -> f32 {
  %y = math.erf %x : f32
  return %y : f32
}
