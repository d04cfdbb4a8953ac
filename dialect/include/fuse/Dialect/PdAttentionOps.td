//===- PdAttentionOps.td - Fused attention and its masks ------------------===//
//
// Models disagree on a row with no live key, and the difference lies in how
// they spell the mask. So a mask is the graph's own list of ops on the scores.
// The meaning of these ops is in lib/Lowering/Attention.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDATTENTIONOPS_TD
#define FUSE_DIALECT_PDATTENTIONOPS_TD

include "fuse/Dialect/PdBase.td"

def Pd_MaskStepOp : Pd_Op<"mask_step", [AttrSizedOperandSegments]> {
  let summary = "One op on attention scores, and then the steps of `next`";
  let description = [{
    | `kind` | The new score |
    |---|---|
    | "add", "subtract", "multiply", "divide", "maximum", "minimum" | That op on the score and the operand |
    | "fill" | The operand |
    | "tanh" | The score's hyperbolic tangent |
    | "cast" | The score as `dtype` |
    | "reshape" | The same, in `shape`, which keeps the last dimension |

    The operand is `value`, plus `addend` if there is one. It broadcasts to the
    scores, which first take its element type.

    A step with an operand may be limited to where `condition` holds (or, if
    `negated`, fails), and to where `first` <= key - query <= `last`.
  }];
  let arguments = (ins Optional<Pd_MaskType>:$next,
                       Optional<Pd_FloatTensor>:$value,
                       Optional<Pd_BoolTensor>:$condition,
                       Optional<Pd_FloatTensor>:$addend,
                       StrAttr:$kind,
                       DefaultValuedAttr<BoolAttr, "false">:$negated,
                       OptionalAttr<Pd_DimAttr>:$first,
                       OptionalAttr<Pd_DimAttr>:$last,
                       OptionalAttr<TypeAttrOf<AnyTypeOf<Pd_Floats>>>:$dtype,
                       OptionalAttr<Pd_DimsAttr>:$shape);
  let results = (outs Pd_MaskType:$out);
  let assemblyFormat = [{
    $kind ($value^ `:` type($value))? (`plus` $addend^ `:` type($addend))?
    (`where` $condition^ `:` type($condition))? (`then` $next^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Pd_ApplyMaskOp : Pd_Op<"apply_mask"> {
  let summary = "Runs a mask's steps, then casts and reshapes to the result";
  let description = [{
    The rules gather the ops before a softmax into this one, which
    `pd.flash_attn` then absorbs.
  }];
  let arguments = (ins Pd_FloatTensor:$scores, Optional<Pd_MaskType>:$mask);
  let results = (outs Pd_FloatTensor:$out);
  let hasVerifier = 1;
}

def Pd_FlashAttnOp : Pd_InferredOp<"flash_attn"> {
  let summary = "softmax(attn_mask(scale * q * transpose(k))) * v, per head";
  let description = [{
    `q` is [..., queries, heads, D], `k` is [..., keys, groups, D], `v` is
    [..., keys, groups, Dv] and the result is [..., queries, heads, Dv]. Each
    group serves `heads / groups` heads in a row. The mask applies to scores of
    [..., heads, queries, keys]. With `nan_guard`, a probability that is NaN
    counts as zero.
  }];
  let arguments = (ins Pd_FloatTensor:$q, Pd_FloatTensor:$k, Pd_FloatTensor:$v,
                       Optional<Pd_Mask>:$attn_mask, F64Attr:$scale,
                       DefaultValuedAttr<BoolAttr, "false">:$nan_guard);
  let results = (outs Pd_FloatTensor:$out);
  let assemblyFormat = [{
    $q `,` $k `,` $v (`mask` $attn_mask^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // FUSE_DIALECT_PDATTENTIONOPS_TD
