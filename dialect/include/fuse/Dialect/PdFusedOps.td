//===- PdFusedOps.td - The ops that rules create --------------------------===//
//
// The meaning of each is its decomposition into primitive ops, in
// lib/Lowering/Decompose.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDFUSEDOPS_TD
#define FUSE_DIALECT_PDFUSEDOPS_TD

include "fuse/Dialect/PdBase.td"

def Pd_FusedGemmEpilogueOp : Pd_InferredOp<"fused_gemm_epilogue"> {
  let summary = "activation(x * y + bias)";
  let description = [{
    `x` is [..., M, K], `y` is [K, N] and `bias` is [N]. The activation is
    "none", "relu", "gelu" (the erf form) or "gelu_tanh".
  }];
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$y,
                       Pd_FloatTensor:$bias,
                       DefaultValuedAttr<BoolAttr, "false">:$trans_x,
                       DefaultValuedAttr<BoolAttr, "false">:$trans_y,
                       DefaultValuedStrAttr<StrAttr, "none">:$activation);
  let results = (outs Pd_FloatTensor:$out);
}

def Pd_FusedGemmEpilogueGradOp : Pd_InferredOp<"fused_gemm_epilogue_grad"> {
  let summary = "The gradients of x * y + bias";
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$y,
                       Pd_FloatTensor:$out_grad,
                       DefaultValuedAttr<BoolAttr, "false">:$trans_x,
                       DefaultValuedAttr<BoolAttr, "false">:$trans_y);
  let results = (outs Pd_FloatTensor:$x_grad, Pd_FloatTensor:$y_grad,
                      Pd_FloatTensor:$bias_grad);
}

def Pd_SkipLayerNormOp : Pd_InferredOp<"skip_layernorm",
    [AttrSizedOperandSegments]> {
  let summary = "`pd.layer_norm` of x + y, and that sum";
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$y,
                       Optional<Pd_FloatTensor>:$scale,
                       Optional<Pd_FloatTensor>:$bias, F64Attr:$epsilon,
                       I64Attr:$begin_norm_axis);
  let results = (outs Pd_FloatTensor:$out, Pd_FloatTensor:$sum);
  let assemblyFormat = [{
    $x `,` $y (`scale` $scale^)? (`bias` $bias^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // FUSE_DIALECT_PDFUSEDOPS_TD
