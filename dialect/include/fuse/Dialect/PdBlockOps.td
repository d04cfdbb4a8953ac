//===- PdBlockOps.td - Whole attention blocks -----------------------------===//
//
// These ops have no kernels. The meaning of each is its rule in
// rules/expand.drr. In all of them the mask, `scale` and `nan_guard` are those
// of `pd.flash_attn`, H is the number of heads and D their size. A packed
// projection has the columns of all of Q, then of K, then of V.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDBLOCKOPS_TD
#define FUSE_DIALECT_PDBLOCKOPS_TD

include "fuse/Dialect/PdBase.td"

defvar Pd_Weight = Pd_Static<Pd_FloatTensor>;
defvar Pd_Flag = DefaultValuedAttr<BoolAttr, "false">;

defvar Pd_DropoutAttributes = (ins
    DefaultValuedAttr<F64Attr, "0.5">:$p, Pd_Flag:$is_test,
    DefaultValuedStrAttr<StrAttr, "downgrade_in_infer">:$mode,
    DefaultValuedAttr<I64Attr, "0">:$seed, Pd_Flag:$fix_seed,
    OptionalAttr<I64Attr>:$id);

def Pd_DropoutOp : Pd_Op<"dropout", [AllTypesMatch<["x", "out"]>]> {
  let summary = "Zeroes each element with probability `p`, unless `is_test`";
  let description = [{
    With `is_test`, mode "upscale_in_train" gives `x`, and "downgrade_in_infer"
    gives `x * (1 - p)`. In training, the first divides the elements that it
    keeps by 1 - p, and the second leaves them alone.

    The mask follows from the run's seed and step, and from `id`, which training
    needs. With `fix_seed` it follows from `seed` alone, in every run.
  }];
  let arguments = !con((ins Pd_FloatTensor:$x), Pd_DropoutAttributes);
  let results = (outs Pd_FloatTensor:$out);
  let assemblyFormat = "$x attr-dict `:` type($x)";
  let hasVerifier = 1;
}

class Pd_BlockOp<string mnemonic, string operandFormat>
    : Pd_InferredOp<mnemonic, [AttrSizedOperandSegments]> {
  let assemblyFormat = operandFormat # [{
    (`mask` $src_mask^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Pd_FusedAttentionOp : Pd_BlockOp<"fused_attention", [{
    $x (`ln_scale` $ln_scale^)? (`ln_bias` $ln_bias^)?
    `qkv` $qkv_weight (`plus` $qkv_bias^)?
    `out` $out_linear_weight (`plus` $out_linear_bias^)?
    (`ln_scale_2` $ln_scale_2^)? (`ln_bias_2` $ln_bias_2^)?
  }]> {
  let summary = "Self-attention with its projections, residual and layer norm";
  let description = [{
    `x` is [..., sequence, E], `qkv_weight` is [E, 3 * H * D] and
    `out_linear_weight` is [H * D, O]. In order:

    1. If `pre_layer_norm`, a norm with `ln_scale`, `ln_bias` and `epsilon`.
    2. The packed projection, and attention with dropout on its probabilities.
    3. The output projection, and dropout.
    4. If `add_residual`, `x` is added, so O must be E.
    5. If `post_layer_norm`, a norm with `ln_scale_2`, `ln_bias_2` and
       `ln_epsilon`. It needs the residual, and excludes `pre_layer_norm`.
  }];
  let arguments = (ins Pd_FloatTensor:$x,
      Optional<Pd_Weight>:$ln_scale, Optional<Pd_Weight>:$ln_bias,
      Pd_Weight:$qkv_weight, Optional<Pd_Weight>:$qkv_bias,
      Pd_Weight:$out_linear_weight, Optional<Pd_Weight>:$out_linear_bias,
      Optional<Pd_Weight>:$ln_scale_2, Optional<Pd_Weight>:$ln_bias_2,
      Optional<Pd_Mask>:$src_mask,
      I64Attr:$num_heads, F64Attr:$scale, Pd_Flag:$nan_guard,
      Pd_Flag:$pre_layer_norm, DefaultValuedAttr<F64Attr, "1e-5">:$epsilon,
      Pd_Flag:$add_residual,
      Pd_Flag:$post_layer_norm, DefaultValuedAttr<F64Attr, "1e-5">:$ln_epsilon,
      Pd_Flag:$is_test,
      DefaultValuedAttr<F64Attr, "0.0">:$attn_dropout_rate,
      DefaultValuedStrAttr<StrAttr, "upscale_in_train">
          :$attn_dropout_implementation,
      DefaultValuedAttr<I64Attr, "0">:$attn_dropout_seed,
      Pd_Flag:$attn_dropout_fix_seed,
      DefaultValuedAttr<F64Attr, "0.0">:$dropout_rate,
      DefaultValuedStrAttr<StrAttr, "upscale_in_train">:$dropout_implementation,
      DefaultValuedAttr<I64Attr, "0">:$dropout_seed, Pd_Flag:$dropout_fix_seed);
  let results = (outs Pd_FloatTensor:$out);
}

def Pd_AttentionWithPastOp : Pd_BlockOp<"attention_with_past", [{
    $x `qkv` $qkv_weight (`plus` $qkv_bias^)? `past` $past (`,` $past_value^)?
  }]> {
  let summary = "Self-attention that appends its keys and values to a cache";
  let description = [{
    `x` is [batch, sequence, E], `qkv_weight` is [E, 3 * H * D] and `out` is
    [batch, sequence, H * D]. A cache is [batch, H, length, D], or with
    `cache_layout` "BSHD" [batch, length, H, D].

    With `past_value`, `past` and `present` hold the keys, and `present_value`
    the values. Without it they hold both, stacked on a new first axis.
  }];
  let arguments = (ins Pd_FloatTensor:$x,
      Pd_Weight:$qkv_weight, Optional<Pd_Weight>:$qkv_bias,
      Pd_FloatTensor:$past, Optional<Pd_FloatTensor>:$past_value,
      Optional<Pd_Mask>:$src_mask,
      I64Attr:$num_heads, F64Attr:$scale, Pd_Flag:$nan_guard,
      DefaultValuedStrAttr<StrAttr, "BHSD">:$cache_layout);
  let results = (outs Pd_FloatTensor:$out, Pd_FloatTensor:$present,
                      Optional<Pd_FloatTensor>:$present_value);
}

def Pd_FlashMultiheadMatmulOp : Pd_BlockOp<"flash_multihead_matmul", [{
    $x (`qkv` $qkv_weight^)?
    (`query` $weight_query^)? (`key` $weight_key^)? (`value` $weight_value^)?
  }]> {
  let summary = "Self-attention with projections that have no bias";
  let description = [{
    `x` is [..., sequence, E] and the result is [..., sequence, H * D]. The
    weights are packed, as [E, 3, H * D], or three of [E, H * D].
  }];
  let arguments = (ins Pd_FloatTensor:$x, Optional<Pd_Weight>:$qkv_weight,
      Optional<Pd_Weight>:$weight_query, Optional<Pd_Weight>:$weight_key,
      Optional<Pd_Weight>:$weight_value, Optional<Pd_Mask>:$src_mask,
      I64Attr:$head_number, F64Attr:$scale, Pd_Flag:$nan_guard);
  let results = (outs Pd_FloatTensor:$out);
}

def Pd_FusedGateAttentionOp : Pd_BlockOp<"fused_gate_attention", [{
    $query (`,` $key^)? (`qkv` $qkv_weight^)?
    (`query` $query_weight^)? (`key` $key_weight^)? (`value` $value_weight^)?
    (`gate` $gate_weight^)? (`gate_bias` $gate_bias^)?
    `out` $out_linear_weight (`plus` $out_linear_bias^)?
    (`pair_bias` $nonbatched_bias^)?
  }]> {
  let summary = "AlphaFold's attention, with a sigmoid gate and a pair bias";
  let description = [{
    `query` is [..., rows, queries, A]. With `merge_qkv`, `qkv_weight` is
    [3, H, D, A]. Otherwise `key` is [..., rows, keys, K], `query_weight` is
    [A, H, D], and `key_weight` and `value_weight` are [K, H, D].

    `nonbatched_bias` broadcasts to [..., 1, H, queries, keys], and is added
    after `src_mask`, which must then be a tensor. With `has_gating`, the heads
    are multiplied by sigmoid(query * gate_weight + gate_bias), where the weight
    is [A, H, D] and the bias [H, D]. `out_linear_weight` is [H, D, O].
  }];
  let arguments = (ins Pd_FloatTensor:$query, Optional<Pd_FloatTensor>:$key,
      Optional<Pd_Weight>:$qkv_weight, Optional<Pd_Weight>:$query_weight,
      Optional<Pd_Weight>:$key_weight, Optional<Pd_Weight>:$value_weight,
      Optional<Pd_Weight>:$gate_weight, Optional<Pd_Weight>:$gate_bias,
      Pd_Weight:$out_linear_weight, Optional<Pd_Weight>:$out_linear_bias,
      Optional<Pd_FloatTensor>:$nonbatched_bias, Optional<Pd_Mask>:$src_mask,
      BoolAttr:$merge_qkv, BoolAttr:$has_gating,
      F64Attr:$scale, Pd_Flag:$nan_guard);
  let results = (outs Pd_FloatTensor:$out);
}

#endif // FUSE_DIALECT_PDBLOCKOPS_TD
