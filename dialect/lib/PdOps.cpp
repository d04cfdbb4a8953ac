//===- PdOps.cpp - Verifiers and type inference of the primitive ops ------===//

#include "Inference.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <charconv>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

using Types = SmallVectorImpl<Type>;

LogicalResult pd::checkAxis(int64_t axis, int64_t rank, EmitError emitError) {
  if (axis < -rank || axis >= rank)
    return fail(emitError, "axis ", axis, " is out of range for rank ", rank);
  return success();
}

LogicalResult pd::checkElementTypes(ValueRange operands, EmitError emitError) {
  for (Value operand : operands)
    if (getElementType(operand) != getElementType(operands[0]))
      return fail(emitError, "mixes element types ",
                  getElementType(operands[0]), " and ",
                  getElementType(operand));
  return success();
}

LogicalResult pd::checkShape(StringRef name, Value value,
                             ArrayRef<Dim> expected, EmitError emitError) {
  if (!isCompatible(getShape(value), expected))
    return fail(emitError, name, " is ", toString(getShape(value)),
                ", expected ", toString(expected));
  return success();
}

//===----------------------------------------------------------------------===//
// Ops without operands
//===----------------------------------------------------------------------===//

ParseResult FullOp::parse(OpAsmParser &parser, OperationState &state) {
  // The type comes last, so the literal's own spelling has to tell its kind.
  Builder &builder = parser.getBuilder();
  Attribute &value = state.getOrAddProperties<Properties>().value;
  SMLoc loc = parser.getCurrentLocation();
  double sign = succeeded(parser.parseOptionalMinus()) ? -1 : 1;
  APInt integer;
  double number = 0;
  if (succeeded(parser.parseOptionalKeyword("inf"))) {
    value = builder.getF64FloatAttr(sign * INFINITY);
  } else if (succeeded(parser.parseOptionalKeyword("nan"))) {
    value = builder.getF64FloatAttr(NAN);
  } else if (parser.parseOptionalInteger(integer).has_value()) {
    integer = sign < 0 ? -integer : integer;
  } else if (succeeded(parser.parseFloat(number))) {
    value = builder.getF64FloatAttr(sign * number);
  } else {
    return failure();
  }
  if (parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(state.types.emplace_back()))
    return failure();
  if (value)
    return success();

  // The attribute is signed, and holds the bits of a ui64.
  Type element = getElementTypeOrSelf(state.types.front());
  if (element.isUnsignedInteger(64)
          ? integer.isNegative() || !integer.isIntN(64)
          : !integer.isSignedIntN(64))
    return parser.emitError(loc)
           << "this integer is out of range for " << element;
  value = builder.getI64IntegerAttr(integer.sextOrTrunc(64).getSExtValue());
  return success();
}

void FullOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  auto number = dyn_cast<FloatAttr>(getValue());
  if (!number) {
    cast<IntegerAttr>(getValue())
        .getValue()
        .print(printer.getStream(),
               /*isSigned=*/!getType().getElementType().isUnsignedInteger(64));
  } else if (number.getValue().isNaN()) {
    printer << "nan";
  } else {
    // The shortest digits that read back exactly. MLIR's lexer needs the point.
    char buffer[32];
    double value = number.getValueAsDouble();
    std::string text(buffer,
                     std::to_chars(buffer, std::end(buffer), value).ptr);
    if (std::isfinite(value) && text.find('.') == std::string::npos)
      text.insert(std::min(text.find('e'), text.size()), ".0");
    printer << text;
  }
  printer.printOptionalAttrDict((*this)->getAttrs(), {getValueAttrName()});
  printer << " : " << getType();
}

LogicalResult FullOp::verify() {
  auto type = dyn_cast<IntegerType>(getType().getElementType());
  if (!type)
    return success();
  auto integer = dyn_cast<IntegerAttr>(getValue());
  bool isUnsigned = type.isUnsigned() || type.getWidth() == 1;
  if (!integer ||
      !(isUnsigned ? llvm::isUIntN(type.getWidth(), integer.getInt())
                   : llvm::isIntN(type.getWidth(), integer.getInt())))
    return emitOpError() << "has a value that " << type << " cannot hold";
  return success();
}

TypedAttr FullOp::getElement() {
  Type type = getType().getElementType();
  auto integer = dyn_cast<IntegerAttr>(getValue());
  if (!isa<FloatType>(type))
    return IntegerAttr::get(
        type, integer.getValue().trunc(type.getIntOrFloatBitWidth()));
  return FloatAttr::get(
      type, integer ? static_cast<double>(integer.getInt())
                    : cast<FloatAttr>(getValue()).getValueAsDouble());
}

OpFoldResult FullOp::fold(FoldAdaptor) {
  return DenseElementsAttr::get(getType(), Attribute(getElement()));
}

LogicalResult ConstantOp::verify() {
  if (!isa<DenseIntOrFPElementsAttr>(getValue()))
    return emitOpError("needs dense elements; a weight is a 'pd.parameter'");
  return success();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

LogicalResult SizesOp::verify() {
  int64_t count = getValues().getDims().size();
  if (count != getType().getNumElements())
    return emitOpError() << "has " << count << " sizes for "
                         << getType().getNumElements() << " elements";
  return success();
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

static LogicalResult broadcastOperands(ValueRange operands, Type elementType,
                                       EmitError emitError, Types &types) {
  Shape shape;
  for (Value operand : operands) {
    std::optional<Shape> next = broadcast(shape, getShape(operand));
    if (!next)
      return fail(emitError, "cannot broadcast ", toString(shape), " with ",
                  toString(getShape(operand)));
    shape = *next;
  }
  types.push_back(getTensorType(shape, elementType));
  return success();
}

LogicalResult pd::detail::inferBroadcast(ValueRange operands, Type elementType,
                                         EmitError emitError, Types &types) {
  if (failed(checkElementTypes(operands, emitError)))
    return failure();
  return broadcastOperands(operands, elementType, emitError, types);
}

LogicalResult WhereOp::inferTypes(Adaptor op, EmitError emitError,
                                  Types &types) {
  if (failed(checkElementTypes({op.getX(), op.getY()}, emitError)))
    return failure();
  return broadcastOperands(op.getOperands(), getElementType(op.getX()),
                           emitError, types);
}

LogicalResult CastOp::verify() {
  return checkShape("the result", getOut(), getShape(getX()),
                    [&] { return emitOpError(); });
}

//===----------------------------------------------------------------------===//
// Ops that move data
//===----------------------------------------------------------------------===//

LogicalResult ReshapeOp::verify() {
  Dim from = getNumElements(getShape(getX()));
  Dim to = getNumElements(getShape(getOut()));
  // Whether a `floordiv` leaves a remainder shows only when the program runs.
  if (!isCompatible(from, to) && !(from - to).hasOpaqueTerms())
    return emitOpError() << "turns " << from.str() << " elements into "
                         << to.str();
  return success();
}

LogicalResult ExpandOp::verify() {
  if (!broadcastsTo(getShape(getX()), getShape(getOut())))
    return emitOpError() << "cannot broadcast " << toString(getShape(getX()))
                         << " to " << toString(getShape(getOut()));
  return success();
}

Shape SliceOp::getMargins() {
  Shape margins;
  for (auto [size, count, start, step] :
       llvm::zip(getShape(getX()), getShape(getOut()), getStarts().getValues(),
                 getSteps())) {
    if (count == 0)
      continue;
    Dim last = start + (count - 1) * step;
    margins.push_back(step > 0 ? start : last);
    margins.push_back(size - 1 - (step > 0 ? last : start));
  }
  return margins;
}

LogicalResult SliceOp::verify() {
  size_t rank = getRank(getX());
  if (getStarts().getDims().size() != rank || getSteps().size() != rank ||
      getType().getShape().size() != rank)
    return emitOpError() << "needs a start, a step and a result size for each "
                         << "of " << rank << " dimensions";
  if (llvm::is_contained(getSteps(), 0))
    return emitOpError("has a step of zero");
  for (const Dim &margin : getMargins())
    if (Dim(-1).isAtLeast(margin))
      return emitOpError() << "reads outside " << toString(getShape(getX()));
  return success();
}

LogicalResult TransposeOp::inferTypes(Adaptor op, EmitError emitError,
                                      Types &types) {
  Shape shape = getShape(op.getX());
  ArrayRef<int64_t> perm = op.getPerm();
  if (!std::ranges::is_permutation(
          perm, llvm::to_vector(llvm::seq<int64_t>(shape.size()))))
    return fail(emitError, "perm [", perm, "] is not a permutation of ",
                shape.size(), " dimensions");
  types.push_back(
      getTensorType(applyPermutation(shape, perm), getElementType(op.getX())));
  return success();
}

LogicalResult ConcatOp::inferTypes(Adaptor op, EmitError emitError,
                                   Types &types) {
  ValueRange inputs = op.getInputs();
  if (inputs.empty())
    return fail(emitError, "needs at least one operand");
  Shape shape = getShape(inputs[0]);
  if (failed(checkElementTypes(inputs, emitError)) ||
      failed(checkAxis(op.getAxis(), shape.size(), emitError)))
    return failure();
  int64_t axis = normalizeAxis(op.getAxis(), shape.size());
  Dim total;
  shape[axis] = Dim::unknown();
  for (Value input : inputs) {
    if (failed(checkShape("an operand", input, shape, emitError)))
      return failure();
    total = total + getShape(input)[axis];
  }
  shape[axis] = total;
  types.push_back(getTensorType(shape, getElementType(inputs[0])));
  return success();
}

LogicalResult GatherOp::inferTypes(Adaptor op, EmitError emitError,
                                   Types &types) {
  Shape shape = getShape(op.getX()), index = getShape(op.getIndex());
  if (failed(checkAxis(op.getAxis(), shape.size(), emitError)))
    return failure();
  int64_t axis = normalizeAxis(op.getAxis(), shape.size());
  shape.insert(shape.erase(&shape[axis]), index.begin(), index.end());
  types.push_back(getTensorType(shape, getElementType(op.getX())));
  return success();
}

LogicalResult GatherNdOp::inferTypes(Adaptor op, EmitError emitError,
                                     Types &types) {
  Shape x = getShape(op.getX()), shape = getShape(op.getIndex());
  int64_t depth = shape.empty() ? 0 : shape.back().getConstant().value_or(0);
  if (depth < 1 || depth > std::ssize(x))
    return fail(emitError, "index is ", toString(shape),
                ", but its last size must be static and from 1 to ", x.size());
  shape.pop_back();
  shape.append(x.begin() + depth, x.end());
  types.push_back(getTensorType(shape, getElementType(op.getX())));
  return success();
}

static LogicalResult checkIndices(Value arr, Value indices, int64_t axis,
                                  EmitError emitError) {
  Shape shape = getShape(arr);
  if (failed(checkAxis(axis, shape.size(), emitError)))
    return failure();
  shape[normalizeAxis(axis, shape.size())] = Dim::unknown();
  return checkShape("indices", indices, shape, emitError);
}

LogicalResult TakeAlongAxisOp::inferTypes(Adaptor op, EmitError emitError,
                                          Types &types) {
  types.push_back(
      getTensorType(getShape(op.getIndices()), getElementType(op.getArr())));
  return checkIndices(op.getArr(), op.getIndices(), op.getAxis(), emitError);
}

LogicalResult PutAlongAxisOp::inferTypes(Adaptor op, EmitError emitError,
                                         Types &types) {
  if (!llvm::is_contained({"assign", "add", "mul", "amax", "amin"},
                          op.getReduce()))
    return fail(emitError, "has unknown reduce '", op.getReduce(), "'");
  types.push_back(op.getArr().getType());
  return failure(
      failed(checkElementTypes({op.getArr(), op.getValues()}, emitError)) ||
      failed(checkIndices(op.getArr(), op.getIndices(), op.getAxis(),
                          emitError)) ||
      failed(checkShape("values", op.getValues(), getShape(op.getIndices()),
                        emitError)));
}

//===----------------------------------------------------------------------===//
// Reductions and products
//===----------------------------------------------------------------------===//

LogicalResult CumsumOp::inferTypes(Adaptor op, EmitError emitError,
                                   Types &types) {
  types.push_back(op.getX().getType());
  return checkAxis(op.getAxis(), getRank(op.getX()), emitError);
}

LogicalResult pd::detail::inferReduction(Value x, ArrayRef<int64_t> axes,
                                         bool keepdim, EmitError emitError,
                                         Types &types) {
  int64_t rank = getRank(x);
  if (axes.empty())
    return fail(emitError, "needs at least one axis");
  SmallVector<bool> reduced(rank);
  for (int64_t axis : axes) {
    if (failed(checkAxis(axis, rank, emitError)))
      return failure();
    if (std::exchange(reduced[normalizeAxis(axis, rank)], true))
      return fail(emitError, "reduces axis ", axis, " twice");
  }
  Shape shape;
  for (auto [dim, isReduced] : llvm::zip(getShape(x), reduced))
    if (!isReduced || keepdim)
      shape.push_back(isReduced ? Dim(1) : dim);
  types.push_back(getTensorType(shape, getElementType(x)));
  return success();
}

FailureOr<Shape> pd::inferProduct(Value x, Value y, bool transposeX,
                                  bool transposeY, EmitError emitError) {
  Shape lhs = getShape(x), rhs = getShape(y);
  if (lhs.size() < 2 || rhs.size() < 2)
    return fail(emitError, "needs operands of rank 2 or more, not ",
                toString(lhs), " and ", toString(rhs));
  Dim lhsDepth = lhs.pop_back_val(), rows = lhs.pop_back_val();
  Dim columns = rhs.pop_back_val(), rhsDepth = rhs.pop_back_val();
  if (transposeX)
    std::swap(rows, lhsDepth);
  if (transposeY)
    std::swap(columns, rhsDepth);
  if (!isCompatible(lhsDepth, rhsDepth))
    return fail(emitError, "contracts size ", lhsDepth.str(),
                " of x with size ", rhsDepth.str(), " of y");
  std::optional<Shape> shape = broadcast(lhs, rhs);
  if (!shape)
    return fail(emitError, "cannot broadcast batch sizes ", toString(lhs),
                " with ", toString(rhs));
  shape->append({rows, columns});
  return *shape;
}

LogicalResult MatmulOp::inferTypes(Adaptor op, EmitError emitError,
                                   Types &types) {
  FailureOr<Shape> shape = inferProduct(
      op.getX(), op.getY(), op.getTransposeX(), op.getTransposeY(), emitError);
  if (failed(shape) || failed(checkElementTypes(op.getOperands(), emitError)))
    return failure();
  Type element = getElementType(op.getX());
  if (!isa<FloatType>(element) && !op.getAlpha().isExactlyValue(1))
    return fail(emitError, "takes alpha only on floats");
  types.push_back(getTensorType(*shape, element));
  return success();
}

LogicalResult SoftmaxOp::inferTypes(Adaptor op, EmitError emitError,
                                    Types &types) {
  types.push_back(op.getX().getType());
  return checkAxis(op.getAxis(), getRank(op.getX()), emitError);
}

LogicalResult pd::checkRequiredSegments(ArrayRef<int32_t> sizes, size_t count,
                                        EmitError emitError) {
  for (auto [index, size] : llvm::enumerate(sizes.take_front(count)))
    if (size != 1)
      return fail(emitError, "needs one value for operand ", index, ", not ",
                  size);
  return success();
}

LogicalResult pd::checkNorm(Value x, Value scale, Value bias, int64_t axis,
                            EmitError emitError) {
  Shape shape = getShape(x);
  if (failed(checkAxis(axis, shape.size(), emitError)))
    return failure();
  Dim width = getNumElements(
      ArrayRef(shape).drop_front(normalizeAxis(axis, shape.size())));
  return failure(
      (scale && failed(checkShape("scale", scale, width, emitError))) ||
      (bias && failed(checkShape("bias", bias, width, emitError))));
}

LogicalResult LayerNormOp::inferTypes(Adaptor op, EmitError emitError,
                                      Types &types) {
  return inferNorm(op, emitError, types);
}

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

LogicalResult AddGradOp::inferTypes(Adaptor op, EmitError emitError,
                                    Types &types) {
  SmallVector<Type, 1> sum;
  types.append({op.getX().getType(), op.getY().getType()});
  return failure(
      failed(checkElementTypes(op.getOperands(), emitError)) ||
      failed(broadcastOperands({op.getX(), op.getY()},
                               getElementType(op.getX()), emitError, sum)) ||
      failed(checkShape("out_grad", op.getOutGrad(), getShape(sum[0]),
                        emitError)));
}

LogicalResult MatmulGradOp::inferTypes(Adaptor op, EmitError emitError,
                                       Types &types) {
  FailureOr<Shape> shape = inferProduct(
      op.getX(), op.getY(), op.getTransposeX(), op.getTransposeY(), emitError);
  types.append({op.getX().getType(), op.getY().getType()});
  return failure(
      failed(shape) || failed(checkElementTypes(op.getOperands(), emitError)) ||
      failed(checkShape("out_grad", op.getOutGrad(), *shape, emitError)));
}
