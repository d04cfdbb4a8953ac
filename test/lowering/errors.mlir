// RUN: fuse-opt --fuse-select-kernels %s --split-input-file --verify-diagnostics

// expected-error @below {{dynamic sizes are named in #pd.dims}}
func.func @unnamed_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----

func.func @other_dialect(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{cannot be compiled: only pd ops can}}
  %0 = math.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
