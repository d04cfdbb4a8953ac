//===- PaddleImporter.cpp - Imports Paddle programs into the pd dialect ---===//

#include "fuse/Import/Paddle.h"

#include "Fold.h"
#include "MainFunction.h"
#include "PaddleNode.h"

#include <unordered_map>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;

/// Null for an op that Fuse does not know.
static const PaddleConverter *findConverter(StringRef name) {
  static const PaddleConverters converters = [] {
    PaddleConverters all;
    addPaddleElementwiseOps(all);
    addPaddleLayerOps(all);
    addPaddleShapeOps(all);
    return all;
  }();
  if (!name.consume_front("pd_op."))
    return nullptr;
  name.consume_back("_");
  auto found = converters.find(name);
  return found == converters.end() ? nullptr : &found->second;
}

/// Makes later readers of what an in-place op overwrites read its result.
static llvm::Error followInPlaceOps(MutableArrayRef<PaddleOp> ops) {
  // By the id of a value, that of the first one in its memory, and the reverse.
  std::unordered_map<int64_t, int64_t> origins, latest;
  std::unordered_map<int64_t, StringRef> stored;
  for (PaddleOp &op : ops) {
    for (int64_t &id : op.operands)
      if (auto origin = origins.find(id); origin != origins.end())
        id = latest[origin->second];
    if (op.isStored)
      stored[op.results[0].id] = *op.attributes.getString("name");
    StringRef name = op.name;
    size_t target = name == "pd_op.where_";
    if (!name.ends_with("_") || name.ends_with("_grad_") ||
        !findConverter(name) || op.operands.size() <= target ||
        op.results.empty())
      continue;
    int64_t id = op.operands[target];
    if (stored.contains(id))
      return createStringError(name + " changes parameter '" + stored[id] +
                               "', but Fuse keeps no state between runs");
    int64_t origin = origins.try_emplace(id, id).first->second;
    origins[op.results[0].id] = origin;
    latest[origin] = op.results[0].id;
  }
  return llvm::Error::success();
}

namespace {
class Importer {
public:
  Importer(ArrayRef<PaddleOp> ops, const PaddleWeights &stored,
           func::FuncOp function, Weights &weights)
      : ops(ops), stored(stored), function(function),
        builder(function.addEntryBlock(), function.getLoc(), weights) {}

  llvm::Error run(ActualInputs actual);

private:
  llvm::Error addInput(const PaddleOp &op, size_t firstReader,
                       ActualInputs actual);
  Type getType(const PaddleTensorType &declared, const Twine &name,
               size_t firstReader);
  llvm::Error convertOps();
  size_t substitute(ArrayRef<GraphBuilder::Substitution> choices);
  void convert(const PaddleOp &op);
  void convertTupleOp(const PaddleOp &op, ArrayRef<Tensors> operands);
  void convertKnown(const PaddleOp &op, const PaddleConverter &converter,
                    ArrayRef<Tensors> operands);
  void convertOpaque(const PaddleOp &op, bool isSupported);
  void checkType(Value value, const PaddleTensorType &declared);

  ArrayRef<PaddleOp> ops;
  const PaddleWeights &stored;
  func::FuncOp function;
  GraphBuilder builder;
  llvm::MapVector<StringRef, Value> inputs;
  std::unordered_map<int64_t, Tensors> values;
  /// For each symbol, the first op that may see it.
  llvm::StringMap<size_t> firstReaders;
  /// In the order in which they were found.
  std::vector<GraphBuilder::Substitution> replacements;
  /// The state before each op so far.
  std::vector<GraphBuilder::Checkpoint> before;
  size_t firstOpaque = SIZE_MAX;
};
} // namespace

/// Paddle does not name dynamic sizes, so each starts as a symbol of its own.
Type Importer::getType(const PaddleTensorType &declared, const Twine &name,
                       size_t firstReader) {
  Shape shape(declared.dims.begin(), declared.dims.end());
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (declared.dims[axis] >= 0)
      continue;
    std::string symbol = (name + "_" + Twine(axis)).str();
    firstReaders.try_emplace(symbol, firstReader);
    size = Dim::symbol(symbol);
    for (const auto &replacement : replacements)
      size = size.substitute(replacement.symbol, replacement.value);
  }
  return getTensorType(shape, declared.elementType);
}

llvm::Error Importer::addInput(const PaddleOp &op, size_t firstReader,
                               ActualInputs actual) {
  StringRef name = *op.attributes.getString("name");
  PaddleTensorType type = op.results[0].types[0];
  if (inputs.contains(name))
    return op.isStored
               ? llvm::Error::success()
               : createStringError("two inputs are named '" + name + "'");
  if (!type.elementType)
    return createStringError("input '" + name + "' has an unsupported type");
  if (actual.getShape) {
    llvm::Expected<std::vector<int64_t>> sizes = actual.getShape(name);
    if (!sizes)
      return sizes.takeError();
    if (!std::ranges::equal(type.dims, *sizes,
                            [](int64_t declared, int64_t size) {
                              return declared < 0 || declared == size;
                            }))
      return createStringError("input '" + name + "' has shape " +
                               toString(Shape(sizes->begin(), sizes->end())) +
                               ", expected " +
                               toString(getShape(getType(type, name, 0))));
    type.dims = *sizes;
  }
  inputs[name] = function.front().addArgument(getType(type, name, firstReader),
                                              function.getLoc());
  return llvm::Error::success();
}

/// Takes the choice that changes the fewest ops, and returns the first one.
size_t Importer::substitute(ArrayRef<GraphBuilder::Substitution> choices) {
  const auto &best = replacements.emplace_back(
      *std::ranges::max_element(choices, {}, [&](const auto &choice) {
        return firstReaders.at(choice.symbol);
      }));
  size_t first = firstReaders.at(best.symbol);
  forEachSymbol(best.value, [&](StringRef symbol) {
    firstReaders[symbol] = std::min(firstReaders[symbol], first);
  });
  for (Value input : function.front().getArguments()) {
    Shape shape = getShape(input);
    for (Dim &size : shape)
      size = size.substitute(best.symbol, best.value);
    input.setType(getTensorType(shape, getElementType(input)));
  }
  return first;
}

void Importer::convertOpaque(const PaddleOp &op, bool isSupported) {
  size_t position = before.size() - 1;
  firstOpaque = std::min(firstOpaque, position);
  Tensors operands;
  for (int64_t id : op.operands)
    llvm::copy_if(values[id], std::back_inserter(operands),
                  [](Value value) { return value; });
  SmallVector<Type> types;
  for (const PaddleOp::Result &result : op.results)
    for (const PaddleTensorType &type : result.types)
      if (type.elementType)
        types.push_back(
            getType(type, "op" + Twine(position) + "_" + Twine(types.size()),
                    position));
  SmallVector<Value> made =
      builder.opaque(op.name, operands, types, isSupported);
  const Value *next = made.begin();
  for (const PaddleOp::Result &result : op.results) {
    Tensors tensors;
    for (const PaddleTensorType &type : result.types)
      tensors.push_back(type.elementType ? *next++ : Value());
    values[result.id] = tensors;
  }
}

void Importer::convertTupleOp(const PaddleOp &op, ArrayRef<Tensors> operands) {
  Tensors members;
  for (const Tensors &operand : operands)
    members.append(operand.empty() ? Tensors(1) : operand);
  if (op.name == "builtin.slice") {
    uint64_t index = op.attributes.getInteger("index").value_or(-1);
    members = index < members.size() ? Tensors{members[index]} : Tensors();
  }
  if (op.name == "builtin.combine" && op.results.size() == 1)
    values[op.results[0].id] = members;
  else if (members.size() != op.results.size())
    builder.fail("has results that do not fit its tuple");
  else
    for (auto [result, member] : llvm::zip(op.results, members))
      values[result.id] = {member};
}

/// Paddle's own inference would show a meaning that a converter has missed.
void Importer::checkType(Value value, const PaddleTensorType &declared) {
  if (!value || !declared.elementType)
    return;
  Shape shape = getShape(value);
  if (getElementType(value) != declared.elementType)
    builder.fail("gives another element type than the program declares");
  if (!std::ranges::equal(
          shape, declared.dims, [](const Dim &size, int64_t expected) {
            return expected < 0 ||
                   size.getConstant().value_or(expected) == expected;
          }))
    builder.fail("gives shape " + toString(shape) +
                 ", but the program declares " +
                 toString(Shape(declared.dims.begin(), declared.dims.end())));
}

void Importer::convertKnown(const PaddleOp &op,
                            const PaddleConverter &converter,
                            ArrayRef<Tensors> operands) {
  PaddleNode node(op, operands, builder);
  if (operands.size() > converter.signature.size() || op.results.empty())
    builder.fail("has the wrong number of operands or results");
  for (auto [index, kind] : llvm::enumerate(converter.signature)) {
    ArrayRef<Value> tensors = node.getTuple(index);
    if (llvm::is_contained(tensors, Value()) ||
        (kind != '?' && tensors.empty()) || (kind == 't' && tensors.size() > 1))
      builder.fail("operand " + Twine(index) +
                   " is missing or of an unsupported type");
  }
  if (builder.getError())
    return;
  Value first = converter.convert(node, builder);
  SmallVector<Tensors, 3> results = {node.tuple.value_or(Tensors{first})};
  results.append(node.moreResults);
  if (builder.getError() || op.results.size() > results.size()) {
    builder.fail("has too many results");
    return;
  }
  for (auto [value, type] : llvm::zip(results[0], op.results[0].types))
    checkType(value, type);
  for (auto [result, tensors] : llvm::zip(op.results, results))
    values[result.id] = tensors;
}

void Importer::convert(const PaddleOp &op) {
  std::optional<StringRef> layer = op.attributes.getString("struct_name");
  builder.setLocation(NameLoc::get(
      StringAttr::get(builder.getContext(), layer.value_or("") + op.name)));
  values.erase(0); // Absent operands and unused results share this id.
  SmallVector<Tensors> operands;
  for (int64_t id : op.operands)
    operands.push_back(values[id]);

  StringRef name = op.attributes.getString("name").value_or("");
  if (op.isStored || op.name == "pd_op.data" || op.name == "pd_op.feed")
    values[op.results[0].id] = {
        inputs.contains(name)
            ? inputs[name]
            : builder.tensor(name, stored.find(name)->second)};
  else if (llvm::is_contained(
               {"builtin.combine", "builtin.split", "builtin.slice"}, op.name))
    convertTupleOp(op, operands);
  else if (const PaddleConverter *converter = findConverter(op.name))
    convertKnown(op, *converter, operands);
  else if (op.name != "pd_op.fetch")
    convertOpaque(op, /*isSupported=*/false);
}

llvm::Error Importer::convertOps() {
  while (before.size() < ops.size()) {
    size_t position = before.size();
    const PaddleOp &op = ops[position];
    before.push_back(builder.getCheckpoint());
    convert(op);
    if (!builder.getError())
      continue;

    // Each further attempt has one symbol or one clamp less.
    size_t first = 0;
    if (!builder.getSubstitutions().empty()) {
      first = substitute(builder.getSubstitutions());
    } else if (!builder.dropBlamedClamp()) {
      if (position < firstOpaque)
        return createStringError("op " + Twine(position) + " (" + op.name +
                                 "): " + *builder.getError());
      // It may need the value of an op that Fuse does not know.
      builder.rollBack(before.back());
      convertOpaque(op, /*isSupported=*/true);
      continue;
    }
    builder.rollBack(before[first]);
    before.resize(first);
  }
  return llvm::Error::success();
}

llvm::Error Importer::run(ActualInputs actual) {
  std::unordered_map<int64_t, size_t> readers;
  for (auto [position, op] : llvm::enumerate(ops))
    for (int64_t id : op.operands)
      readers.try_emplace(id, position);
  for (const PaddleOp &op : ops) {
    bool isInput =
        op.isStored
            ? actual.isGiven && actual.isGiven(*op.attributes.getString("name"))
            : op.name == "pd_op.data" || op.name == "pd_op.feed";
    if (isInput)
      if (llvm::Error error = addInput(
              op,
              readers.try_emplace(op.results[0].id, ops.size()).first->second,
              actual))
        return error;
  }
  if (llvm::Error error = convertOps())
    return error;

  NamedResults results;
  for (const PaddleOp &op : ops) {
    if (op.name != "pd_op.fetch")
      continue;
    StringRef name = op.attributes.getString("name").value_or("");
    const Tensors &fetched = values[op.operands.empty() ? 0 : op.operands[0]];
    if (name.empty() || fetched.size() != 1 || !fetched[0])
      return createStringError("output '" + name +
                               "' is not a named tensor of a supported type");
    if (results.try_emplace(name, fetched[0]).first->second != fetched[0])
      return createStringError("two outputs are named '" + name + "'");
  }
  if (results.empty())
    return createStringError(
        "has no fetch op, so it has no outputs; "
        "examples/save_paddle_training.py shows how to add them");
  finishMain(function, llvm::to_vector(llvm::make_first_range(inputs)), results,
             builder.getAssumptions());
  return llvm::Error::success();
}

llvm::Expected<OwningOpRef<ModuleOp>> fuse::importPaddle(StringRef path,
                                                         MLIRContext &context,
                                                         Weights &weights,
                                                         ActualInputs actual) {
  context.loadDialect<PdDialect, func::FuncDialect>();
  auto locate = [&](llvm::Error error) {
    return createStringError(path + ": " + toString(std::move(error)));
  };
  llvm::Expected<StringRef> text = weights.mapFile(path);
  if (!text)
    return text.takeError();
  llvm::Expected<std::vector<PaddleOp>> ops =
      parsePaddleProgram(*text, context);
  if (!ops)
    return locate(ops.takeError());
  if (llvm::Error error = followInPlaceOps(*ops))
    return locate(std::move(error));
  llvm::Expected<PaddleWeights> stored = readPaddleWeights(path, *ops, weights);
  if (!stored)
    return stored.takeError();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  if (llvm::Error error =
          Importer(*ops, *stored, addMain(*module), weights).run(actual))
    return locate(std::move(error));
  return module;
}
