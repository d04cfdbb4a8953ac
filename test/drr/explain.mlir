// Each obstacle has its own words, and each site gets exactly one remark.
// RUN: fuse-opt %s --drr-apply="rules=%S/Inputs/explain.drr explain" --verify-diagnostics

func.func @fires(%x: f32, %y: f32, %z: f32) -> f32 {
  %0 = arith.mulf %x, %y : f32
  %1 = arith.addf %z, %0 : f32
  return %1 : f32
}

func.func @outside_user(%x: f32, %y: f32) -> (f32, f32) {
  %0 = arith.mulf %x, %y : f32
  // expected-remark-re @below {{Fma found 2 of 2 ops, but `product` is also used by func.return on line {{[0-9]+}}}}
  %1 = arith.addf %x, %0 : f32
  return %0, %1 : f32, f32
}

func.func @input_is_erased(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  // expected-remark @below {{the input `z` comes from arith.mulf on line}}
  %1 = arith.addf %0, %0 : f32
  return %1 : f32
}

func.func @unmentioned(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x fastmath<nnan> : f32
  // expected-remark @below {{`product = arith.mulf` has fastmath = #arith.fastmath<nnan>, which the rule does not mention}}
  %1 = arith.addf %0, %x : f32
  return %1 : f32
}

// Only the part of the conjunction that fails is named.
func.func @constraint(%x: f16) -> f16 {
  %0 = arith.mulf %x, %x : f16
  // expected-remark @below {{`where element_type(x) != f16` is false with x: f16}}
  %1 = arith.addf %0, %x : f16
  return %1 : f16
}

func.func @other_producer(%x: f32) -> f32 {
  %0 = math.absf %x : f32
  %1 = math.exp %0 : f32
  // expected-remark @below {{ExpOfLog found 2 of 3 ops, but `log` comes from math.absf on line}}
  %2 = arith.negf %1 : f32
  return %2 : f32
}

func.func @no_user(%x: f32) -> f32 {
  %0 = math.log %x : f32
  // expected-remark @below {{ExpOfLog found 2 of 3 ops, but no arith.negf reads `exp`; it goes to func.return}}
  %1 = math.exp %0 : f32
  return %1 : f32
}

func.func @other_block(%x: f32) -> f32 {
  %0 = math.log %x : f32
  %1 = scf.execute_region -> f32 {
    %2 = math.exp %0 : f32
    // expected-remark @below {{`log = math.log` is in another block}}
    %3 = arith.negf %2 : f32
    scf.yield %3 : f32
  }
  return %1 : f32
}

// One op of three is not near.
func.func @far(%x: f32) -> f32 {
  %0 = math.exp %x : f32
  return %0 : f32
}

func.func @constant(%x: i32) -> i32 {
  %c = arith.constant 3 : i32
  // expected-remark @below {{Double found 1 of 1 op, but an operand of `out = arith.muli` is 3, expected 2}}
  %0 = arith.muli %x, %c : i32
  return %0 : i32
}

func.func @shape(%x: tensor<4x8xf32>, %w: tensor<8x8xf32>, %bias: tensor<8x1xf32>) -> tensor<4x8xf32> {
  %0 = pd.matmul %x, %w : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %1 = pd.slice %bias starts <0, 0> steps [1, 1] : (tensor<8x1xf32>) -> tensor<4x1xf32>
  // expected-remark @below {{Linear found 2 of 2 ops, but `bias` is [4, 1], expected [N] with N = 8}}
  %2 = pd.add %1, %0 : (tensor<4x1xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return %2 : tensor<4x8xf32>
}

func.func @new_op_is_invalid(%x: tensor<4x4xi32>, %bias: tensor<4xi32>) -> tensor<4x4xi32> {
  %0 = pd.matmul %x, %x : (tensor<4x4xi32>, tensor<4x4xi32>) -> tensor<4x4xi32>
  // expected-remark @below {{the new `out = pd.fused_gemm_epilogue` would be invalid: 'pd.fused_gemm_epilogue' op operand #0 must be}}
  %1 = pd.add %0, %bias : (tensor<4x4xi32>, tensor<4xi32>) -> tensor<4x4xi32>
  return %1 : tensor<4x4xi32>
}

func.func @attribute(%x: i32, %y: i32) -> i32 {
  %0 = arith.cmpi sgt, %x, %y : i32
  // expected-remark @below {{`less = arith.cmpi` has predicate = 4, expected 2}}
  %1 = arith.select %0, %x, %y : i32
  return %1 : i32
}

func.func @other_value(%x: i32, %y: i32, %z: i32) -> i32 {
  // expected-remark @below {{reads another value in place of}}
  %0 = arith.cmpi slt, %x, %y : i32
  %1 = arith.select %0, %x, %z : i32
  return %1 : i32
}

func.func @cycle(%x: i32, %y: i32) -> i32 {
  %0 = arith.andi %x, %y : i32
  %1 = math.absi %0 : i32
  // expected-remark @below {{a new op would have to come both before and after another op}}
  %2 = arith.ori %x, %1 : i32
  return %2 : i32
}

func.func @approximate(%x: f32) -> f32 {
  // expected-remark @below {{SmallAngle found 1 of 1 op, but it is approximate, and that is not allowed}}
  %0 = math.sin %x : f32
  return %0 : f32
}
