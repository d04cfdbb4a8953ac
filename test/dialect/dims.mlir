// RUN: fuse-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// Equal polynomials have one spelling, so these types are the same.
// CHECK-LABEL: @canonical
// CHECK-SAME: #pd.dims<batch * past + batch * seq, 512 - seq>
func.func @canonical(%x: tensor<?x?xf32, #pd.dims<(seq + past) * batch, -seq + 512>>)
    -> tensor<?x?xf32, #pd.dims<past * batch + batch * seq, 2 * (256 - seq) + seq>> {
  return %x : tensor<?x?xf32, #pd.dims<batch * seq + batch * past, 512 - seq>>
}

// CHECK-LABEL: @opaque_terms
// CHECK-SAME: #pd.dims<2 * seq + 1, floordiv(seq, 2), seq, min(seq, 512)>
func.func private @opaque_terms(tensor<?x?x?x?xf32,
    #pd.dims<floordiv(4 * seq + 2, 2), floordiv(seq, 2), min(seq + 1, seq), min(512, seq)>>)

// CHECK-LABEL: @names
// CHECK-SAME: #pd.dims<"batch size", "min", ?, 3>
func.func private @names(tensor<?x?x?x3xf32, #pd.dims<"batch size", "min", ?, 3>>)

// Plain `?` types from a host compiler stay valid.
// CHECK-LABEL: @plain
func.func @plain(%x: tensor<?x8xf32>, %y: tensor<?x8xf32, #pd.dims<seq, 8>>) {
  // CHECK: pd.add
  %0 = pd.add %x, %y : (tensor<?x8xf32>, tensor<?x8xf32, #pd.dims<seq, 8>>) -> tensor<?x8xf32>
  return
}

// -----

// expected-error @below {{#pd.dims has 1 sizes, but the tensor has rank 2}}
func.func private @rank(tensor<?x4xf32, #pd.dims<seq>>)

// -----

// expected-error @below {{dimension 1 is 5 in #pd.dims, but 4 in the tensor type}}
func.func private @size(tensor<?x4xf32, #pd.dims<seq, 5>>)

// -----

// expected-error @below {{#pd.dims names no symbol; leave it out}}
func.func private @static(tensor<4xf32, #pd.dims<4>>)

// -----

// expected-error @below {{expected a size}}
func.func private @syntax(tensor<?xf32, #pd.dims<seq + >>)

// -----

// expected-error @below {{needs #pd.dims in 'pd.nonnegative'}}
func.func private @assumptions() attributes {pd.nonnegative = 3}
