// RUN: fuse-opt --fuse --fuse-select-kernels %s --split-input-file --verify-diagnostics

func.func @training(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{needs an id from 0 to 2^32 - 1 to draw its mask in training mode}}
  %0 = pd.dropout %x {mode = "upscale_in_train"} : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @id_out_of_range(%g: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'pd.dropout_grad' op needs an id from 0 to 2^32 - 1}}
  %0 = pd.dropout_grad %g {id = 4294967296} : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

!x = tensor<5x8xf32>
func.func @block_in_training(%x: !x, %w: tensor<8x24xf32>, %o: tensor<8x8xf32>) -> !x {
  // expected-error @below {{'pd.fused_attention' op has a dropout in training mode}}
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, attn_dropout_rate = 0.1}
      : (!x, tensor<8x24xf32>, tensor<8x8xf32>) -> !x
  return %0 : !x
}

// -----

// No block absorbs it, whose one `is_test` would then speak for both dropouts.
!x = tensor<5x8xf32>
func.func @training_after_a_block(%x: !x, %w: tensor<8x24xf32>, %o: tensor<8x8xf32>) -> !x {
  %0 = pd.fused_attention %x qkv %w out %o {num_heads = 2, scale = 0.5, attn_dropout_rate = 0.1, is_test = true}
      : (!x, tensor<8x24xf32>, tensor<8x8xf32>) -> !x
  // expected-error @below {{'pd.dropout' op needs an id}}
  %1 = pd.dropout %0 {p = 0.1} : !x
  %2 = pd.add %1, %x : (!x, !x) -> !x
  return %2 : !x
}

// -----

func.func @unnamed_size(%x: tensor<5x8xf32>, %w: tensor<8x3x8xf32>) -> tensor<?x8xf32> {
  // expected-error @below {{cannot be compiled unless its dynamic sizes are named in #pd.dims}}
  %0 = pd.flash_multihead_matmul %x qkv %w {head_number = 2, scale = 0.5}
      : (tensor<5x8xf32>, tensor<8x3x8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}
