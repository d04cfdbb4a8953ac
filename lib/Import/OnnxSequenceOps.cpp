//===- OnnxSequenceOps.cpp - Sequences whose length is static -------------===//
//
// Exporters write `split`, `unbind` and lists this way. A sequence lives only
// during import, as an op that holds its elements.
//
//===----------------------------------------------------------------------===//

#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Beyond this, an op for each element would not be worth compiling.
static constexpr int64_t maxLength = 1 << 16;

static SmallVector<Value> getElements(OnnxNode &node) {
  return node[0].getDefiningOp()->getOperands();
}

/// Takes positions from `-count` to `last`.
static std::optional<int64_t> getPosition(OnnxNode &node, GraphBuilder &b,
                                          size_t input, int64_t count,
                                          int64_t last) {
  SmallVector<int64_t> given = node.getConstants(input);
  if (given.size() == 1 && given[0] >= -count && given[0] <= last)
    return normalizeAxis(given[0], count);
  b.fail("needs one position in a sequence of " + Twine(count));
  return std::nullopt;
}

static Value convertConstruct(OnnxNode &node, GraphBuilder &b) {
  node.getInt("dtype", 0);
  return b.sequence(node.getInputs());
}

static Value convertAt(OnnxNode &node, GraphBuilder &b) {
  SmallVector<Value> elements = getElements(node);
  int64_t count = elements.size();
  std::optional<int64_t> position = getPosition(node, b, 1, count, count - 1);
  return position ? elements[*position] : Value();
}

static Value convertInsert(OnnxNode &node, GraphBuilder &b) {
  SmallVector<Value> elements = getElements(node);
  int64_t count = elements.size();
  std::optional<int64_t> position =
      node[2] ? getPosition(node, b, 2, count, count) : count;
  elements.insert(elements.begin() + position.value_or(0), node[1]);
  return b.sequence(elements);
}

static Value convertLength(OnnxNode &node, GraphBuilder &b) {
  return b.index(std::ssize(getElements(node)));
}

static Value convertSplit(OnnxNode &node, GraphBuilder &b) {
  bool dropsAxis = !node.getInt("keepdims", 1) && !node[1];
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(node[0]));
  Shape sizes = node[1] ? node.getSizes(1) : Shape{1};
  if (b.getError() || !axis)
    return {};
  Dim total = getShape(node[0])[*axis], start;
  if (!node[1] || !getRank(node[1])) {
    Dim each = sizes.pop_back_val();
    std::optional<int64_t> whole = Dim::floorDiv(total, each).getConstant();
    if (!whole || !each.isAtLeast(1) || *whole > maxLength)
      return b.fail("cannot split size " + total.str() + " into a static " +
                    "number of parts of size " + each.str());
    sizes.assign(*whole, each);
    if (total != each * *whole)
      sizes.push_back(total - each * *whole);
  }
  SmallVector<Value> parts;
  for (const Dim &size : sizes) {
    Value part = b.slice(node[0], *axis, start, size);
    parts.push_back(dropsAxis ? b.regroup(part, *axis, 1, {}) : part);
    start = start + size;
  }
  b.requireEqual(total, start);
  return b.sequence(parts);
}

static Value convertConcat(OnnxNode &node, GraphBuilder &b) {
  SmallVector<Value> parts = getElements(node);
  if (parts.empty() || !llvm::all_equal(llvm::map_range(parts, getRank)))
    return b.fail("needs one or more tensors of one rank");
  bool stacks = node.getInt("new_axis", 0);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis"), getRank(parts[0]) + stacks);
  if (!axis)
    return {};
  if (stacks)
    for (Value &part : parts)
      part = b.regroup(part, *axis, 0, {1});
  return b.concat(parts, *axis);
}

void fuse::addOnnxSequenceOps(OnnxConverters &converters) {
  constexpr bool takesSequence = true;
  converters.insert({
      {"ConcatFromSequence", {1, 1, convertConcat, takesSequence}},
      {"SequenceAt", {2, 2, convertAt, takesSequence}},
      {"SequenceConstruct", {1, OnnxConverter::anyNumber, convertConstruct}},
      {"SequenceEmpty", {0, 0, convertConstruct}},
      {"SequenceInsert", {2, 3, convertInsert, takesSequence}},
      {"SequenceLength", {1, 1, convertLength, takesSequence}},
      {"SplitToSequence", {1, 2, convertSplit}},
  });
}
