// What one match may assume, and what it leaves to the next (guarantees 3 to 7).
// RUN: split-file %s %t
// DEFINE: %{run} = fuse-opt %t/in.mlir --load-dialect-plugin=%mock \
// DEFINE:   --pass-pipeline='builtin.module(func.func(drr-apply{rules=%t/rules.drr}))'
// RUN: %{run} -o %t/out.mlir
// RUN: FileCheck %t/in.mlir < %t/out.mlir
// RUN: %{run} --mlir-disable-threading | diff - %t/out.mlir

//--- rules.drr
rule Chain {
  source {
    inner = mock.first(x)
    y     = mock.second(inner, _)
  }
  result { y = mock.both(x) }
}
rule Double { source { y = mock.times(x, 2) } result { y = mock.double(x) } }
rule Sorted {
  source { y = mock.add(a: [A], b: [B], c: [C]) }
  where A < B, B < C
  result { y = mock.sorted(a, b, c) }
}
rule Forward { source { y = mock.view(x) } result { y = x } }
rule Axes {
  source {
    low  = mock.min(x) {axis = $axis}
    high = mock.max(x) {axis = $axis}
  }
  result { low, high = mock.min_max(x) {axis = $axis} }
}
rule ReduceScatter {
  source {
    sum = mock.all_reduce(x) {ring_id = $ring}
    y   = mock.scatter(sum) {ring_id = $ring}
  }
  result { y = mock.reduce_scatter(x) {ring_id = $ring} }
}

//--- in.mlir
// CHECK-LABEL: @an_unused_op_goes_with_the_value_it_reads
// CHECK-NEXT: mock.both
// CHECK-NEXT: return
func.func @an_unused_op_goes_with_the_value_it_reads(%x: f32) -> f32 {
  %a = "mock.first"(%x) : (f32) -> f32
  %u = arith.negf %a : f32
  %b = "mock.second"(%a, %x) : (f32, f32) -> f32
  return %b : f32
}

// CHECK-LABEL: @an_unnamed_input_is_not_an_erased_value
// CHECK-NEXT: mock.first
// CHECK-NEXT: mock.second
func.func @an_unnamed_input_is_not_an_erased_value(%x: f32) -> f32 {
  %a = "mock.first"(%x) : (f32) -> f32
  %b = "mock.second"(%a, %a) : (f32, f32) -> f32
  return %b : f32
}

// The swapped operands are of an op that is not commutative.
// CHECK-LABEL: @a_constant_stays_for_its_other_users
// CHECK-NEXT: %[[TWO:.*]] = arith.constant
// CHECK-NEXT: %[[A:.*]] = "mock.double"(%arg0)
// CHECK-NEXT: "mock.times"(%[[TWO]], %[[A]])
func.func @a_constant_stays_for_its_other_users(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %a = "mock.times"(%x, %two) : (f32, f32) -> f32
  %b = "mock.times"(%two, %a) : (f32, f32) -> f32
  return %b : f32
}

// CHECK-LABEL: @backtracks_from_a_condition
// CHECK-NEXT: "mock.sorted"(%arg2, %arg0, %arg1)
func.func @backtracks_from_a_condition(%b: tensor<2xf32>, %c: tensor<3xf32>, %a: tensor<1xf32>) -> f32 {
  %y = "mock.add"(%b, %c, %a) : (tensor<2xf32>, tensor<3xf32>, tensor<1xf32>) -> f32
  return %y : f32
}

// CHECK-LABEL: @encodings_and_layouts_are_part_of_the_type
// CHECK-NEXT: "mock.view"(%arg0)
// CHECK-NEXT: "mock.view"(%arg1)
func.func @encodings_and_layouts_are_part_of_the_type(%t: tensor<2xf32>, %m: memref<2xf32>)
    -> (tensor<2xf32, "packed">, memref<2xf32, strided<[2]>>) {
  %a = "mock.view"(%t) : (tensor<2xf32>) -> tensor<2xf32, "packed">
  %b = "mock.view"(%m) : (memref<2xf32>) -> memref<2xf32, strided<[2]>>
  return %a, %b : tensor<2xf32, "packed">, memref<2xf32, strided<[2]>>
}

// CHECK-LABEL: @no_earlier_than_the_first_matched_op
// CHECK-NEXT: mock.before
// CHECK-NEXT: mock.both
func.func @no_earlier_than_the_first_matched_op(%x: f32) -> (f32, f32) {
  %u = "mock.before"(%x) : (f32) -> f32
  %a = "mock.first"(%x) : (f32) -> f32
  %b = "mock.second"(%a, %x) : (f32, f32) -> f32
  return %u, %b : f32, f32
}

// Each root first meets a partner with the other axis.
// CHECK-LABEL: @a_variable_is_bound_anew_for_each_attempt
// CHECK-NEXT: %[[A:.*]]:2 = "mock.min_max"(%arg0) {axis = 0
// CHECK-NEXT: %[[B:.*]]:2 = "mock.min_max"(%arg0) {axis = 1
// CHECK-NEXT: return %[[A]]#0, %[[B]]#0, %[[B]]#1, %[[A]]#1
func.func @a_variable_is_bound_anew_for_each_attempt(%x: f32) -> (f32, f32, f32, f32) {
  %a = "mock.min"(%x) {axis = 0} : (f32) -> f32
  %b = "mock.min"(%x) {axis = 1} : (f32) -> f32
  %c = "mock.max"(%x) {axis = 1} : (f32) -> f32
  %d = "mock.max"(%x) {axis = 0} : (f32) -> f32
  return %a, %b, %c, %d : f32, f32, f32, f32
}

// CHECK-LABEL: @collectives_keep_their_order
// CHECK-NEXT: mock.reduce_scatter
// CHECK-NEXT: mock.pure
// CHECK-NEXT: mock.all_reduce
// CHECK-NEXT: scf.if
// CHECK: mock.scatter
func.func @collectives_keep_their_order(%x: f32, %flag: i1) -> f32 {
  %a = "mock.all_reduce"(%x) {ring_id = 0} : (f32) -> f32
  %b = "mock.scatter"(%a) {ring_id = 0} : (f32) -> f32
  %p = "mock.pure"(%b) : (f32) -> f32
  %c = "mock.all_reduce"(%p) {ring_id = 0} : (f32) -> f32
  scf.if %flag {
    "mock.barrier"() {ring_id = 0} : () -> ()
  }
  %d = "mock.scatter"(%c) {ring_id = 0} : (f32) -> f32
  return %d : f32
}
