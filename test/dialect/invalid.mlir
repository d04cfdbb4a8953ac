// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @dynamic_parameter() {
  // expected-error @below {{must be statically shaped}}
  %0 = pd.parameter "w" : tensor<?xf32>
  return
}

// -----

func.func @unsupported_element_type() {
  // expected-error @below {{but got 'tensor<4xi7>'}}
  %0 = pd.parameter "w" : tensor<4xi7>
  return
}

// -----

func.func @full_fraction() {
  // expected-error @below {{has a value that 'i32' cannot hold}}
  %0 = pd.full 0.5 : tensor<i32>
  return
}

// -----

func.func @full_too_large() {
  // expected-error @below {{has a value that 'ui8' cannot hold}}
  %0 = pd.full 256 : tensor<ui8>
  return
}

// -----

func.func @constant_resource() {
  // expected-error @below {{needs dense elements; a weight is a 'pd.parameter'}}
  %0 = pd.constant dense_resource<blob> : tensor<2xf32>
  return
}

// -----

func.func @sizes_count() {
  // expected-error @below {{has 2 sizes for 3 elements}}
  %0 = pd.sizes <a, b> : tensor<3xi64>
  return
}

// -----

func.func @arange_rank() {
  // expected-error @below {{must be 1D tensor}}
  %0 = pd.arange : tensor<2x2xi64>
  return
}

// -----

func.func @cos_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.cos %arg0 : tensor<8xi32>
  return
}

// -----

func.func @erf_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.erf %arg0 : tensor<8xi32>
  return
}

// -----

func.func @exp_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.exp %arg0 : tensor<8xi32>
  return
}

// -----

func.func @gelu_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.gelu %arg0 : tensor<8xi32>
  return
}

// -----

func.func @log_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.log %arg0 : tensor<8xi32>
  return
}

// -----

func.func @relu_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.relu %arg0 : tensor<8xi32>
  return
}

// -----

func.func @sigmoid_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.sigmoid %arg0 : tensor<8xi32>
  return
}

// -----

func.func @sin_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.sin %arg0 : tensor<8xi32>
  return
}

// -----

func.func @sqrt_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.sqrt %arg0 : tensor<8xi32>
  return
}

// -----

func.func @tanh_of_integers(%arg0: tensor<8xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of 16-bit float}}
  %0 = pd.tanh %arg0 : tensor<8xi32>
  return
}

// -----

func.func @abs_of_bools(%arg0: tensor<8xi1>) {
  // expected-error @below {{but got 'tensor<8xi1>'}}
  %0 = pd.abs %arg0 : tensor<8xi1>
  return
}

// -----

func.func @not_of_floats(%arg0: tensor<8xf32>) {
  // expected-error @below {{must be ranked tensor of 1-bit signless integer}}
  %0 = pd.logical_not %arg0 : tensor<8xf32>
  return
}

// -----

func.func @isnan_shape(%arg0: tensor<8xf32>) {
  // expected-error @below {{but its operands give 'tensor<8xi1>'}}
  %0 = pd.isnan %arg0 : (tensor<8xf32>) -> tensor<4xi1>
  return
}

// -----

func.func @cast_shape(%arg0: tensor<8xf32>) {
  // expected-error @below {{the result is [4], expected [8]}}
  %0 = pd.cast %arg0 : (tensor<8xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @add_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.add %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @subtract_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.subtract %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @multiply_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.multiply %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @divide_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.divide %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @maximum_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.maximum %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @minimum_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.minimum %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @elementwise_pow_broadcast(%arg0: tensor<4x8xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] with [4]}}
  %0 = pd.elementwise_pow %arg0, %arg1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @different_symbols(%arg0: tensor<?xf32, #pd.dims<a>>, %arg1: tensor<?xf32, #pd.dims<b>>) {
  // expected-error @below {{cannot broadcast [a] with [b]}}
  %0 = pd.add %arg0, %arg1 : (tensor<?xf32, #pd.dims<a>>, tensor<?xf32, #pd.dims<b>>) -> tensor<?xf32, #pd.dims<a>>
  return
}

// -----

func.func @wrong_symbol_in_result(%arg0: tensor<?xf32, #pd.dims<a>>, %arg1: tensor<?xf32, #pd.dims<a>>) {
  // expected-error @below {{but its operands give 'tensor<?xf32, #pd.dims<a>>'}}
  %0 = pd.add %arg0, %arg1 : (tensor<?xf32, #pd.dims<a>>, tensor<?xf32, #pd.dims<a>>) -> tensor<?xf32, #pd.dims<b>>
  return
}

// -----

func.func @add_element_types(%arg0: tensor<8xf32>, %arg1: tensor<8xf16>) {
  // expected-error @below {{mixes element types 'f32' and 'f16'}}
  %0 = pd.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf16>) -> tensor<8xf32>
  return
}

// -----

func.func @equal_element_types(%arg0: tensor<8xf32>, %arg1: tensor<8xi32>) {
  // expected-error @below {{mixes element types 'f32' and 'i32'}}
  %0 = pd.equal %arg0, %arg1 : (tensor<8xf32>, tensor<8xi32>) -> tensor<8xi1>
  return
}

// -----

func.func @less_than_element_types(%arg0: tensor<8xf32>, %arg1: tensor<8xi32>) {
  // expected-error @below {{mixes element types 'f32' and 'i32'}}
  %0 = pd.less_than %arg0, %arg1 : (tensor<8xf32>, tensor<8xi32>) -> tensor<8xi1>
  return
}

// -----

func.func @less_equal_element_types(%arg0: tensor<8xf32>, %arg1: tensor<8xi32>) {
  // expected-error @below {{mixes element types 'f32' and 'i32'}}
  %0 = pd.less_equal %arg0, %arg1 : (tensor<8xf32>, tensor<8xi32>) -> tensor<8xi1>
  return
}

// -----

func.func @logical_and_broadcast(%arg0: tensor<8xi1>, %arg1: tensor<3xi1>) {
  // expected-error @below {{cannot broadcast [8] with [3]}}
  %0 = pd.logical_and %arg0, %arg1 : (tensor<8xi1>, tensor<3xi1>) -> tensor<8xi1>
  return
}

// -----

func.func @logical_or_broadcast(%arg0: tensor<8xi1>, %arg1: tensor<3xi1>) {
  // expected-error @below {{cannot broadcast [8] with [3]}}
  %0 = pd.logical_or %arg0, %arg1 : (tensor<8xi1>, tensor<3xi1>) -> tensor<8xi1>
  return
}

// -----

func.func @where_element_types(%arg0: tensor<8xi1>, %arg1: tensor<8xf32>, %arg2: tensor<8xi32>) {
  // expected-error @below {{mixes element types 'f32' and 'i32'}}
  %0 = pd.where %arg0, %arg1, %arg2 : (tensor<8xi1>, tensor<8xf32>, tensor<8xi32>) -> tensor<8xf32>
  return
}

// -----

func.func @reshape_count(%arg0: tensor<?x8xf32, #pd.dims<seq, 8>>) {
  // expected-error @below {{turns 8 * seq elements into 4 * seq}}
  %0 = pd.reshape %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x4xf32, #pd.dims<seq, 4>>
  return
}

// -----

func.func @expand_shrinks(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{cannot broadcast [4, 8] to [1, 8]}}
  %0 = pd.expand %arg0 : (tensor<4x8xf32>) -> tensor<1x8xf32>
  return
}

// -----

func.func @slice_rank(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{needs a start, a step and a result size for each of 2 dimensions}}
  %0 = pd.slice %arg0 starts <0> steps [1] : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @slice_step(%arg0: tensor<8xf32>) {
  // expected-error @below {{has a step of zero}}
  %0 = pd.slice %arg0 starts <0> steps [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @slice_outside(%arg0: tensor<?xf32, #pd.dims<a>>) {
  // expected-error @below {{reads outside [a]}}
  %0 = pd.slice %arg0 starts <1> steps [1] : (tensor<?xf32, #pd.dims<a>>) -> tensor<?xf32, #pd.dims<a>>
  return
}

// -----

func.func @transpose_perm(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{perm [1, 1] is not a permutation of 2 dimensions}}
  %0 = pd.transpose %arg0 perm [1, 1] : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @concat_shapes(%arg0: tensor<4x8xf32>, %arg1: tensor<4x2xf32>) {
  // expected-error @below {{an operand is [4, 2], expected [?, 8]}}
  %0 = pd.concat %arg0, %arg1 axis 0 : (tensor<4x8xf32>, tensor<4x2xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @concat_axis(%arg0: tensor<8xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = pd.concat %arg0 axis 1 : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @gather_axis(%arg0: tensor<4x8xf32>, %arg1: tensor<8xi32>) {
  // expected-error @below {{axis -3 is out of range for rank 2}}
  %0 = pd.gather %arg0, %arg1 axis -3 : (tensor<4x8xf32>, tensor<8xi32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @take_other_axis(%arg0: tensor<4x8xf32>, %arg1: tensor<4x2xi64>) {
  // expected-error @below {{indices is [4, 2], expected [?, 8]}}
  %0 = pd.take_along_axis %arg0, %arg1 axis 0 : (tensor<4x8xf32>, tensor<4x2xi64>) -> tensor<4x2xf32>
  return
}

// -----

func.func @put_values(%arg0: tensor<4x8xf32>, %arg1: tensor<4x2xi64>) {
  // expected-error @below {{values is [4, 8], expected [4, 2]}}
  %0 = pd.put_along_axis %arg0, %arg1, %arg0 axis 1 : (tensor<4x8xf32>, tensor<4x2xi64>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @put_reduce(%arg0: tensor<4x8xf32>, %arg1: tensor<4x2xi64>) {
  // expected-error @below {{has unknown reduce 'mean'}}
  %0 = pd.put_along_axis %arg0, %arg1, %arg0 axis 1 {reduce = "mean"} : (tensor<4x8xf32>, tensor<4x2xi64>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @gather_nd_depth(%arg0: tensor<4x8xf32>, %arg1: tensor<5x3xi64>) {
  // expected-error @below {{index is [5, 3], but its last size must be static and from 1 to 2}}
  %0 = pd.gather_nd %arg0, %arg1 : (tensor<4x8xf32>, tensor<5x3xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @sum_twice(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{reduces axis -1 twice}}
  %0 = pd.sum %arg0 axis [1, -1] : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @mean_without_axes(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{needs at least one axis}}
  %0 = pd.mean %arg0 axis [] : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @max_keepdim(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{but its operands give 'tensor<4xf32>'}}
  %0 = pd.max %arg0 axis [1] : (tensor<4x8xf32>) -> tensor<4x1xf32>
  return
}

// -----

func.func @matmul_depth(%arg0: tensor<4x8xf32>, %arg1: tensor<4x8xf32>) {
  // expected-error @below {{contracts size 8 of x with size 4 of y}}
  %0 = pd.matmul %arg0, %arg1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @matmul_vector(%arg0: tensor<4x8xf32>, %arg1: tensor<8xf32>) {
  // expected-error @below {{needs operands of rank 2 or more, not [4, 8] and [8]}}
  %0 = pd.matmul %arg0, %arg1 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @matmul_batches(%arg0: tensor<2x4x4xf32>, %arg1: tensor<3x4x4xf32>) {
  // expected-error @below {{cannot broadcast batch sizes [2] with [3]}}
  %0 = pd.matmul %arg0, %arg1 : (tensor<2x4x4xf32>, tensor<3x4x4xf32>) -> tensor<2x4x4xf32>
  return
}

// -----

func.func @matmul_alpha(%arg0: tensor<4x4xi32>, %arg1: tensor<4x4xi32>) {
  // expected-error @below {{takes alpha only on floats}}
  %0 = pd.matmul %arg0, %arg1 {alpha = 2.0} : (tensor<4x4xi32>, tensor<4x4xi32>) -> tensor<4x4xi32>
  return
}

// -----

func.func @softmax_axis(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = pd.softmax %arg0 axis 2 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @layer_norm_scale(%arg0: tensor<4x8xf32>, %arg1: tensor<8xf32>) {
  // expected-error @below {{scale is [8], expected [32]}}
  %0 = pd.layer_norm %arg0 scale %arg1 {epsilon = 1.0e-5, begin_norm_axis = 0} : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @skip_layernorm_shapes(%arg0: tensor<4x8xf32>, %arg1: tensor<8xf32>) {
  // expected-error @below {{y is [8], expected [4, 8]}}
  %0:2 = pd.skip_layernorm %arg0, %arg1 {epsilon = 1.0e-5, begin_norm_axis = 0} : (tensor<4x8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>)
  return
}

// -----

func.func @add_grad_shape(%arg0: tensor<4x8xf32>, %arg1: tensor<8xf32>, %arg2: tensor<8xf32>) {
  // expected-error @below {{out_grad is [8], expected [4, 8]}}
  %0:2 = pd.add_grad %arg0, %arg1, %arg2 : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<8xf32>)
  return
}

// -----

func.func @matmul_grad_shape(%arg0: tensor<4x8xf32>, %arg1: tensor<8x2xf32>, %arg2: tensor<4x8xf32>) {
  // expected-error @below {{out_grad is [4, 8], expected [4, 2]}}
  %0:2 = pd.matmul_grad %arg0, %arg1, %arg2 : (tensor<4x8xf32>, tensor<8x2xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<8x2xf32>)
  return
}

// -----

func.func @gemm_bias(%arg0: tensor<4x8xf32>, %arg1: tensor<8x2xf32>, %arg2: tensor<1xf32>) {
  // expected-error @below {{bias is [1], expected [2]}}
  %0 = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 : (tensor<4x8xf32>, tensor<8x2xf32>, tensor<1xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @gemm_batched_weight(%arg0: tensor<4x8xf32>, %arg1: tensor<3x8x2xf32>, %arg2: tensor<2xf32>) {
  // expected-error @below {{y is [3, 8, 2], expected a matrix}}
  %0 = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 : (tensor<4x8xf32>, tensor<3x8x2xf32>, tensor<2xf32>) -> tensor<3x4x2xf32>
  return
}

// -----

func.func @gemm_activation(%arg0: tensor<4x8xf32>, %arg1: tensor<8x2xf32>, %arg2: tensor<2xf32>) {
  // expected-error @below {{has activation 'silu', expected 'none', 'relu', 'gelu' or 'gelu_tanh'}}
  %0 = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "silu"} : (tensor<4x8xf32>, tensor<8x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @gemm_grad_shape(%arg0: tensor<4x8xf32>, %arg1: tensor<8x2xf32>, %arg2: tensor<4x8xf32>) {
  // expected-error @below {{out_grad is [4, 8], expected [4, 2]}}
  %0:3 = pd.fused_gemm_epilogue_grad %arg0, %arg1, %arg2 : (tensor<4x8xf32>, tensor<8x2xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<8x2xf32>, tensor<2xf32>)
  return
}

// -----

func.func @attention_rank(%arg0: tensor<4x8xf32>, %arg1: tensor<4x8xf32>, %arg2: tensor<4x8xf32>) {
  // expected-error @below {{needs q, k and v of one rank}}
  %0 = pd.flash_attn %arg0, %arg1, %arg2 {scale = 1.0} : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @attention_heads(%arg0: tensor<1x5x2x8xf32>, %arg1: tensor<1x7x3x8xf32>, %arg2: tensor<1x7x2x8xf32>) {
  // expected-error @below {{has 2 heads, which is no multiple of the 3 of k}}
  %0 = pd.flash_attn %arg0, %arg1, %arg2 {scale = 1.0} : (tensor<1x5x2x8xf32>, tensor<1x7x3x8xf32>, tensor<1x7x2x8xf32>) -> tensor<1x5x2x8xf32>
  return
}

// -----

func.func @attention_values(%arg0: tensor<1x5x2x8xf32>, %arg1: tensor<1x7x2x8xf32>, %arg2: tensor<1x5x2x8xf32>) {
  // expected-error @below {{v is [1, 5, 2, 8], expected [1, 7, 2, 8]}}
  %0 = pd.flash_attn %arg0, %arg1, %arg2 {scale = 1.0} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x5x2x8xf32>) -> tensor<1x5x2x8xf32>
  return
}

// -----

func.func @attention_mask(%arg0: tensor<1x5x2x8xf32>, %arg1: tensor<1x7x2x8xf32>, %arg2: tensor<5xf32>) {
  // expected-error @below {{mask is [5], which does not broadcast to the scores, [1, 2, 5, 7]}}
  %0 = pd.flash_attn %arg0, %arg1, %arg1 mask %arg2 {scale = 1.0} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x7x2x8xf32>, tensor<5xf32>) -> tensor<1x5x2x8xf32>
  return
}

// -----

func.func @view_strides(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{needs one stride for each dimension of the result}}
  %0 = fuse.view %arg0 offset <0> strides <1> : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @call_fields(%arg0: tensor<4x8xf32>) {
  // expected-error @below {{needs one field for each operand}}
  %0 = fuse.call "layer_norm" ["x"] {} ins(%arg0) outs(%arg0) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @full_would_wrap() {
  // expected-error @below {{this integer is out of range for 'f32'}}
  %0 = pd.full 10000000000000000000 : tensor<f32>
  return
}

// -----

func.func @full_negative_unsigned() {
  // expected-error @below {{this integer is out of range for 'ui64'}}
  %0 = pd.full -1 : tensor<ui64>
  return
}

// -----

func.func @layer_norm_without_input(%x: tensor<8xf32>) {
  // expected-error @below {{needs one value for operand 0, not 0}}
  %0 = "pd.layer_norm"(%x) <{begin_norm_axis = 0, epsilon = 0.25,
      operandSegmentSizes = array<i32: 0, 1, 0>}> : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

!x = tensor<8xf32>
func.func @skip_layernorm_segments(%x: !x) {
  // expected-error @below {{needs one value for operand 0, not 2}}
  %0:2 = "pd.skip_layernorm"(%x, %x) <{begin_norm_axis = 0, epsilon = 0.25,
      operandSegmentSizes = array<i32: 2, 0, 0, 0>}> : (!x, !x) -> (!x, !x)
  return
}
