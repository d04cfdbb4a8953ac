//===- PdFusedOps.td - The ops that rules create --------------------------===//
//
// The meaning of each is its decomposition into primitive ops, in
// lib/Lowering/Decompose.cpp, or for SiLU and rotary embedding its one loop.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDFUSEDOPS_TD
#define FUSE_DIALECT_PDFUSEDOPS_TD

include "fuse/Dialect/PdOps.td"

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

def Pd_RmsNormOp : Pd_InferredOp<"rms_norm", [AttrSizedOperandSegments]> {
  let summary = "`pd.layer_norm` that subtracts no mean";
  let arguments = (ins Pd_FloatTensor:$x, Optional<Pd_FloatTensor>:$scale,
                       Optional<Pd_FloatTensor>:$bias, F64Attr:$epsilon,
                       I64Attr:$begin_norm_axis);
  let results = (outs Pd_FloatTensor:$out);
  let assemblyFormat = [{
    $x (`scale` $scale^)? (`bias` $bias^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

class Pd_ResidualNormOp<string mnemonic, string norm>
    : Pd_InferredOp<mnemonic, [AttrSizedOperandSegments]> {
  let summary = "`" # norm # "` of x + x_bias + residual, and that sum";
  let description = [{ `x_bias` is flat, like the norm's `scale` and `bias`. }];
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$residual,
                       Optional<Pd_FloatTensor>:$x_bias,
                       Optional<Pd_FloatTensor>:$scale,
                       Optional<Pd_FloatTensor>:$bias, F64Attr:$epsilon,
                       I64Attr:$begin_norm_axis);
  let results = (outs Pd_FloatTensor:$out, Pd_FloatTensor:$sum);
  let assemblyFormat = [{
    $x `,` $residual (`x_bias` $x_bias^)? (`scale` $scale^)? (`bias` $bias^)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def Pd_FusedLayerNormOp
    : Pd_ResidualNormOp<"fused_bias_residual_layernorm", "pd.layer_norm">;
def Pd_FusedRmsNormOp : Pd_ResidualNormOp<"fused_rms_norm", "pd.rms_norm">;

def Pd_SiluOp : Pd_UnaryOp<"silu", "x * sigmoid(x)">;

def Pd_SwigluOp : Pd_BinaryOp<"swiglu", "silu(x) * y", [], Pd_FloatTensor>;

def Pd_RotaryOp : Pd_InferredOp<"fused_rotary_position_embedding"> {
  let summary = "Rotates pairs of elements along the last dimension";
  let description = [{
    A pair (a, b) becomes (a * cos - b * sin, b * cos + a * sin). The pairs lie
    in the first `rotary_dim` columns, and the others pass through. As in
    Paddle, `use_neox_rotary_style` pairs neighbours; without it, column i pairs
    with i + rotary_dim / 2.

    `sin` and `cos` have a column for each rotated column, or for each pair.
    Their other dimensions broadcast to those of `x`. They may be f32 where `x`
    has 16 bits.
  }];
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$sin,
                       Pd_FloatTensor:$cos, I64Attr:$rotary_dim,
                       BoolAttr:$use_neox_rotary_style);
  let results = (outs Pd_FloatTensor:$out);
}

#endif // FUSE_DIALECT_PDFUSEDOPS_TD
