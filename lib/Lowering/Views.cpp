//===- Views.cpp - Rearranging tensors without copies ---------------------===//

#include "Views.h"

#include "Generic.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static Shape getRowMajorStrides(ArrayRef<Dim> sizes) {
  Shape strides(sizes.size(), 1);
  for (int64_t i = std::ssize(sizes) - 1; i > 0; --i)
    strides[i - 1] = strides[i] * sizes[i];
  return strides;
}

Layout Layout::of(Value value) {
  Shape sizes = getShape(value);
  if (auto view = value.getDefiningOp<ViewOp>())
    return {view.getBase(), view.getOffset().getValue(), sizes,
            view.getStrides().getValues()};
  return {value, 0, sizes, getRowMajorStrides(sizes)};
}

bool Layout::isContiguous() const {
  for (auto [size, stride, expected] :
       llvm::zip(sizes, strides, getRowMajorStrides(sizes)))
    if (size != 1 && stride != expected)
      return false;
  return true;
}

bool Layout::isWhole() const {
  return isContiguous() && offset == 0 &&
         getNumElements(sizes) == getNumElements(getShape(base));
}

Value Layout::build(LocBuilder &b) const {
  if (offset == 0 && sizes == getShape(base) && isContiguous())
    return base;
  return ViewOp::create(b, getTensorType(sizes, getElementType(base)), base,
                        DimAttr::get(b.getContext(), offset),
                        DimsAttr::get(b.getContext(), strides));
}

/// Dimensions whose strides nest form one run of evenly spaced elements. A
/// reshape needs no copy if its dimensions split these runs and join none.
static std::optional<Shape> getReshapedStrides(const Layout &layout,
                                               ArrayRef<Dim> shape) {
  if (layout.isContiguous())
    return getRowMajorStrides(shape);
  struct Run {
    Dim size, stride;
  };
  SmallVector<Run> runs;
  for (auto [size, stride] : llvm::zip(layout.sizes, layout.strides)) {
    if (size == 1)
      continue;
    if (!runs.empty() && runs.back().stride == stride * size)
      runs.back() = {runs.back().size * size, stride};
    else
      runs.push_back({size, stride});
  }

  Shape strides(shape.size(), 1);
  Dim covered = 1;
  for (auto [size, stride] : llvm::reverse(llvm::zip(shape, strides))) {
    if (size == 1)
      continue;
    if (runs.empty())
      return std::nullopt;
    stride = runs.back().stride * covered;
    covered = covered * size;
    if (covered == runs.back().size) {
      runs.pop_back();
      covered = 1;
    }
  }
  return runs.empty() ? std::optional(strides) : std::nullopt;
}

Value fuse::reshapeView(LocBuilder &b, Value x, ArrayRef<Dim> shape) {
  Layout layout = Layout::of(x);
  std::optional<Shape> strides = getReshapedStrides(layout, shape);
  if (!strides)
    return reshapeView(b, buildCopy(b, x), shape);
  return Layout{layout.base, layout.offset, Shape(shape), *strides}.build(b);
}

Value fuse::expandView(LocBuilder &b, Value x, ArrayRef<Dim> shape) {
  Layout layout = Layout::of(x);
  for (auto [size, stride, target] : llvm::zip(
           layout.sizes, layout.strides, shape.take_back(layout.sizes.size())))
    if (size != target)
      stride = 0;
  layout.strides.insert(layout.strides.begin(),
                        shape.size() - layout.sizes.size(), Dim(0));
  layout.sizes = Shape(shape);
  return layout.build(b);
}

Value fuse::transposeView(LocBuilder &b, Value x, ArrayRef<int64_t> perm) {
  Layout layout = Layout::of(x);
  applyPermutationToVector(layout.sizes, perm);
  applyPermutationToVector(layout.strides, perm);
  return layout.build(b);
}

Value fuse::matrixView(LocBuilder &b, Value x, bool transpose) {
  if (!transpose)
    return x;
  auto perm = llvm::to_vector(llvm::seq(getRank(x)));
  std::swap(perm.end()[-1], perm.end()[-2]);
  return transposeView(b, x, perm);
}

Value fuse::sliceView(LocBuilder &b, Value x, ArrayRef<Dim> starts,
                      ArrayRef<int64_t> steps, ArrayRef<Dim> shape) {
  Layout layout = Layout::of(x);
  for (auto [stride, start, step] : llvm::zip(layout.strides, starts, steps)) {
    layout.offset = layout.offset + start * stride;
    stride = stride * step;
  }
  layout.sizes = Shape(shape);
  return layout.build(b);
}
