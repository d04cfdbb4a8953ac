//===- PdGradOps.td - Gradients of activations, norms and lookups ---------===//
//
// `out_grad` is the gradient of the forward op's result `out`. The meaning of
// these ops is in lib/Lowering/Gradients.cpp and Dropout.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDGRADOPS_TD
#define FUSE_DIALECT_PDGRADOPS_TD

include "fuse/Dialect/PdBlockOps.td"

// `saved` names the forward value that the op reads: "x" or "out".
class Pd_ActivationGradOp<string forward, string saved, dag attributes = (ins)>
    : Pd_InferredOp<forward # "_grad", [], [{
    return detail::inferGradient(op.getOperands()[0], op.getOutGrad(),
                                 emitError, types);
  }]> {
  let summary = "The gradient of `pd." # forward # "`";
  let arguments = !con(!dag(ins, [Pd_FloatTensor, Pd_FloatTensor],
                            [saved, "out_grad"]), attributes);
  let results = (outs Pd_FloatTensor:$x_grad);
}

def Pd_GeluGradOp
    : Pd_ActivationGradOp<"gelu", "x", (ins Pd_Flag:$approximate)>;
def Pd_ReluGradOp : Pd_ActivationGradOp<"relu", "out">;
def Pd_SigmoidGradOp : Pd_ActivationGradOp<"sigmoid", "out">;
def Pd_SiluGradOp : Pd_ActivationGradOp<"silu", "x">;
def Pd_TanhGradOp : Pd_ActivationGradOp<"tanh", "out">;

def Pd_SoftmaxGradOp : Pd_InferredOp<"softmax_grad"> {
  let summary = "The gradient of `pd.softmax`";
  let arguments = (ins Pd_FloatTensor:$out, Pd_FloatTensor:$out_grad,
                       I64Attr:$axis);
  let results = (outs Pd_FloatTensor:$x_grad);
  let assemblyFormat =
      "operands `axis` $axis attr-dict `:` functional-type(operands, results)";
}

class Pd_NormGradOp<string forward> : Pd_InferredOp<forward # "_grad"> {
  let summary = "The gradients of `pd." # forward # "`";
  let description = [{
    It recomputes the statistics of `x`. The gradients of the weights are flat,
    and a missing `scale` counts as ones.
  }];
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$out_grad,
                       Optional<Pd_FloatTensor>:$scale, F64Attr:$epsilon,
                       I64Attr:$begin_norm_axis);
  let assemblyFormat = [{
    $x `,` $out_grad (`scale` $scale^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Pd_LayerNormGradOp : Pd_NormGradOp<"layer_norm"> {
  let results = (outs Pd_FloatTensor:$x_grad, Pd_FloatTensor:$scale_grad,
                      Pd_FloatTensor:$bias_grad);
}

def Pd_RmsNormGradOp : Pd_NormGradOp<"rms_norm"> {
  let results = (outs Pd_FloatTensor:$x_grad, Pd_FloatTensor:$scale_grad);
}

def Pd_EmbeddingGradOp : Pd_Op<"embedding_grad",
    [AllElementTypesMatch<["out_grad", "weight_grad"]>]> {
  let summary = "The gradient of a `pd.gather` of a matrix's rows";
  let description = [{
    `out_grad` has the shape of `ids` and then the width. Each of its rows is
    added, in order, to the row of the result that its id names. Ids are as in
    `pd.gather`.
  }];
  let arguments = (ins Pd_IndexTensor:$ids, Pd_FloatTensor:$out_grad);
  let results = (outs Pd_FloatTensor:$weight_grad);
  let hasVerifier = 1;
}

def Pd_DropoutGradOp : Pd_Op<"dropout_grad",
    [AllTypesMatch<["out_grad", "x_grad"]>]> {
  let summary = "The gradient of the `pd.dropout` with the same attributes";
  let arguments = !con((ins Pd_FloatTensor:$out_grad), Pd_DropoutAttributes);
  let results = (outs Pd_FloatTensor:$x_grad);
  let assemblyFormat = "$out_grad attr-dict `:` type($out_grad)";
  let hasVerifier = 1;
}

#endif // FUSE_DIALECT_PDGRADOPS_TD
