// Writes a chain as a rule for each engine.

#include "Engines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/PDL/IR/PDL.h"
#include "mlir/Dialect/PDLInterp/IR/PDLInterp.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse::bench;
using llvm::formatv;

constexpr StringLiteral fusedFlags = "#arith.fastmath<contract>";

void fuse::bench::loadDialects(MLIRContext &context) {
  context.loadDialect<func::FuncDialect, math::MathDialect, pdl::PDLDialect,
                      pdl_interp::PDLInterpDialect, tosa::TosaDialect>();
}

/// Link i defines vi and may read the input xi. The chain's own input is last.
static SmallVector<std::string> getInputs(const Chain &rule, StringRef sigil) {
  SmallVector<std::string> inputs;
  for (auto [index, link] : llvm::enumerate(rule))
    if (link.readsInput())
      inputs.push_back(formatv("{0}x{1}", sigil, index));
  inputs.push_back(formatv("{0}v{1}", sigil, rule.size()));
  return inputs;
}

std::string fuse::bench::writeFuseRules(ArrayRef<Chain> rules) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (auto [id, rule] : llvm::enumerate(rules)) {
    out << "rule Rule" << id << " {\n  source {\n";
    for (size_t index : llvm::reverse(llvm::seq(rule.size()))) {
      Link link = rule[index];
      out << formatv("    v{0} = {1}(v{2}", index, link.getOpName(), index + 1);
      if (link.readsInput())
        out << ", x" << index;
      if (link.readsConstant())
        out << formatv(", {0:F6}", link.getConstant());
      out << ")";
      if (link.kind == Link::Reverse)
        out << " {axis = " << link.choice << "}";
      if (link.kind == Link::Transpose)
        out << formatv(" {{perms = [{0}]}",
                       llvm::iterator_range(link.getPermutation()));
      out << "\n";
    }
    SmallVector<std::string> inputs = getInputs(rule, "");
    out << formatv("  }\n  result {{ v0 = {0}({1}) {{fastmath = {2}} }\n}\n",
                   fusedOpNames[inputs.size() - 1], llvm::join(inputs, ", "),
                   fusedFlags);
  }
  return text;
}

/// Two inputs need only be tried in one order.
static bool hasTwoOrders(const Chain &rule, size_t index) {
  return rule[index].kind == Link::Add &&
         (index + 1 < rule.size() || rule[index].readsConstant());
}

static void writePdlLink(raw_ostream &out, Link link, size_t index,
                         bool isSwapped, MLIRContext *context) {
  if (Attribute attr = link.getAttribute(context))
    out << formatv("%a{0} = attribute = {1}\n", index, attr);
  if (link.readsInput())
    out << formatv("%x{0} = operand\n", index);
  if (link.readsConstant())
    out << formatv("%u{0} = type\n%c{0} = operation \"tosa.const\" "
                   "{{\"values\" = %a{0}} -> (%u{0} : !pdl.type)"
                   "\n%x{0} = result 0 of %c{0}\n",
                   index);
  out << formatv("%op{0} = operation \"{1}\"", index, link.getOpName());
  if (link.isBinary())
    out << formatv(isSwapped ? "(%x{0}, %v{1} : !pdl.value, !pdl.value)"
                             : "(%v{1}, %x{0} : !pdl.value, !pdl.value)",
                   index, index + 1);
  else
    out << formatv("(%v{0} : !pdl.value)", index + 1);
  if (link.kind == Link::Reverse || link.kind == Link::Transpose)
    out << formatv(" {{\"{0}\" = %a{1}}",
                   link.kind == Link::Reverse ? "axis" : "perms", index);
  out << formatv(" -> (%t{0} : !pdl.type)\n", index);
  if (index != 0)
    out << formatv("%v{0} = result 0 of %op{0}\napply_native_constraint "
                   "\"hasOneUse\"(%v{0} : !pdl.value)\n",
                   index);
}

/// Bit i of `swaps` reverses the operands of link i.
static void writePdlPattern(raw_ostream &out, const Chain &rule, unsigned swaps,
                            MLIRContext *context) {
  out << formatv("pdl.pattern : benefit({0}) {{\n%v{0} = operand\n",
                 rule.size());
  for (size_t index : llvm::reverse(llvm::seq(rule.size()))) {
    out << formatv("%t{0} = type\n", index);
    writePdlLink(out, rule[index], index, swaps >> index & 1, context);
  }
  SmallVector<std::string> inputs = getInputs(rule, "%");
  out << formatv(
      "rewrite %op0 {{\n%flags = attribute = {0}\n%new = operation \"{1}\"({2} "
      ": {3}) {{\"fastmath\" = %flags} -> (%t0 : !pdl.type)\nreplace %op0 with "
      "%new\n",
      fusedFlags, fusedOpNames[inputs.size() - 1], llvm::join(inputs, ", "),
      llvm::join(SmallVector<StringRef>(inputs.size(), "!pdl.value"), ", "));
  for (size_t index = 1; index < rule.size(); ++index)
    out << "erase %op" << index << "\n";
  out << "}\n}\n";
}

void fuse::bench::addPdlPatterns(ArrayRef<Chain> rules,
                                 RewritePatternSet &patterns) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const Chain &rule : rules) {
    unsigned swappable = 0;
    for (size_t index : llvm::seq(rule.size()))
      swappable |= hasTwoOrders(rule, index) << index;
    for (unsigned swaps = 0; swaps <= swappable; ++swaps)
      if ((swaps & ~swappable) == 0)
        writePdlPattern(out, rule, swaps, patterns.getContext());
  }
  auto module = parseSourceString<ModuleOp>(text, patterns.getContext());
  if (!module)
    llvm::reportFatalInternalError("the PDL does not parse");
  PDLPatternModule pdl(std::move(module));
  pdl.registerConstraintFunction(
      "hasOneUse", [](PatternRewriter &, Value value) -> LogicalResult {
        return success(value.hasOneUse());
      });
  patterns.add(std::move(pdl));
}

namespace {

/// What a programmer would write for one rule, but for reading the ops and
/// attributes from a table: it compares pointers and uses typed accessors.
class ChainPattern : public RewritePattern {
public:
  ChainPattern(const Chain &rule, MLIRContext *context)
      : RewritePattern(rule.front().getOpName(), rule.size(), context) {
    for (auto [index, link] : llvm::enumerate(rule))
      steps.push_back({link, OperationName(link.getOpName(), context),
                       link.getAttribute(context), hasTwoOrders(rule, index)});
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    Found found;
    if (!match(0, op, found))
      return failure();
    SmallVector<Value, 3> inputs;
    SmallVector<Location, 4> locations;
    for (auto [step, old, other] : llvm::zip(steps, found.ops, found.others)) {
      locations.push_back(old->getLoc());
      if (step.link.readsInput())
        inputs.push_back(other);
    }
    inputs.push_back(found.input);
    rewriter.replaceOp(op, create(rewriter, rewriter.getFusedLoc(locations),
                                  op->getResult(0).getType(), inputs));
    for (size_t index = 1; index < steps.size(); ++index)
      rewriter.eraseOp(found.ops[index]);
    return success();
  }

private:
  struct Step {
    Link link;
    OperationName name;
    Attribute attr;
    bool hasTwoOrders;
  };

  struct Found {
    std::array<Operation *, 4> ops;
    std::array<Value, 4> others;
    Value input;
  };

  static Value create(OpBuilder &builder, Location loc, Type type,
                      ArrayRef<Value> in) {
    constexpr auto flags = arith::FastMathFlags::contract;
    if (in.size() == 1)
      return math::SinOp::create(builder, loc, type, in[0], flags);
    if (in.size() == 2)
      return math::Atan2Op::create(builder, loc, type, in[0], in[1], flags);
    return math::FmaOp::create(builder, loc, type, in[0], in[1], in[2], flags);
  }

  bool matchOperands(size_t index, Value next, Value other,
                     Found &found) const {
    if (steps[index].link.readsConstant()) {
      auto constant = other.getDefiningOp<tosa::ConstOp>();
      if (!constant || constant.getValuesAttr() != steps[index].attr)
        return false;
    }
    found.others[index] = other;
    found.input = next;
    if (++index == steps.size())
      return true;
    Operation *producer = next.getDefiningOp();
    return producer && producer->getName() == steps[index].name &&
           next.hasOneUse() && match(index, producer, found);
  }

  bool match(size_t index, Operation *op, Found &found) const {
    const Step &step = steps[index];
    if (step.link.kind == Link::Reverse &&
        cast<tosa::ReverseOp>(op).getAxisAttr() != step.attr)
      return false;
    if (step.link.kind == Link::Transpose &&
        cast<tosa::TransposeOp>(op).getPermsAttr() != step.attr)
      return false;
    found.ops[index] = op;
    Value lhs = op->getOperand(0);
    Value rhs = step.link.isBinary() ? op->getOperand(1) : Value();
    return matchOperands(index, lhs, rhs, found) ||
           (step.hasTwoOrders && matchOperands(index, rhs, lhs, found));
  }

  SmallVector<Step, 4> steps;
};

} // namespace

void fuse::bench::addCppPatterns(ArrayRef<Chain> rules,
                                 RewritePatternSet &patterns) {
  for (const Chain &rule : rules)
    patterns.add<ChainPattern>(rule, patterns.getContext());
}
