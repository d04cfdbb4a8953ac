//===- PdOps.td - The primitive ops of the pd dialect ---------------------===//
//
// Ops and attributes carry Paddle's names where Paddle has one. What Paddle
// passes as a shape operand is the result type here. A negative axis counts
// from the end.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_PDOPS_TD
#define FUSE_DIALECT_PDOPS_TD

include "fuse/Dialect/PdBase.td"

//===----------------------------------------------------------------------===//
// Ops without operands
//===----------------------------------------------------------------------===//

def Pd_ParameterOp : Pd_Op<"parameter"> {
  let summary = "A weight, whose bytes stay outside the IR";
  let arguments = (ins StrAttr:$parameter_name);
  let results = (outs Pd_Static<Pd_Tensor>:$out);
  let assemblyFormat = "$parameter_name attr-dict `:` type($out)";
}

def Pd_FullOp : Pd_Op<"full", [ConstantLike]> {
  let summary = "A constant with one value in every element";
  let arguments = (ins AnyAttrOf<[F64Attr, I64Attr]>:$value);
  let results = (outs Pd_Static<Pd_Tensor>:$out);
  let hasCustomAssemblyFormat = 1;
  let assemblyFormat = ?;
  let hasVerifier = 1;
  let hasFolder = 1;
  let extraClassDeclaration = [{
    /// The value in the result's element type.
    ::mlir::TypedAttr getElement();
  }];
}

def Pd_ConstantOp : Pd_Op<"constant",
    [ConstantLike, AllTypesMatch<["value", "out"]>]> {
  let summary = "A small constant whose elements differ";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Pd_Static<Pd_Tensor>:$out);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Pd_SizesOp : Pd_Op<"sizes"> {
  let summary = "Symbolic sizes as data, in row-major order";
  let arguments = (ins Pd_DimsAttr:$values);
  let results = (outs Pd_Static<Pd_IndexTensor>:$out);
  let assemblyFormat = "$values attr-dict `:` type($out)";
  let hasVerifier = 1;
}

def Pd_ArangeOp : Pd_Op<"arange"> {
  let summary = "0, 1, 2 and so on, for the length of the result";
  let results = (outs 1DTensorOf<[I32, I64]>:$out);
  let assemblyFormat = "attr-dict `:` type($out)";
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

def Pd_Elementwise : NativeOpTrait<"ElementwiseTrait"> {
  let cppNamespace = "::fuse::pd";
}

class Pd_UnaryOp<string mnemonic, string what, Type tensor = Pd_FloatTensor>
    : Pd_Op<mnemonic, [Pd_Elementwise, AllTypesMatch<["x", "out"]>]> {
  let summary = what;
  let arguments = (ins tensor:$x);
  let results = (outs tensor:$out);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}

def Pd_AbsOp : Pd_UnaryOp<"abs", "Absolute value", Pd_NumberTensor>;
def Pd_CeilOp : Pd_UnaryOp<"ceil", "Rounds up">;
def Pd_CosOp : Pd_UnaryOp<"cos", "Cosine">;
def Pd_ErfOp : Pd_UnaryOp<"erf", "Error function">;
def Pd_ExpOp : Pd_UnaryOp<"exp", "Exponential">;
def Pd_FloorOp : Pd_UnaryOp<"floor", "Rounds down">;
def Pd_LogOp : Pd_UnaryOp<"log", "Natural logarithm">;
def Pd_Log1pOp : Pd_UnaryOp<"log1p", "log(1 + x)">;
def Pd_LogicalNotOp : Pd_UnaryOp<"logical_not", "Negation", Pd_BoolTensor>;
def Pd_ReluOp : Pd_UnaryOp<"relu", "max(x, 0)">;
def Pd_RoundOp : Pd_UnaryOp<"round", "Rounds to nearest, and a half to even">;
def Pd_SigmoidOp : Pd_UnaryOp<"sigmoid", "1 / (1 + exp(-x))">;
def Pd_SinOp : Pd_UnaryOp<"sin", "Sine">;
def Pd_SqrtOp : Pd_UnaryOp<"sqrt", "Square root">;
def Pd_TanhOp : Pd_UnaryOp<"tanh", "Hyperbolic tangent">;

def Pd_GeluOp : Pd_UnaryOp<"gelu",
    "GELU in the erf form or, if `approximate`, the tanh form"> {
  let arguments = (ins Pd_FloatTensor:$x,
                       DefaultValuedAttr<BoolAttr, "false">:$approximate);
}

def Pd_IsnanOp : Pd_InferredOp<"isnan", [Pd_Elementwise], [{
    return detail::inferBroadcast(op.getOperands(),
        ::mlir::IntegerType::get(op.getX().getContext(), 1), emitError, types);
  }]> {
  let summary = "Whether an element is NaN";
  let arguments = (ins Pd_FloatTensor:$x);
  let results = (outs Pd_BoolTensor:$out);
}

def Pd_CastOp : Pd_Op<"cast", [Pd_Elementwise]> {
  let summary = "Converts to the result's element type";
  let description = [{
    Floats round to nearest among floats and towards zero to integers. All but
    zero becomes true.
  }];
  let arguments = (ins Pd_Tensor:$x);
  let results = (outs Pd_Tensor:$out);
  let hasVerifier = 1;
}

class Pd_BinaryOp<string mnemonic, string what, list<Trait> traits = [],
                  Type tensor = Pd_NumberTensor>
    : Pd_InferredOp<mnemonic, !listconcat([Pd_Elementwise], traits), [{
    return detail::inferBroadcast(op.getOperands(), getElementType(op.getX()),
                                  emitError, types);
  }]> {
  let summary = what;
  let arguments = (ins tensor:$x, tensor:$y);
  let results = (outs tensor:$out);
}

def Pd_AddOp : Pd_BinaryOp<"add", "x + y", [Commutative]>;
def Pd_SubtractOp : Pd_BinaryOp<"subtract", "x - y">;
def Pd_MultiplyOp : Pd_BinaryOp<"multiply", "x * y", [Commutative]>;
def Pd_DivideOp : Pd_BinaryOp<"divide", "x / y; integers round towards zero">;
def Pd_MaximumOp : Pd_BinaryOp<"maximum", "The larger, or NaN", [Commutative]>;
def Pd_MinimumOp : Pd_BinaryOp<"minimum", "The smaller, or NaN", [Commutative]>;
def Pd_PowOp : Pd_BinaryOp<"elementwise_pow",
                           "x to the power y; integers round towards zero">;
def Pd_RemainderOp : Pd_BinaryOp<"remainder", "x modulo y, with the sign of y">;
def Pd_LogicalAndOp : Pd_BinaryOp<"logical_and", "x and y", [Commutative],
                                  Pd_BoolTensor>;
def Pd_LogicalOrOp : Pd_BinaryOp<"logical_or", "x or y", [Commutative],
                                 Pd_BoolTensor>;

class Pd_CompareOp<string mnemonic, string what, list<Trait> traits = [],
                   Type tensor = Pd_NumberTensor>
    : Pd_InferredOp<mnemonic, !listconcat([Pd_Elementwise], traits), [{
    return detail::inferBroadcast(op.getOperands(),
        ::mlir::IntegerType::get(op.getX().getContext(), 1), emitError, types);
  }]> {
  let summary = what;
  let arguments = (ins tensor:$x, tensor:$y);
  let results = (outs Pd_BoolTensor:$out);
}

def Pd_EqualOp : Pd_CompareOp<"equal", "x == y", [Commutative], Pd_Tensor>;
def Pd_LessThanOp : Pd_CompareOp<"less_than", "x < y">;
def Pd_LessEqualOp : Pd_CompareOp<"less_equal", "x <= y">;

def Pd_WhereOp : Pd_InferredOp<"where", [Pd_Elementwise]> {
  let summary = "x where the condition holds, and y elsewhere";
  let arguments = (ins Pd_BoolTensor:$condition, Pd_Tensor:$x, Pd_Tensor:$y);
  let results = (outs Pd_Tensor:$out);
}

//===----------------------------------------------------------------------===//
// Ops that move data
//===----------------------------------------------------------------------===//

class Pd_ShapedByResultOp<string mnemonic, string what>
    : Pd_Op<mnemonic, [AllElementTypesMatch<["x", "out"]>]> {
  let summary = what;
  let arguments = (ins Pd_Tensor:$x);
  let results = (outs Pd_Tensor:$out);
  let hasVerifier = 1;
}

def Pd_ReshapeOp : Pd_ShapedByResultOp<"reshape",
    "The same elements in row-major order, in the result's shape">;
def Pd_ExpandOp : Pd_ShapedByResultOp<"expand",
    "Broadcasts to the result's shape">;

def Pd_SliceOp : Pd_ShapedByResultOp<"slice",
    "out[i] = x[starts + i * steps], in every dimension"> {
  let arguments = (ins Pd_Tensor:$x, Pd_DimsAttr:$starts,
                       DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $x `starts` $starts `steps` $steps attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// Sizes that are all non-negative if the slice stays inside `x`.
    Shape getMargins();
  }];
}

def Pd_TransposeOp : Pd_InferredOp<"transpose"> {
  let summary = "Dimension i of the result is dimension perm[i] of x";
  let arguments = (ins Pd_Tensor:$x, DenseI64ArrayAttr:$perm);
  let results = (outs Pd_Tensor:$out);
  let assemblyFormat =
      "$x `perm` $perm attr-dict `:` functional-type(operands, results)";
}

def Pd_ConcatOp : Pd_InferredOp<"concat"> {
  let summary = "Joins tensors along an axis";
  let arguments = (ins Variadic<Pd_Tensor>:$inputs, I64Attr:$axis);
  let results = (outs Pd_Tensor:$out);
  let assemblyFormat =
      "$inputs `axis` $axis attr-dict `:` functional-type(operands, results)";
}

def Pd_GatherOp : Pd_InferredOp<"gather"> {
  let summary = "Replaces an axis of x with the dimensions of the index";
  let description = [{
    A negative index counts from the end. One that is out of range fails the run.
  }];
  let arguments = (ins Pd_Tensor:$x, Pd_IndexTensor:$index, I64Attr:$axis);
  let results = (outs Pd_Tensor:$out);
  let assemblyFormat = [{
    $x `,` $index `axis` $axis attr-dict `:` functional-type(operands, results)
  }];
}

def Pd_GatherNdOp : Pd_InferredOp<"gather_nd"> {
  let summary = "Reads x at the coordinates in the index's last dimension";
  let arguments = (ins Pd_Tensor:$x, Pd_IndexTensor:$index);
  let results = (outs Pd_Tensor:$out);
}

def Pd_TakeAlongAxisOp : Pd_InferredOp<"take_along_axis"> {
  let summary = "out[i, j, k] = arr[i, indices[i, j, k], k], for axis 1";
  let description = [{
    The operands differ in size only along the axis. Indices are as in
    `pd.gather`.
  }];
  let arguments = (ins Pd_Tensor:$arr, Pd_IndexTensor:$indices, I64Attr:$axis);
  let results = (outs Pd_Tensor:$out);
  let assemblyFormat =
      "operands `axis` $axis attr-dict `:` functional-type(operands, results)";
}

def Pd_PutAlongAxisOp : Pd_InferredOp<"put_along_axis"> {
  let summary = "arr, with values written where `pd.take_along_axis` reads";
  let description = [{
    The values are written in order. `reduce` combines each with the element in
    its place, and is "assign", "add", "mul", "amax" or "amin".
  }];
  let arguments = (ins Pd_Tensor:$arr, Pd_IndexTensor:$indices,
                       Pd_Tensor:$values, I64Attr:$axis,
                       DefaultValuedStrAttr<StrAttr, "assign">:$reduce);
  let results = (outs Pd_Tensor:$out);
  let assemblyFormat =
      "operands `axis` $axis attr-dict `:` functional-type(operands, results)";
}

//===----------------------------------------------------------------------===//
// Reductions and products
//===----------------------------------------------------------------------===//

class Pd_ReductionOp<string mnemonic, string what, Type tensor>
    : Pd_InferredOp<mnemonic, [], [{
    return detail::inferReduction(op.getX(), op.getAxis(), op.getKeepdim(),
                                  emitError, types);
  }]> {
  let summary = what;
  let arguments = (ins tensor:$x, DenseI64ArrayAttr:$axis,
                       DefaultValuedAttr<BoolAttr, "false">:$keepdim);
  let results = (outs tensor:$out);
  let assemblyFormat =
      "$x `axis` $axis attr-dict `:` functional-type(operands, results)";
}

def Pd_SumOp : Pd_ReductionOp<"sum", "Sum over axes", Pd_NumberTensor>;
def Pd_MeanOp : Pd_ReductionOp<"mean", "Mean over axes", Pd_FloatTensor>;
def Pd_MaxOp : Pd_ReductionOp<"max", "Maximum over axes", Pd_NumberTensor>;
def Pd_MinOp : Pd_ReductionOp<"min", "Minimum over axes", Pd_NumberTensor>;
def Pd_ProdOp : Pd_ReductionOp<"prod", "Product over axes", Pd_NumberTensor>;

def Pd_CumsumOp : Pd_InferredOp<"cumsum"> {
  let summary = "The sum of each element and those before it on an axis";
  let arguments = (ins Pd_NumberTensor:$x, I64Attr:$axis);
  let results = (outs Pd_NumberTensor:$out);
  let assemblyFormat =
      "$x `axis` $axis attr-dict `:` functional-type(operands, results)";
}

def Pd_MatmulOp : Pd_InferredOp<"matmul"> {
  let summary = "alpha times the product of the last two dimensions";
  let description = [{
    Both operands have rank 2 or more, and their leading dimensions broadcast.
  }];
  let arguments = (ins Pd_NumberTensor:$x, Pd_NumberTensor:$y,
                       DefaultValuedAttr<BoolAttr, "false">:$transpose_x,
                       DefaultValuedAttr<BoolAttr, "false">:$transpose_y,
                       DefaultValuedAttr<F64Attr, "1.0">:$alpha);
  let results = (outs Pd_NumberTensor:$out);
}

def Pd_SoftmaxOp : Pd_InferredOp<"softmax"> {
  let summary = "Softmax along an axis";
  let arguments = (ins Pd_FloatTensor:$x, I64Attr:$axis);
  let results = (outs Pd_FloatTensor:$out);
  let assemblyFormat =
      "$x `axis` $axis attr-dict `:` functional-type(operands, results)";
}

def Pd_LayerNormOp : Pd_InferredOp<"layer_norm", [AttrSizedOperandSegments]> {
  let summary = "Normalizes the dimensions from `begin_norm_axis` on";
  let description = [{
    `scale` and `bias` are flat, with one element for each normalized one.
  }];
  let arguments = (ins Pd_FloatTensor:$x, Optional<Pd_FloatTensor>:$scale,
                       Optional<Pd_FloatTensor>:$bias, F64Attr:$epsilon,
                       I64Attr:$begin_norm_axis);
  let results = (outs Pd_FloatTensor:$out);
  let assemblyFormat = [{
    $x (`scale` $scale^)? (`bias` $bias^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

//===----------------------------------------------------------------------===//
// Ops that Fuse does not know
//===----------------------------------------------------------------------===//

// Not pure: even unused, its types may have decided the shapes of other ops.
def Pd_OpaqueOp : Op<Pd_Dialect, "opaque"> {
  let summary = "An op that rules work around, and that cannot be compiled";
  let arguments = (ins Variadic<Pd_Tensor>:$inputs, StrAttr:$op_type);
  let results = (outs Variadic<Pd_Tensor>:$outputs);
  let assemblyFormat =
      "$op_type `(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

def Pd_AddGradOp : Pd_InferredOp<"add_grad"> {
  let summary = "The gradients of `pd.add`, summed back to each operand's shape";
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$y,
                       Pd_FloatTensor:$out_grad);
  let results = (outs Pd_FloatTensor:$x_grad, Pd_FloatTensor:$y_grad);
}

def Pd_MatmulGradOp : Pd_InferredOp<"matmul_grad"> {
  let summary = "The gradients of `pd.matmul`";
  let arguments = (ins Pd_FloatTensor:$x, Pd_FloatTensor:$y,
                       Pd_FloatTensor:$out_grad,
                       DefaultValuedAttr<BoolAttr, "false">:$transpose_x,
                       DefaultValuedAttr<BoolAttr, "false">:$transpose_y);
  let results = (outs Pd_FloatTensor:$x_grad, Pd_FloatTensor:$y_grad);
}

#endif // FUSE_DIALECT_PDOPS_TD
