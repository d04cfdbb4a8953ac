// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @rotary_of_odd_width(%x: tensor<4x8xf32>, %table: tensor<4x8xf32>) {
  // expected-error @below {{has rotary_dim 7, expected an even number from 2 to 8}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 7, use_neox_rotary_style = false}
      : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @rotary_past_the_end(%x: tensor<4x8xf32>, %table: tensor<4x8xf32>) {
  // expected-error @below {{has rotary_dim 16}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 16, use_neox_rotary_style = false}
      : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @rotary_of_dynamic_width(%x: tensor<4x?xf32>, %table: tensor<4x8xf32>) {
  // expected-error @below {{expected a static last size}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 8, use_neox_rotary_style = false}
      : (tensor<4x?xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x?xf32>
  return
}

// -----

func.func @table_width(%x: tensor<4x8xf32>, %table: tensor<4x2xf32>) {
  // expected-error @below {{sin is [4, 2], expected 8 or 4 columns}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 8, use_neox_rotary_style = false}
      : (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @table_rows(%x: tensor<4x8xf32>, %table: tensor<3x8xf32>) {
  // expected-error @below {{after sizes that broadcast to [4]}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 8, use_neox_rotary_style = false}
      : (tensor<4x8xf32>, tensor<3x8xf32>, tensor<3x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @table_type(%x: tensor<4x8xf32>, %table: tensor<4x8xf16>) {
  // expected-error @below {{sin has elements of type 'f16'}}
  %0 = pd.fused_rotary_position_embedding %x, %table, %table {rotary_dim = 8, use_neox_rotary_style = false}
      : (tensor<4x8xf32>, tensor<4x8xf16>, tensor<4x8xf16>) -> tensor<4x8xf32>
  return
}

// -----

func.func @residual_shape(%x: tensor<4x8xf32>, %y: tensor<1x8xf32>, %bias: tensor<8xf32>) {
  // expected-error @below {{residual is [1, 8]}}
  %0:2 = pd.fused_rms_norm %x, %y x_bias %bias {epsilon = 0.25, begin_norm_axis = 1}
      : (tensor<4x8xf32>, tensor<1x8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>)
  return
}

// -----

func.func @bias_width(%x: tensor<4x8xf32>, %y: tensor<4x8xf32>, %bias: tensor<4xf32>) {
  // expected-error @below {{x_bias is [4]}}
  %0:2 = pd.fused_bias_residual_layernorm %x, %y x_bias %bias {epsilon = 0.25, begin_norm_axis = 1}
      : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>)
  return
}

// -----

func.func @scale_width(%x: tensor<4x8xf32>, %scale: tensor<4xf32>) {
  // expected-error @below {{scale is [4]}}
  %0 = pd.rms_norm %x scale %scale {epsilon = 0.25, begin_norm_axis = 1} : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}
