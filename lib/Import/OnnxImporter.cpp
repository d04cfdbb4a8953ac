//===- OnnxImporter.cpp - Imports ONNX models into the pd dialect ---------===//

#include "fuse/Import/Onnx.h"

#include "Fold.h"
#include "MainFunction.h"
#include "NodeConverter.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;

namespace {
struct Input {
  StringRef name;
  Type elementType;
  Shape shape;
};

/// The inputs whose shapes hold a symbol, and the first node to read one.
struct SymbolUses {
  llvm::SetVector<Input *> inputs;
  int firstNode = INT_MAX;
};

class Importer {
public:
  Importer(const OnnxFile &file, func::FuncOp function, Weights &weights)
      : file(file), graph(file.getModel().graph()), function(function),
        builder(function.addEntryBlock(), function.getLoc(), weights),
        nodes(file, builder,
              [this](StringRef name) { return getSymbol(name); }) {}

  llvm::Error run(ActualInputs actual);

private:
  llvm::Error readInput(const onnx::ValueInfoProto &info, ActualInputs actual);
  void addUses(ArrayRef<Dim> sizes, Input *input, int node);
  void addArguments();
  Dim getSymbol(StringRef name);
  llvm::Error convertNodes();
  int substitute(ArrayRef<GraphBuilder::Substitution> choices);
  llvm::Error addResults();

  const OnnxFile &file;
  const onnx::GraphProto &graph;
  func::FuncOp function;
  GraphBuilder builder;
  NodeConverter nodes;
  std::vector<Input> inputs;
  llvm::StringMap<SymbolUses> symbolUses;
  llvm::StringMap<int64_t> actualSizes;
  /// What each symbol was replaced with, which may hold ones replaced later.
  llvm::StringMap<Dim> replacements;
  /// The state before each node so far.
  std::vector<NodeConverter::Checkpoint> before;
};
} // namespace

llvm::Error Importer::readInput(const onnx::ValueInfoProto &info,
                                ActualInputs actual) {
  auto refuse = [&](const Twine &why) {
    return createStringError("input '" + info.name() + "' " + why);
  };
  const onnx::TypeProto::Tensor &type = info.type().tensor_type();
  if (!info.type().has_tensor_type() || (!type.has_shape() && !actual.getShape))
    return refuse("is not a tensor of known rank");
  llvm::Expected<Type> elementType = file.getElementType(type.elem_type());
  if (!elementType)
    return refuse(toString(elementType.takeError()));

  Shape shape = getDeclaredShape(type, info.name());
  if (actual.getShape) {
    llvm::Expected<std::vector<int64_t>> sizes = actual.getShape(info.name());
    if (!sizes)
      return sizes.takeError();
    Shape given(sizes->begin(), sizes->end()), expected = shape;
    for (auto [dim, size] : llvm::zip(expected, *sizes))
      if (std::optional<StringRef> symbol = dim.getSymbol())
        dim = actualSizes.try_emplace(*symbol, size).first->second;
    if (type.has_shape() && given != expected)
      return refuse("has shape " + toString(given) + ", expected " +
                    toString(shape));
    shape = given;
  }
  inputs.push_back({info.name(), *elementType, shape});
  return llvm::Error::success();
}

/// `input` is null for the result of an opaque op.
void Importer::addUses(ArrayRef<Dim> sizes, Input *input, int node) {
  for (const Dim &size : sizes) {
    forEachSymbol(size, [&](StringRef symbol) {
      SymbolUses &uses = symbolUses[symbol];
      if (input)
        uses.inputs.insert(input);
      uses.firstNode = std::min(uses.firstNode, node);
    });
  }
}

Dim Importer::getSymbol(StringRef name) {
  if (auto actual = actualSizes.find(name); actual != actualSizes.end())
    return actual->second;
  auto replaced = replacements.find(name);
  if (replaced == replacements.end()) {
    addUses(Dim::symbol(name), nullptr, before.size() - 1);
    return Dim::symbol(name);
  }
  Dim size = replaced->second;
  forEachSymbol(replaced->second, [&](StringRef symbol) {
    size = size.substitute(symbol, getSymbol(symbol));
  });
  return size;
}

void Importer::addArguments() {
  llvm::StringMap<int> firstUses;
  for (auto [index, node] : llvm::enumerate(graph.node()))
    forEachRead(node, [&, first = index](StringRef name) {
      firstUses.try_emplace(name, first);
    });

  for (Input &input : inputs) {
    addUses(input.shape, &input,
            firstUses.try_emplace(input.name, INT_MAX).first->second);
    nodes.define(input.name, function.front().addArgument(
                                 getTensorType(input.shape, input.elementType),
                                 function.getLoc()));
  }
}

/// Takes the choice that changes the fewest nodes, and returns the first one.
/// Where each layer has inputs with names of their own, only it is redone.
int Importer::substitute(ArrayRef<GraphBuilder::Substitution> choices) {
  const auto &best =
      *std::ranges::max_element(choices, {}, [&](const auto &choice) {
        return symbolUses.at(choice.symbol).firstNode;
      });
  SymbolUses uses = symbolUses.at(best.symbol);
  replacements[best.symbol] = best.value;
  for (Input *input : uses.inputs) {
    for (Dim &dim : input->shape)
      dim = dim.substitute(best.symbol, best.value);
    addUses(best.value, input, uses.firstNode);
    nodes.lookup(input->name)
        .setType(getTensorType(input->shape, input->elementType));
  }
  return uses.firstNode;
}

llvm::Error Importer::convertNodes() {
  while (std::ssize(before) < graph.node_size()) {
    const onnx::NodeProto &node = graph.node(before.size());
    before.push_back(nodes.getCheckpoint());
    nodes.convert(node);
    if (!builder.getError())
      continue;

    // Each further attempt has one symbol or one clamp less.
    int first = 0;
    if (!builder.getSubstitutions().empty())
      first = substitute(builder.getSubstitutions());
    else if (!builder.dropBlamedClamp())
      return createStringError(*builder.getError());
    nodes.rollBack(before[first]);
    before.resize(first);
  }
  return llvm::Error::success();
}

llvm::Error Importer::addResults() {
  NamedResults results;
  for (const onnx::ValueInfoProto &output : graph.output())
    if (!results.contains(output.name()))
      results[output.name()] = nodes.lookup(output.name());
  if (builder.getError())
    return createStringError("in the outputs: " + *builder.getError());
  finishMain(function,
             llvm::map_to_vector(inputs,
                                 [](const Input &input) { return input.name; }),
             results, builder.getAssumptions());
  return llvm::Error::success();
}

llvm::Error Importer::run(ActualInputs actual) {
  llvm::StringSet<> seen;
  for (const onnx::ValueInfoProto &info : graph.input()) {
    if (!seen.insert(info.name()).second)
      return createStringError("two inputs are named '" + info.name() + "'");
    if (!nodes.hasInitializer(info.name()) ||
        (actual.isGiven && actual.isGiven(info.name())))
      if (llvm::Error error = readInput(info, actual))
        return error;
  }

  addArguments();
  if (llvm::Error error = convertNodes())
    return error;
  return addResults();
}

llvm::Expected<OwningOpRef<ModuleOp>> fuse::importOnnx(StringRef path,
                                                       MLIRContext &context,
                                                       Weights &weights,
                                                       ActualInputs actual) {
  context.loadDialect<PdDialect, func::FuncDialect>();
  OnnxFile file(path, context, weights);
  if (llvm::Error error = file.read())
    return error;
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  if (llvm::Error error = Importer(file, addMain(*module), weights).run(actual))
    return createStringError(path + ": " + toString(std::move(error)));
  return module;
}
