// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @shape(%x: tensor<2x3xf32>, %g: tensor<3xf32>) {
  // expected-error @below {{out_grad is [3], expected [2, 3]}}
  %0 = pd.gelu_grad %x, %g : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @element_type(%out: tensor<3xf32>, %g: tensor<3xf16>) {
  // expected-error @below {{mixes element types 'f32' and 'f16'}}
  %0 = pd.tanh_grad %out, %g : (tensor<3xf32>, tensor<3xf16>) -> tensor<3xf32>
  return
}

// -----

func.func @axis(%x: tensor<3xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = pd.softmax_grad %x, %x axis 1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

!x = tensor<2x3xf32>
func.func @scale(%x: !x, %scale: tensor<3xf32>) {
  // expected-error @below {{scale is [3], expected [6]}}
  %0:2 = pd.rms_norm_grad %x, %x scale %scale {epsilon = 0.5, begin_norm_axis = 0}
      : (!x, !x, tensor<3xf32>) -> (!x, tensor<6xf32>)
  return
}

// -----

!x = tensor<2x3xf32>
func.func @weights_are_flat(%x: !x) {
  // expected-error @below {{has result type 'tensor<2x3xf32>', but its operands give 'tensor<6xf32>'}}
  %0:3 = pd.layer_norm_grad %x, %x {epsilon = 0.5, begin_norm_axis = 0}
      : (!x, !x) -> (!x, tensor<6xf32>, !x)
  return
}

// -----

func.func @table(%ids: tensor<2xi64>, %g: tensor<2xf32>) {
  // expected-error @below {{the result is [9], expected a matrix}}
  %0 = pd.embedding_grad %ids, %g : (tensor<2xi64>, tensor<2xf32>) -> tensor<9xf32>
  return
}

// -----

func.func @rows(%ids: tensor<2xi64>, %g: tensor<3x4xf32>) {
  // expected-error @below {{out_grad is [3, 4], expected [2, 4]}}
  %0 = pd.embedding_grad %ids, %g : (tensor<2xi64>, tensor<3x4xf32>) -> tensor<9x4xf32>
  return
}

// -----

func.func @dropout_rate(%g: tensor<3xf32>) {
  // expected-error @below {{has dropout rate 1.500000e+00, expected 0 to 1}}
  %0 = pd.dropout_grad %g {p = 1.5, id = 0} : tensor<3xf32>
  return
}
