// Rules apply in nested regions, in every block and on block arguments. A new
// op goes in the block of the ops that it replaces, and carries their locations.
// RUN: split-file %s %t
// RUN: fuse-opt %t/in.mlir --load-dialect-plugin=%mock --drr-apply=rules=%t/rules.drr \
// RUN:   --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %t/in.mlir

//--- rules.drr
rule Fma {
  source {
    product = arith.mulf(a, b)
    sum     = arith.addf(product, c)
  }
  result { sum = math.fma(a, b, c) }
}
rule LooksThrough {
  source {
    keep n = arith.negf(x)
    scaled = arith.divf(n, 2)
    y      = math.absf(scaled)
  }
  result {
    size: like x = mock.size(x)
    y = mock.halve(size)
  }
}
rule Sibling {
  source {
    keep c = math.cos(x)
    s      = math.sin(x)
  }
  result { s = mock.sin_from_cos(c) }
}

//--- in.mlir
// CHECK-LABEL: @two_levels_down
// CHECK: scf.for {{.*}} iter_args(%[[A:.*]] = %arg0)
// CHECK-NEXT: scf.if
// CHECK-NEXT: %[[Y:.*]] = math.fma %[[A]], %arg0, %[[A]]
// CHECK-NEXT: scf.yield %[[Y]]
func.func @two_levels_down(%x: f32, %n: index, %flag: i1) -> f32 {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
    %v = scf.if %flag -> f32 {
      %p = arith.mulf %a, %x : f32
      %s = arith.addf %p, %a : f32
      scf.yield %s : f32
    } else {
      scf.yield %a : f32
    }
    scf.yield %v : f32
  }
  return %r : f32
}

// CHECK-LABEL: @in_a_linalg_body
// CHECK: ^bb0
// CHECK-NEXT: math.fma
// CHECK-NEXT: linalg.yield
#same = affine_map<(i) -> (i)>
func.func @in_a_linalg_body(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    %p = arith.mulf %a, %a : f32
    %s = arith.addf %p, %b : f32
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// The second match would span two blocks.
// CHECK-LABEL: @branches
// CHECK: ^bb1(%[[A:[0-9]+]]: f32
// CHECK-NEXT: %[[Y:.*]] = math.fma %[[A]], %arg0, %[[A]]
// CHECK-NEXT: arith.mulf %[[Y]], %[[Y]]
// CHECK-NEXT: cf.cond_br %arg1, ^bb1(%[[Y]] : f32), ^bb2
// CHECK: arith.addf %{{.*}}, %[[Y]]
func.func @branches(%x: f32, %again: i1) -> f32 {
  cf.br ^loop(%x : f32)
^loop(%a: f32):
  %p = arith.mulf %a, %x : f32
  %s = arith.addf %p, %a : f32
  %q = arith.mulf %s, %s : f32
  cf.cond_br %again, ^loop(%s : f32), ^exit
^exit:
  %t = arith.addf %q, %s : f32
  return %t : f32
}

// CHECK-LABEL: @a_nested_user_blocks_the_match
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
func.func @a_nested_user_blocks_the_match(%x: f32, %flag: i1) -> f32 {
  %p = arith.mulf %x, %x : f32
  %s = arith.addf %p, %x : f32
  %v = scf.if %flag -> f32 { scf.yield %p : f32 } else { scf.yield %s : f32 }
  return %v : f32
}

// Ops that stay may be outside the block, and lend the new ops no location.
// CHECK-LABEL: @looks_out_of_a_region
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: "mock.size"(%arg0) {{.*}} loc(fused["divide", "abs"])
// CHECK-NEXT: "mock.halve"{{.*}} loc(fused["divide", "abs"])
func.func @looks_out_of_a_region(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32 loc("two")
  %n = arith.negf %x : f32 loc("negate")
  %v = scf.execute_region -> f32 {
    %d = arith.divf %n, %two : f32 loc("divide")
    %y = math.absf %d : f32 loc("abs")
    scf.yield %y : f32
  }
  return %v : f32
}

// Neither cosine is in scope where the sine is.
// CHECK-LABEL: @never_reads_a_value_out_of_scope
// CHECK-NOT: mock.sin_from_cos
// CHECK: return
func.func @never_reads_a_value_out_of_scope(%x: f32, %flag: i1) -> (f32, f32) {
  %v = scf.if %flag -> f32 {
    %s = math.sin %x : f32
    scf.yield %s : f32
  } else {
    %c = math.cos %x : f32
    scf.yield %c : f32
  }
  %late = math.cos %x : f32
  return %v, %late : f32, f32
}

// A module's body is a graph, where a use may come before its definition.
// CHECK-LABEL: module @graph
// CHECK-DAG: %[[Y:.*]] = math.fma %[[X:.*]], %[[X]], %[[X]]
// CHECK-DAG: "mock.send"(%[[Y]])
module @graph {
  "mock.send"(%s) {ring_id = 0} : (f32) -> ()
  %s = arith.addf %p, %x : f32
  %p = arith.mulf %x, %x : f32
  %x = "mock.input"() : () -> f32
}
