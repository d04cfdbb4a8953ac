// Generates rules and IR from fixed seeds.

#include "Workload.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace mlir;
using namespace fuse::bench;

constexpr int32_t permutations[][3] = {
    {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
constexpr float constants[] = {0.5, 2, 3, -1, 0.125, 0.044715};
/// Graphs draw on this many distinct matches, and as many near misses.
constexpr size_t poolSize = 2000;

static RankedTensorType getTensorType(MLIRContext *context) {
  return RankedTensorType::get({4, 4, 4}, Float32Type::get(context));
}

StringRef Link::getOpName() const {
  static constexpr StringLiteral names[] = {
      "tosa.exp",       "tosa.tanh", "tosa.sigmoid", "tosa.erf", "tosa.reverse",
      "tosa.transpose", "tosa.sub",  "tosa.pow",     "tosa.add"};
  return names[kind];
}

ArrayRef<int32_t> Link::getPermutation() const { return permutations[choice]; }

float Link::getConstant() const { return constants[choice - 1]; }

Attribute Link::getAttribute(MLIRContext *context) const {
  if (kind == Reverse)
    return Builder(context).getI32IntegerAttr(choice);
  if (kind == Transpose)
    return DenseI32ArrayAttr::get(context, getPermutation());
  if (readsConstant())
    return DenseElementsAttr::get(getTensorType(context), getConstant());
  return {};
}

static Link makeLink(std::mt19937 &random, unsigned kind) {
  Link link{static_cast<Link::Kind>(kind)};
  if (kind == Link::Reverse)
    link.choice = random() % 3;
  else if (kind == Link::Transpose)
    link.choice = random() % std::size(permutations);
  else if (link.isBinary() && random() % 3 != 0)
    link.choice = 1 + random() % std::size(constants);
  return link;
}

static Link makeLink(std::mt19937 &random) {
  return makeLink(random, random() % (Link::Add + 1));
}

/// Changes one op, or just its attribute or constant.
static void mutate(Chain &chain, std::mt19937 &random) {
  Link &link = chain[random() % chain.size()];
  link = random() % 2 ? makeLink(random) : makeLink(random, link.kind);
}

std::vector<Chain> fuse::bench::makeRules(size_t count) {
  std::mt19937 random(1);
  std::vector<Chain> rules;
  while (rules.size() < count) {
    Chain chain;
    if (!rules.empty() && random() % 2) {
      chain = rules[random() % rules.size()];
      mutate(chain, random);
    }
    size_t size = 2 + random() % 3;
    while (chain.size() < size)
      chain.push_back(makeLink(random));
    size_t numInputs =
        1 + llvm::count_if(chain, std::mem_fn(&Link::readsInput));
    if (numInputs <= fusedOpNames.size() && !llvm::is_contained(rules, chain))
      rules.push_back(chain);
  }
  return rules;
}

namespace {

/// A chain in the IR.
struct Site {
  Chain chain;
  /// The link whose value is also used outside the chain, or else 0.
  size_t shared = 0;

  bool matches(const Chain &rule, size_t start) const {
    size_t end = start + rule.size();
    return end <= chain.size() && (shared <= start || shared >= end) &&
           std::equal(rule.begin(), rule.end(), chain.begin() + start,
                      [](Link wanted, Link found) {
                        return wanted == found || (wanted.kind == found.kind &&
                                                   wanted.readsInput());
                      });
  }
};

} // namespace

/// Engines break ties differently, so only one rule may match a whole site.
static Site makeMatch(const Workload &workload, std::mt19937 &random) {
  while (true) {
    Site site{workload.rules[random() % workload.numMatchingRules]};
    if (llvm::count_if(workload.rules, [&](const Chain &rule) {
          return rule.size() == site.chain.size() && site.matches(rule, 0);
        }) == 1)
      return site;
  }
}

/// One near miss in four is a whole source with a user outside.
static Site makeMiss(const Workload &workload, std::mt19937 &random) {
  while (true) {
    Site site{workload.rules[random() % workload.rules.size()]};
    if (random() % 4 == 0)
      site.shared = 1 + random() % (site.chain.size() - 1);
    else
      mutate(site.chain, random);
    if (llvm::none_of(workload.rules, [&](const Chain &rule) {
          return llvm::any_of(llvm::seq(site.chain.size()), [&](size_t start) {
            return site.matches(rule, start);
          });
        }))
      return site;
  }
}

GraphBuilder::GraphBuilder(MLIRContext *context)
    : builder(context), module(ModuleOp::create(builder.getUnknownLoc())) {
  builder.setInsertionPointToStart(module->getBody());
  auto function =
      func::FuncOp::create(builder, module->getLoc(), "graph",
                           builder.getFunctionType(getTensorType(context), {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  input = function.getArgument(0);
}

Value GraphBuilder::add(StringRef name, ValueRange operands,
                        ArrayRef<NamedAttribute> attributes) {
  Location loc =
      FileLineColLoc::get(builder.getContext(), "graph", ++numOps, 1);
  return builder
      .create(OperationState(loc, name, operands, input.getType(), attributes))
      ->getResult(0);
}

Value GraphBuilder::getConstant(Attribute value) {
  Value &constant = constants[value];
  if (!constant) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(input.getParentBlock());
    constant = add("tosa.const", {}, builder.getNamedAttr("values", value));
  }
  return constant;
}

OwningOpRef<ModuleOp> GraphBuilder::finish(ValueRange results) {
  func::ReturnOp::create(builder, module->getLoc(), results)
      .getParentOp()
      .setType(builder.getFunctionType(input.getType(), results));
  return std::move(module);
}

static Value addLink(GraphBuilder &graph, Link link, Value value, Value input,
                     bool swaps) {
  Attribute attr = link.getAttribute(value.getContext());
  if (!link.isBinary() && !attr)
    return graph.add(link.getOpName(), value);
  if (!link.isBinary())
    return graph.add(
        link.getOpName(), value,
        NamedAttribute(link.kind == Link::Reverse ? "axis" : "perms", attr));
  Value other = attr ? graph.getConstant(attr) : input;
  if (swaps && link.kind == Link::Add)
    std::swap(value, other);
  return graph.add(link.getOpName(), {value, other});
}

OwningOpRef<ModuleOp> fuse::bench::makeGraph(const Workload &workload,
                                             MLIRContext *context) {
  std::mt19937 random(2);
  std::vector<Site> matches, misses;
  while (matches.size() < std::min(poolSize, workload.numOps / 4)) {
    matches.push_back(makeMatch(workload, random));
    misses.push_back(makeMiss(workload, random));
  }

  GraphBuilder graph(context);
  std::vector<Value> joins = {graph.input};
  auto getRecent = [&] {
    return joins.rbegin()[random() % std::min<size_t>(joins.size(), 8)];
  };
  size_t numMatched = 0;
  while (graph.numOps < workload.numOps) {
    bool isMatch = numMatched < workload.share * graph.numOps;
    const Site &site = (isMatch ? matches : misses)[random() % misses.size()];
    numMatched += isMatch ? site.chain.size() : 0;
    Value value = joins.back(), residual = getRecent();
    for (size_t index : llvm::reverse(llvm::seq(site.chain.size()))) {
      Value input = getRecent();
      value = addLink(graph, site.chain[index], value, input, random() % 2);
      if (index != 0 && index == site.shared)
        residual = value;
    }
    joins.push_back(graph.add("tosa.maximum", {value, residual}));
  }
  return graph.finish(joins.back());
}

llvm::hash_code fuse::bench::hashGraph(ModuleOp module) {
  DenseMap<Value, size_t> hashes;
  // Each engine has its own context, so attributes are hashed as text.
  DenseMap<Attribute, size_t> attributeHashes;
  size_t sum = 0;
  module.walk([&](Operation *op) {
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return hashes.lookup(value); });
    if (op->hasTrait<OpTrait::IsCommutative>())
      llvm::sort(operands);
    DictionaryAttr attributes = op->getAttrDictionary();
    auto [known, isNew] = attributeHashes.try_emplace(attributes);
    if (isNew)
      known->second = llvm::hash_value(llvm::formatv("{0}", attributes).str());
    size_t hash =
        llvm::hash_combine(op->getName().getStringRef(), known->second,
                           llvm::hash_combine_range(operands));
    for (OpResult result : op->getResults())
      hashes[result] = hash + result.getResultNumber();
    sum += hash;
  });
  return sum;
}
