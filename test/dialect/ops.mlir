// Every op prints as it is written, and survives the generic form and bytecode.
// RUN: fuse-opt %s | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --mlir-print-op-generic | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --emit-bytecode | fuse-opt | FileCheck %s

// CHECK-LABEL: @sources
func.func @sources() {
  // CHECK-NEXT: = pd.parameter "layer.0/weight" : tensor<4x8xbf16>
  %0 = pd.parameter "layer.0/weight" : tensor<4x8xbf16>
  // CHECK-NEXT: = pd.full 0.25 : tensor<f32>
  %1 = pd.full 0.25 : tensor<f32>
  // CHECK-NEXT: = pd.full -inf : tensor<2xf16>
  %2 = pd.full -inf : tensor<2xf16>
  // CHECK-NEXT: = pd.full nan : tensor<f64>
  %3 = pd.full nan : tensor<f64>
  // CHECK-NEXT: = pd.full 1.0e-12 : tensor<f32>
  %4 = pd.full 1.0e-12 : tensor<f32>
  // CHECK-NEXT: = pd.full -0.0 : tensor<f32>
  %5 = pd.full -0.0 : tensor<f32>
  // CHECK-NEXT: = pd.full -9223372036854775808 : tensor<i64>
  %6 = pd.full -9223372036854775808 : tensor<i64>
  // CHECK-NEXT: = pd.full 255 : tensor<ui8>
  %7 = pd.full 255 : tensor<ui8>
  // CHECK-NEXT: = pd.full 1 : tensor<i1>
  %8 = pd.full 1 : tensor<i1>
  // CHECK-NEXT: = pd.full 18446744073709551615 : tensor<ui64>
  %largest = pd.full 18446744073709551615 : tensor<ui64>
  // CHECK-NEXT: = pd.constant dense<[3, 1, 2]> : tensor<3xi32>
  %9 = pd.constant dense<[3, 1, 2]> : tensor<3xi32>
  // CHECK-NEXT: = pd.sizes <batch, past + seq, 64> : tensor<3xi64>
  %10 = pd.sizes <batch, past + seq, 64> : tensor<3xi64>
  // CHECK-NEXT: = pd.arange : tensor<?xi64, #pd.dims<seq>>
  %11 = pd.arange : tensor<?xi64, #pd.dims<seq>>
  return
}

// CHECK-LABEL: @unary
func.func @unary(%arg0: tensor<?x8xf32, #pd.dims<seq, 8>>, %arg1: tensor<8xi1>) {
  // CHECK-NEXT: = pd.abs %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %0 = pd.abs %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.cos %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %1 = pd.cos %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.erf %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %2 = pd.erf %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.exp %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %3 = pd.exp %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.gelu %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %4 = pd.gelu %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.log %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %5 = pd.log %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.relu %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %6 = pd.relu %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.sigmoid %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %7 = pd.sigmoid %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.sin %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %8 = pd.sin %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.sqrt %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %9 = pd.sqrt %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.tanh %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  %10 = pd.tanh %arg0 : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.gelu %arg0 {approximate = true} : tensor<?x8xf32, #pd.dims<seq, 8>>
  %11 = pd.gelu %arg0 {approximate = true} : tensor<?x8xf32, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.logical_not %arg1 : tensor<8xi1>
  %12 = pd.logical_not %arg1 : tensor<8xi1>
  // CHECK-NEXT: = pd.isnan %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xi1, #pd.dims<seq, 8>>
  %13 = pd.isnan %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xi1, #pd.dims<seq, 8>>
  // CHECK-NEXT: = pd.cast %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xui16, #pd.dims<seq, 8>>
  %14 = pd.cast %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xui16, #pd.dims<seq, 8>>
  return
}

// CHECK-LABEL: @binary
func.func @binary(%arg0: tensor<4x1xf32>, %arg1: tensor<8xf32>, %arg2: tensor<8xi1>) {
  // CHECK-NEXT: = pd.add %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %0 = pd.add %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.subtract %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %1 = pd.subtract %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.multiply %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %2 = pd.multiply %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.divide %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %3 = pd.divide %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.maximum %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %4 = pd.maximum %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.minimum %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %5 = pd.minimum %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.elementwise_pow %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %6 = pd.elementwise_pow %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.equal %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  %7 = pd.equal %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  // CHECK-NEXT: = pd.less_than %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  %8 = pd.less_than %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  // CHECK-NEXT: = pd.less_equal %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  %9 = pd.less_equal %arg0, %arg1 : (tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xi1>
  // CHECK-NEXT: = pd.logical_and %arg2, %arg2 : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  %10 = pd.logical_and %arg2, %arg2 : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  // CHECK-NEXT: = pd.logical_or %arg2, %arg2 : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  %11 = pd.logical_or %arg2, %arg2 : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  // CHECK-NEXT: = pd.where %arg2, %arg0, %arg1 : (tensor<8xi1>, tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %12 = pd.where %arg2, %arg0, %arg1 : (tensor<8xi1>, tensor<4x1xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return
}

// CHECK-LABEL: @movement
func.func @movement(%arg0: tensor<?x8xf32, #pd.dims<seq, 8>>, %arg1: tensor<3x2xi64>) {
  // CHECK-NEXT: = pd.reshape %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x4xf32, #pd.dims<2 * seq, 4>>
  %0 = pd.reshape %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x4xf32, #pd.dims<2 * seq, 4>>
  // CHECK-NEXT: = pd.expand %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<3x?x8xf32, #pd.dims<3, seq, 8>>
  %1 = pd.expand %arg0 : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<3x?x8xf32, #pd.dims<3, seq, 8>>
  // CHECK-NEXT: = pd.slice %arg0 starts <seq - 1, 7> steps [1, -2] : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<1x4xf32>
  %2 = pd.slice %arg0 starts <seq - 1, 7> steps [1, -2] : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<1x4xf32>
  // CHECK-NEXT: = pd.transpose %arg0 perm [1, 0] : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<8x?xf32, #pd.dims<8, seq>>
  %3 = pd.transpose %arg0 perm [1, 0] : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<8x?xf32, #pd.dims<8, seq>>
  // CHECK-NEXT: = pd.concat %arg0, %arg0 axis 0 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xf32, #pd.dims<2 * seq, 8>>
  %4 = pd.concat %arg0, %arg0 axis 0 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xf32, #pd.dims<2 * seq, 8>>
  // CHECK-NEXT: = pd.gather %arg0, %arg1 axis 0 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<3x2xi64>) -> tensor<3x2x8xf32>
  %5 = pd.gather %arg0, %arg1 axis 0 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<3x2xi64>) -> tensor<3x2x8xf32>
  // CHECK-NEXT: = pd.gather_nd %arg0, %arg1 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<3x2xi64>) -> tensor<3xf32>
  %6 = pd.gather_nd %arg0, %arg1 : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<3x2xi64>) -> tensor<3xf32>
  return
}

// CHECK-LABEL: @rounding_and_lanes
func.func @rounding_and_lanes(%arg0: tensor<4x8xf32>, %arg1: tensor<4x2xi64>, %arg2: tensor<4x2xf32>) {
  // CHECK-NEXT: = pd.ceil %arg0 : tensor<4x8xf32>
  %0 = pd.ceil %arg0 : tensor<4x8xf32>
  // CHECK-NEXT: = pd.floor %arg0 : tensor<4x8xf32>
  %1 = pd.floor %arg0 : tensor<4x8xf32>
  // CHECK-NEXT: = pd.round %arg0 : tensor<4x8xf32>
  %2 = pd.round %arg0 : tensor<4x8xf32>
  // CHECK-NEXT: = pd.log1p %arg0 : tensor<4x8xf32>
  %3 = pd.log1p %arg0 : tensor<4x8xf32>
  // CHECK-NEXT: = pd.remainder %arg1, %arg1 : (tensor<4x2xi64>, tensor<4x2xi64>) -> tensor<4x2xi64>
  %4 = pd.remainder %arg1, %arg1 : (tensor<4x2xi64>, tensor<4x2xi64>) -> tensor<4x2xi64>
  // CHECK-NEXT: = pd.min %arg1 axis [0] : (tensor<4x2xi64>) -> tensor<2xi64>
  %5 = pd.min %arg1 axis [0] : (tensor<4x2xi64>) -> tensor<2xi64>
  // CHECK-NEXT: = pd.prod %arg1 axis [0] : (tensor<4x2xi64>) -> tensor<2xi64>
  %6 = pd.prod %arg1 axis [0] : (tensor<4x2xi64>) -> tensor<2xi64>
  // CHECK-NEXT: = pd.cumsum %arg0 axis -1 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %7 = pd.cumsum %arg0 axis -1 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.take_along_axis %arg0, %arg1 axis 1 : (tensor<4x8xf32>, tensor<4x2xi64>) -> tensor<4x2xf32>
  %8 = pd.take_along_axis %arg0, %arg1 axis 1 : (tensor<4x8xf32>, tensor<4x2xi64>) -> tensor<4x2xf32>
  // CHECK-NEXT: = pd.put_along_axis %arg0, %arg1, %arg2 axis 1 {reduce = "add"} : (tensor<4x8xf32>, tensor<4x2xi64>, tensor<4x2xf32>) -> tensor<4x8xf32>
  %9 = pd.put_along_axis %arg0, %arg1, %arg2 axis 1 {reduce = "add"} : (tensor<4x8xf32>, tensor<4x2xi64>, tensor<4x2xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.opaque "Det"(%arg0) : (tensor<4x8xf32>) -> tensor<f32>
  %10 = pd.opaque "Det"(%arg0) : (tensor<4x8xf32>) -> tensor<f32>
  return
}

// CHECK-LABEL: @reductions
func.func @reductions(%arg0: tensor<4x8xf32>, %arg1: tensor<8xf32>) {
  // CHECK-NEXT: = pd.sum %arg0 axis [0, 1] : (tensor<4x8xf32>) -> tensor<f32>
  %0 = pd.sum %arg0 axis [0, 1] : (tensor<4x8xf32>) -> tensor<f32>
  // CHECK-NEXT: = pd.mean %arg0 axis [-1] {keepdim = true} : (tensor<4x8xf32>) -> tensor<4x1xf32>
  %1 = pd.mean %arg0 axis [-1] {keepdim = true} : (tensor<4x8xf32>) -> tensor<4x1xf32>
  // CHECK-NEXT: = pd.max %arg0 axis [0] : (tensor<4x8xf32>) -> tensor<8xf32>
  %2 = pd.max %arg0 axis [0] : (tensor<4x8xf32>) -> tensor<8xf32>
  // CHECK-NEXT: = pd.softmax %arg0 axis -1 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %3 = pd.softmax %arg0 axis -1 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.layer_norm %arg0 bias %arg1 {begin_norm_axis = 1 : i64, epsilon = 1.000000e-05 : f64} : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %4 = pd.layer_norm %arg0 bias %arg1 {begin_norm_axis = 1 : i64, epsilon = 1.000000e-05 : f64} : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  // CHECK-NEXT: = pd.skip_layernorm %arg0, %arg0 scale %arg1 {begin_norm_axis = 1 : i64, epsilon = 1.000000e-05 : f64} : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>)
  %5:2 = pd.skip_layernorm %arg0, %arg0 scale %arg1 {begin_norm_axis = 1 : i64, epsilon = 1.000000e-05 : f64} : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<4x8xf32>)
  return
}

// CHECK-LABEL: @products
func.func @products(%arg0: tensor<4x8xf32>, %arg1: tensor<2x8xf32>, %arg2: tensor<2xf32>, %arg3: tensor<4x2xf32>) {
  // CHECK-NEXT: = pd.matmul %arg0, %arg1 {alpha = 5.000000e-01 : f64, transpose_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>) -> tensor<4x2xf32>
  %0 = pd.matmul %arg0, %arg1 {alpha = 5.000000e-01 : f64, transpose_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>) -> tensor<4x2xf32>
  // CHECK-NEXT: = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "gelu_tanh", trans_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %1 = pd.fused_gemm_epilogue %arg0, %arg1, %arg2 {activation = "gelu_tanh", trans_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  // CHECK-NEXT: = pd.add_grad %arg3, %arg2, %arg3 : (tensor<4x2xf32>, tensor<2xf32>, tensor<4x2xf32>) -> (tensor<4x2xf32>, tensor<2xf32>)
  %2:2 = pd.add_grad %arg3, %arg2, %arg3 : (tensor<4x2xf32>, tensor<2xf32>, tensor<4x2xf32>) -> (tensor<4x2xf32>, tensor<2xf32>)
  // CHECK-NEXT: = pd.matmul_grad %arg0, %arg1, %arg3 {transpose_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<4x2xf32>) -> (tensor<4x8xf32>, tensor<2x8xf32>)
  %3:2 = pd.matmul_grad %arg0, %arg1, %arg3 {transpose_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<4x2xf32>) -> (tensor<4x8xf32>, tensor<2x8xf32>)
  // CHECK-NEXT: = pd.fused_gemm_epilogue_grad %arg0, %arg1, %arg3 {trans_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<4x2xf32>) -> (tensor<4x8xf32>, tensor<2x8xf32>, tensor<2xf32>)
  %4:3 = pd.fused_gemm_epilogue_grad %arg0, %arg1, %arg3 {trans_y = true} : (tensor<4x8xf32>, tensor<2x8xf32>, tensor<4x2xf32>) -> (tensor<4x8xf32>, tensor<2x8xf32>, tensor<2xf32>)
  return
}

// CHECK-LABEL: @attention
func.func @attention(%arg0: tensor<1x5x2x8xf32>, %arg1: tensor<1x7x2x8xf32>, %arg2: tensor<7xf32>) {
  // CHECK-NEXT: = pd.flash_attn %arg0, %arg1, %arg1 {scale = 2.500000e-01 : f64} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x7x2x8xf32>) -> tensor<1x5x2x8xf32>
  %0 = pd.flash_attn %arg0, %arg1, %arg1 {scale = 2.500000e-01 : f64} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x7x2x8xf32>) -> tensor<1x5x2x8xf32>
  // CHECK-NEXT: = pd.flash_attn %arg0, %arg1, %arg1 mask %arg2 {nan_guard = true, scale = 1.000000e+00 : f64} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x7x2x8xf32>, tensor<7xf32>) -> tensor<1x5x2x8xf32>
  %1 = pd.flash_attn %arg0, %arg1, %arg1 mask %arg2 {nan_guard = true, scale = 1.000000e+00 : f64} : (tensor<1x5x2x8xf32>, tensor<1x7x2x8xf32>, tensor<1x7x2x8xf32>, tensor<7xf32>) -> tensor<1x5x2x8xf32>
  return
}

// CHECK-LABEL: @lowered
func.func @lowered(%arg0: tensor<?x8xf32, #pd.dims<seq, 8>>) {
  // CHECK-NEXT: = fuse.empty : tensor<4xf32>
  %0 = fuse.empty : tensor<4xf32>
  // CHECK-NEXT: = fuse.size <seq + 1>
  %1 = fuse.size <seq + 1>
  // CHECK-NEXT: = fuse.view %arg0 offset <4> strides <8> : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?xf32, #pd.dims<seq>>
  %2 = fuse.view %arg0 offset <4> strides <8> : (tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?xf32, #pd.dims<seq>>
  // CHECK-NEXT: = fuse.call "layer_norm" ["x", "out"] {epsilon = 1.000000e-05 : f64} ins(%arg0) outs(%arg0) : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xf32, #pd.dims<seq, 8>>
  %3 = fuse.call "layer_norm" ["x", "out"] {epsilon = 1.000000e-05 : f64} ins(%arg0) outs(%arg0) : (tensor<?x8xf32, #pd.dims<seq, 8>>, tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xf32, #pd.dims<seq, 8>>
  return
}
