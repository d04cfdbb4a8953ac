//===- OnnxResize.cpp - Resize, one axis at a time ------------------------===//

#include "Fold.h"
#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
class Resizer {
public:
  Resizer(OnnxNode &node, GraphBuilder &b);
  /// `scale` is null if the node gives sizes.
  Value resize(Value x, int64_t axis, const Dim &size, Value scale);

private:
  Value toFloat(const Dim &size) { return b.cast(b.index(size), f32); }
  Value getSources(const Dim &from, const Dim &to, Value scale);
  Value pickNearest(Value sources);
  Value getWeight(Value distance, bool isNear);

  GraphBuilder &b;
  Type f32;
  StringRef mode, mapping, rounding;
  double cubicCoefficient;
};
} // namespace

Resizer::Resizer(OnnxNode &node, GraphBuilder &b)
    : b(b), f32(Float32Type::get(b.getContext())),
      mode(node.getString("mode", "nearest")),
      mapping(node.getString("coordinate_transformation_mode", "half_pixel")),
      rounding(node.getString("nearest_mode", "round_prefer_floor")),
      cubicCoefficient(node.getFloat("cubic_coeff_a", -0.75F)) {
  auto check = [&](StringRef value, ArrayRef<StringRef> supported) {
    if (!llvm::is_contained(supported, value))
      b.fail("mode '" + value + "' is not supported");
  };
  check(mode, {"nearest", "linear", "cubic"});
  check(mapping,
        {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"});
  check(rounding, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  check(node.getString("keep_aspect_ratio_policy", "stretch"), {"stretch"});
  node.getFloat("extrapolation_value", 0); // Only for a refused mode.
  for (StringRef name : {"antialias", "exclude_outside"})
    if (node.getInt(name, 0))
      b.fail("attribute '" + name + "' is not supported");
}

/// Where in the input each place of the result lies.
Value Resizer::getSources(const Dim &from, const Dim &to, Value scale) {
  Value places = b.cast(b.positions(to), f32);
  if (mapping == "align_corners") {
    places = b.infer<MultiplyOp>(places, toFloat(from - 1));
    return b.infer<DivideOp>(places, toFloat(Dim::max(to - 1, 1)));
  }
  if (!scale)
    scale = b.infer<DivideOp>(toFloat(to), toFloat(from));
  if (mapping == "asymmetric")
    return b.infer<DivideOp>(places, scale);
  places = b.infer<DivideOp>(b.withScalar<AddOp>(places, 0.5), scale);
  places = b.withScalar<SubtractOp>(places, 0.5);
  if (mapping == "pytorch_half_pixel")
    places = b.infer<MultiplyOp>(places, toFloat(Dim::min(to - 1, 1)));
  return places;
}

Value Resizer::pickNearest(Value sources) {
  if (rounding == "round_prefer_floor")
    return b.unary<CeilOp>(b.withScalar<SubtractOp>(sources, 0.5));
  if (rounding == "round_prefer_ceil")
    return b.unary<FloorOp>(b.withScalar<AddOp>(sources, 0.5));
  return rounding == "floor" ? b.unary<FloorOp>(sources)
                             : b.unary<CeilOp>(sources);
}

/// A polynomial in the distance, which is at most 1 if `isNear`.
Value Resizer::getWeight(Value distance, bool isNear) {
  double a = cubicCoefficient;
  using Terms = SmallVector<double, 4>;
  Terms terms = mode == "linear" ? Terms{-1, 1}
                : isNear         ? Terms{a + 2, -a - 3, 0, 1}
                                 : Terms{a, -5 * a, 8 * a, -4 * a};
  Value weight = b.scalar(terms.front(), f32);
  for (double term : llvm::drop_begin(terms))
    weight = b.withScalar<AddOp>(b.infer<MultiplyOp>(weight, distance), term);
  return weight;
}

Value Resizer::resize(Value x, int64_t axis, const Dim &size, Value scale) {
  Shape shape = getShape(x);
  b.assumeAtLeast(shape[axis], 1);
  auto read = [&](Value places) {
    places = b.cast(places, IntegerType::get(b.getContext(), 64));
    places = b.withScalar<MaximumOp>(places, 0);
    return b.infer<GatherOp>(
        x, b.infer<MinimumOp>(places, b.index(shape[axis] - 1)), axis);
  };
  Value sources = getSources(shape[axis], size, scale);
  if (mode == "nearest")
    return read(pickNearest(sources));
  if (!isa<FloatType>(getElementType(x)))
    return b.fail("interpolates only floats");

  int reach = mode == "linear" ? 1 : 2;
  Value below = b.unary<FloorOp>(sources), sum;
  for (int tap = 1 - reach; tap <= reach; ++tap) {
    Value places = b.withScalar<AddOp>(below, tap);
    Value weight =
        getWeight(b.unary<AbsOp>(b.infer<SubtractOp>(places, sources)),
                  tap == 0 || tap == 1);
    weight = b.regroup(b.cast(weight, getElementType(x)), 1, 0,
                       Shape(shape.size() - axis - 1, 1));
    Value term = b.infer<MultiplyOp>(read(places), weight);
    sum = sum ? b.infer<AddOp>(sum, term) : term;
  }
  return sum;
}

static Value convertResize(OnnxNode &node, GraphBuilder &b) {
  Resizer resizer(node, b);
  Shape shape = getShape(node[0]);
  auto axes = node.getInts("axes").value_or(
      llvm::to_vector(llvm::seq(std::ssize(shape))));
  Shape sizes = node[3] ? node.getSizes(3) : Shape();
  SmallVector<double> scales;
  if (sizes.empty() && node[2])
    scales = b.getFloats(node[2]).value_or(scales);
  if (sizes.size() + scales.size() != axes.size())
    return b.fail("needs a size or a constant scale for each axis");

  Value x = b.widen(node[0]);
  Type f32 = Float32Type::get(b.getContext());
  for (auto [i, signedAxis] : llvm::enumerate(axes)) {
    std::optional<int64_t> axis = node.checkAxis(signedAxis, shape.size());
    if (!axis || b.getError())
      return {};
    if (scales.empty() ? sizes[i] == shape[*axis] : scales[i] == 1)
      continue;
    Value scale;
    if (!scales.empty()) {
      scale = b.scalar(scales[i], f32);
      Value scaled =
          b.infer<MultiplyOp>(b.cast(b.index(shape[*axis]), f32), scale);
      std::optional<Shape> known = getKnownElements(
          b.cast(scaled, IntegerType::get(b.getContext(), 64)));
      if (!known)
        return b.fail("cannot scale size " + shape[*axis].str() + " by " +
                      std::to_string(scales[i]));
      sizes.push_back(known->front());
    }
    x = resizer.resize(x, *axis, scale ? sizes.back() : sizes[i], scale);
  }
  return b.cast(x, getElementType(node[0]));
}

void fuse::addOnnxResize(OnnxConverters &converters) {
  converters.insert({"Resize", {1, 4, convertResize}});
}
