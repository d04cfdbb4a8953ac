// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @dropout_rate(%x: tensor<2x5x6xf32>) {
  // expected-error @below {{has dropout rate 1.500000e+00, expected 0 to 1}}
  %0 = pd.dropout %x {p = 1.5}
      : tensor<2x5x6xf32>
  return
}

// -----

func.func @dropout_mode(%x: tensor<2x5x6xf32>) {
  // expected-error @below {{has dropout mode 'downscale_in_infer'}}
  %0 = pd.dropout %x {mode = "downscale_in_infer"}
      : tensor<2x5x6xf32>
  return
}

// -----

func.func @element_types(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf16>, %o: tensor<8x6xf32>) {
  // expected-error @below {{mixes element types 'f32' and 'f16'}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf16>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @no_sequence(%x: tensor<6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{x is [6], expected [..., sequence, width]}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @qkv_rows(%x: tensor<2x5x6xf32>, %w: tensor<8x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{qkv_weight is [8, 24], expected [6, 24]}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<8x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @qkv_bias(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %b: tensor<1xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{qkv_bias is [1], expected [24]}}
  %0 = pd.fused_attention %x qkv %w plus %b out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<1xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @uneven_heads(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{cannot split 24 columns into Q, K and V of 3 heads}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 3, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @no_heads(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{cannot split 24 columns into Q, K and V of 0 heads}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 0, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @output_rows(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<6x6xf32>) {
  // expected-error @below {{out_linear_weight is [6, 6], expected [8, 6]}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<6x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @output_bias(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>, %b: tensor<24xf32>) {
  // expected-error @below {{out_linear_bias is [24], expected [6]}}
  %0 = pd.fused_attention %x qkv %w out %o plus %b {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>, tensor<24xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @mask(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>, %m: tensor<2x5x4xf32>) {
  // expected-error @below {{mask is [2, 5, 4], which does not broadcast to the scores, [2, 2, 5, 5]}}
  %0 = pd.fused_attention %x qkv %w out %o mask %m {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>, tensor<2x5x4xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @residual_width(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x1xf32>) {
  // expected-error @below {{cannot add a residual of width 6 to an output of width 1}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, add_residual = true}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x1xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @post_norm_alone(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{needs add_residual and no pre_layer_norm for post_layer_norm}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, post_layer_norm = true}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @scale_without_norm(%x: tensor<2x5x6xf32>, %n: tensor<6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{cannot have ln_scale without pre_layer_norm}}
  %0 = pd.fused_attention %x ln_scale %n qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @norm_width(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>, %b: tensor<24xf32>) {
  // expected-error @below {{ln_bias_2 is [24], expected [6]}}
  %0 = pd.fused_attention %x qkv %w out %o ln_bias_2 %b {num_heads = 2, scale = 0.5, add_residual = true, post_layer_norm = true}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>, tensor<24xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @attention_dropout_rate(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{has dropout rate -1.000000e+00}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, attn_dropout_rate = -1.0}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @output_dropout_mode(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{has dropout mode 'none'}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, dropout_implementation = "none"}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x6xf32>
  return
}

// -----

func.func @result(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{but its operands give 'tensor<2x5x6xf32>'}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<8x6xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @past_without_batch(%x: tensor<5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{x is [5, 6], expected [batch, sequence, width]}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @cache_layout(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{has cache_layout 'SBHD'}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5, cache_layout = "SBHD"}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @past_rank(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x3x8xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{past is [2, 3, 8], expected a cache of rank 4 or 5}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x3x8xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @past_heads(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x4x3x2xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{past is [2, 4, 3, 2], expected [2, 2, 3, 4]}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x4x3x2xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @past_lengths(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x7x4xf32>) {
  // expected-error @below {{past_value is [2, 2, 7, 4], expected [2, 2, 3, 4]}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x7x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @past_not_stacked(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>) {
  // expected-error @below {{past is [2, 2, 3, 4], expected [2, 2, 2, 3, 4]}}
  %0:2 = pd.attention_with_past %x qkv %w past %k {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @mask_without_the_past(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>, %m: tensor<5x5xf32>) {
  // expected-error @below {{mask is [5, 5], which does not broadcast to the scores, [2, 2, 5, 8]}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v mask %m {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>, tensor<5x5xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @present_length(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{but its operands give 'tensor<2x2x8x4xf32>'}}
  %0:3 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>, tensor<2x2x5x4xf32>)
  return
}

// -----

func.func @present_value_missing(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{are incompatible with return type(s)}}
  %0:2 = pd.attention_with_past %x qkv %w past %k, %v {num_heads = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<2x2x3x4xf32>, tensor<2x2x3x4xf32>) -> (tensor<2x5x8xf32>, tensor<2x2x8x4xf32>)
  return
}

// -----

func.func @packed_and_apart(%x: tensor<2x5x6xf32>, %w: tensor<6x3x8xf32>, %q: tensor<6x8xf32>) {
  // expected-error @below {{cannot have weight_query with qkv_weight}}
  %0 = pd.flash_multihead_matmul %x qkv %w query %q {head_number = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x3x8xf32>, tensor<6x8xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @weight_missing(%x: tensor<2x5x6xf32>, %q: tensor<6x8xf32>, %k: tensor<6x8xf32>) {
  // expected-error @below {{needs weight_value without qkv_weight}}
  %0 = pd.flash_multihead_matmul %x query %q key %k {head_number = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x8xf32>, tensor<6x8xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @packed_shape(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>) {
  // expected-error @below {{qkv_weight is [6, 24], expected [6, 3, 24]}}
  %0 = pd.flash_multihead_matmul %x qkv %w {head_number = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x24xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @weights_differ(%x: tensor<2x5x6xf32>, %q: tensor<6x8xf32>, %k: tensor<6x4xf32>) {
  // expected-error @below {{weight_key is [6, 4], expected [6, 8]}}
  %0 = pd.flash_multihead_matmul %x query %q key %k value %q {head_number = 2, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x8xf32>, tensor<6x4xf32>, tensor<6x8xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @head_number(%x: tensor<2x5x6xf32>, %w: tensor<6x3x8xf32>) {
  // expected-error @below {{cannot split 8 columns into 3 heads}}
  %0 = pd.flash_multihead_matmul %x qkv %w {head_number = 3, scale = 0.5}
      : (tensor<2x5x6xf32>, tensor<6x3x8xf32>) -> tensor<2x5x8xf32>
  return
}

// -----

func.func @merged_with_key(%x: tensor<1x3x5x6xf32>, %y: tensor<1x3x7x9xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{cannot have key with merge_qkv}}
  %0 = pd.fused_gate_attention %x, %y qkv %w out %o
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<1x3x7x9xf32>, tensor<3x2x4x6xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @key_missing(%x: tensor<1x3x5x6xf32>, %q: tensor<6x2x4xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{needs key without merge_qkv}}
  %0 = pd.fused_gate_attention %x query %q key %q value %q out %o
      {merge_qkv = false, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<6x2x4xf32>, tensor<6x2x4xf32>, tensor<6x2x4xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @merged_shape(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x8xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{qkv_weight is [3, 2, 4, 8], expected [3, 2, 4, 6]}}
  %0 = pd.fused_gate_attention %x qkv %w out %o
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x8xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @key_rows(%x: tensor<1x3x5x6xf32>, %y: tensor<1x2x7x9xf32>, %q: tensor<6x2x4xf32>, %k: tensor<9x2x4xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{key is [1, 2, 7, 9], expected [1, 3, 7, 9]}}
  %0 = pd.fused_gate_attention %x, %y query %q key %k value %k out %o
      {merge_qkv = false, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<1x2x7x9xf32>, tensor<6x2x4xf32>, tensor<9x2x4xf32>, tensor<9x2x4xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @key_heads(%x: tensor<1x3x5x6xf32>, %y: tensor<1x3x7x9xf32>, %q: tensor<6x2x4xf32>, %k: tensor<9x4x2xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{key_weight is [9, 4, 2], expected [9, 2, 4]}}
  %0 = pd.fused_gate_attention %x, %y query %q key %k value %k out %o
      {merge_qkv = false, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<1x3x7x9xf32>, tensor<6x2x4xf32>, tensor<9x4x2xf32>, tensor<9x4x2xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @gate_missing(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{needs gate_weight with has_gating}}
  %0 = pd.fused_gate_attention %x qkv %w out %o
      {merge_qkv = true, has_gating = true, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @gate_unwanted(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %b: tensor<2x4xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{cannot have gate_bias without has_gating}}
  %0 = pd.fused_gate_attention %x qkv %w gate_bias %b out %o
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<2x4xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @gate_bias(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %q: tensor<6x2x4xf32>, %b: tensor<8xf32>, %o: tensor<2x4x6xf32>) {
  // expected-error @below {{gate_bias is [8], expected [2, 4]}}
  %0 = pd.fused_gate_attention %x qkv %w gate %q gate_bias %b out %o
      {merge_qkv = true, has_gating = true, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<6x2x4xf32>, tensor<8xf32>, tensor<2x4x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @output_heads(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<8x6xf32>) {
  // expected-error @below {{out_linear_weight is [8, 6], expected [2, 4, 6]}}
  %0 = pd.fused_gate_attention %x qkv %w out %o
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<8x6xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @mask_of_queries(%x: tensor<1x3x5x6xf32>, %y: tensor<1x3x7x9xf32>, %q: tensor<6x2x4xf32>, %k: tensor<9x2x4xf32>, %o: tensor<2x4x6xf32>, %m: tensor<1x3x1x1x5xf32>) {
  // expected-error @below {{mask is [1, 3, 1, 1, 5], which does not broadcast to the scores, [1, 3, 2, 5, 7]}}
  %0 = pd.fused_gate_attention %x, %y query %q key %k value %k out %o mask %m
      {merge_qkv = false, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<1x3x7x9xf32>, tensor<6x2x4xf32>, tensor<9x2x4xf32>, tensor<9x2x4xf32>, tensor<2x4x6xf32>, tensor<1x3x1x1x5xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @pair_bias_alone(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<2x4x6xf32>, %p: tensor<1x1x2x5x5xf32>) {
  // expected-error @below {{needs a tensor as src_mask with nonbatched_bias}}
  %0 = pd.fused_gate_attention %x qkv %w out %o pair_bias %p
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<2x4x6xf32>, tensor<1x1x2x5x5xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @pair_bias_by_row(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<2x4x6xf32>, %p: tensor<1x3x2x5x5xf32>, %m: tensor<1x3x1x1x5xf32>) {
  // expected-error @below {{nonbatched_bias is [1, 3, 2, 5, 5], which does not broadcast to [1, 1, 2, 5, 5]}}
  %0 = pd.fused_gate_attention %x qkv %w out %o pair_bias %p mask %m
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<2x4x6xf32>, tensor<1x3x2x5x5xf32>, tensor<1x3x1x1x5xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @width_of_the_query(%x: tensor<1x3x5x6xf32>, %w: tensor<3x2x4x6xf32>, %o: tensor<2x4x7xf32>) {
  // expected-error @below {{but its operands give 'tensor<1x3x5x7xf32>'}}
  %0 = pd.fused_gate_attention %x qkv %w out %o
      {merge_qkv = true, has_gating = false, scale = 0.5}
      : (tensor<1x3x5x6xf32>, tensor<3x2x4x6xf32>, tensor<2x4x7xf32>) -> tensor<1x3x5x6xf32>
  return
}

// -----

func.func @required_operand_missing(%x: tensor<2x5x6xf32>, %w: tensor<6x24xf32>) {
  // expected-error @below {{needs exactly one operand in segment 5}}
  %0 = "pd.fused_attention"(%x, %w, %w)
      <{num_heads = 2, scale = 0.5, operandSegmentSizes = array<i32: 1, 0, 0, 1, 1, 0, 0, 0, 0, 0>}>
      : (tensor<2x5x6xf32>, tensor<6x24xf32>, tensor<6x24xf32>) -> tensor<2x5x6xf32>
  return
}
