// Checks a rule's statements, and turns their names into slots.

#include "AttributeChecks.h"
#include "CompiledRule.h"
#include "OpChecks.h"
#include "Scope.h"
#include "SourceAnalysis.h"
#include "Spelling.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;
using Aspect = ValueCondition::Aspect;

/// Every order of a commutative op's operands is tried.
constexpr unsigned maxCommutativeOperands = 6;
/// The largest that a PatternBenefit holds.
constexpr unsigned maxBenefit = 65534;

static bool isValueName(const Expr &expr) {
  return expr.kind == Kind::Name || expr.kind == Kind::Wildcard;
}

static bool isStated(const TypeSpec &type) {
  return type.shape || type.element || type.whole;
}

/// Leaves out the operands or results that are `none`.
template <typename Refs>
static auto getPresent(Refs &refs) {
  return llvm::make_filter_range(
      refs, [](const ValueRef &ref) { return !ref.expr.isNone(); });
}

/// Gives each value one segment, and the first segment any surplus.
static Segments getSegments(ArrayRef<ValueRef> refs, unsigned numSegments) {
  Segments sizes(numSegments, 0);
  if (numSegments == 0)
    return sizes;
  size_t surplus = refs.size() - std::min<size_t>(refs.size(), numSegments);
  for (auto [index, ref] : llvm::enumerate(refs))
    sizes[index - std::min(index, surplus)] += !ref.expr.isNone();
  return sizes;
}

namespace {

class Compiler {
public:
  Compiler(CompiledRule &rule, MLIRContext *context,
           const NativeRegistry &natives, OpInfoCache &ops)
      : rule(rule), form(rule.form), ops(ops),
        errors(context, form.file, form.loc), scope(rule, natives, errors) {}

  bool run() {
    // The IR decides how many rounds a repeating rule has.
    if (!form.rounds &&
        std::max(form.source.size(), form.result.size()) > maxStatements) {
      errors.error(form.loc) << "a source or result holds at most "
                             << maxStatements << " statements";
      return false;
    }
    compileSource();
    for (Expr &constraint : form.constraints)
      scope.resolveExpr(constraint);
    compileResult();
    resolveComparisons(rule, errors);
    rule.benefit = form.benefit.value_or(rule.source.size());
    if (rule.benefit > maxBenefit)
      errors.error(form.loc) << "a benefit is at most " << maxBenefit;
    if (!errors.hadError())
      analyzeSource(rule, errors);
    return !errors.hadError();
  }

private:
  /// Does what is alike on both sides, once `op` has its values.
  void compileOp(Statement &statement, RuleOp &op, bool isSource) {
    op.loc = statement.loc;
    op.info = ops.get(statement.op, errors.getContext());
    if (!op.info) {
      errors.error(op.loc) << "unknown op '" << statement.op << "'"
                           << suggestOp(statement.op, errors.getContext());
      return;
    }
    const OpInfo &info = *op.info;
    if (info.name.hasTrait<OpTrait::IsTerminator>())
      errors.error(op.loc) << "a rule cannot hold a terminator";
    if (info.adapter && !llvm::is_contained(rule.adapters, info.adapter))
      rule.adapters.push_back(info.adapter);
    op.operandSegments =
        getSegments(statement.operands, info.operands.numSegments);
    op.resultSegments =
        getSegments(statement.results, info.results.numSegments);
    checkArity(statement, op, errors);
    checkRegions(op, isSource, errors);

    for (NamedExpr &named : statement.attributes) {
      std::optional<AttrInfo> attr = info.findAttribute(named.name);
      if (!attr)
        errors.error(named.loc)
            << "'" << statement.op << "' has no attribute '" << named.name
            << "'" << suggestAttribute(named.name, info);
      else if (mentions(op, *attr))
        errors.error(named.loc) << "'" << named.name << "' is given twice";
      else
        op.attributes.push_back({*attr, &named.value});
      if (attr)
        resolveAttribute(named.value, info, *attr, isSource, errors);
    }
    // A misspelt attribute is likely the one that is missing.
    if (op.attributes.size() == statement.attributes.size())
      checkRequiredAttributes(op, isSource, errors);
  }

  static std::string suggestAttribute(StringRef name, const OpInfo &info) {
    return suggest(
        name, llvm::map_to_vector(info.attributes, [](const AttrInfo &attr) {
          return attr.name.getValue();
        }));
  }

  /// Suggests one of the values so far, or one that a source op defines.
  std::string suggestValue(StringRef name, bool onlyReplaceable) const {
    SmallVector<StringRef> names;
    for (const ValueSlot &value : rule.values)
      if (!onlyReplaceable || (value.producer && !value.replacement))
        names.push_back(value.name);
    return suggest(name, names);
  }

  static bool mentions(const RuleOp &op, const AttrInfo &attr) {
    return llvm::any_of(op.attributes, [&](const AttrExpr &mentioned) {
      return mentioned.attr.name == attr.name;
    });
  }

  /// Makes the slot of a name on the left, which `defined` must not yet hold.
  unsigned define(const Expr &name, llvm::StringMap<unsigned> &defined) {
    unsigned slot = scope.addValue(name);
    if (!isValueName(name))
      errors.error(name.loc) << "expected a value's name";
    else if (name.kind == Kind::Name &&
             !defined.try_emplace(name.text, slot).second)
      errors.error(name.loc) << "'" << name.text << "' is defined twice";
    return slot;
  }

  void addCondition(Aspect aspect, unsigned slot, Expr &pattern) {
    rule.conditions.push_back({aspect, slot, &pattern});
    patterns.emplace_back(&pattern, aspect == Aspect::Shape);
  }

  void addTypeConditions(unsigned slot, TypeSpec &type) {
    if (type.shape)
      addCondition(Aspect::Shape, slot, *type.shape);
    if (type.element)
      addCondition(Aspect::ElementType, slot, *type.element);
    if (type.whole)
      addCondition(Aspect::WholeType, slot, *type.whole);
  }

  unsigned compileSourceOperand(ValueRef &operand) {
    std::optional<unsigned> known;
    if (operand.expr.kind == Kind::Name)
      known = scope.findValue(operand.expr.text);
    unsigned slot = known ? *known : scope.addValue(operand.expr);
    if (!isValueName(operand.expr))
      addCondition(Aspect::Constant, slot, operand.expr);
    addTypeConditions(slot, operand.type);
    return slot;
  }

  void defineSourceValues(Statement &statement,
                          llvm::StringMap<unsigned> &defined) {
    SmallVector<unsigned, 4> slots;
    for (ValueRef &result : getPresent(statement.results)) {
      slots.push_back(define(result.expr, defined));
      addTypeConditions(slots.back(), result.type);
    }
    if (!statement.op.empty()) {
      for (unsigned slot : slots)
        rule.values[slot].producer = rule.source.size();
      SourceOp &op = rule.source.emplace_back();
      op.results = slots;
      op.isErased = !statement.keep;
      return;
    }
    if (slots.size() != 1 || isValueName(statement.operands.front().expr)) {
      errors.error(statement.loc) << "expected an op or one constant";
      return;
    }
    addCondition(Aspect::Constant, slots[0], statement.operands.front().expr);
    namedConstants.emplace_back(slots[0], statement.loc);
  }

  void compileSourceOp(Statement &statement, SourceOp &op) {
    for (ValueRef &operand : getPresent(statement.operands))
      op.operands.push_back(compileSourceOperand(operand));
    for (NamedExpr &named : statement.attributes)
      patterns.emplace_back(&named.value, false);
    compileOp(statement, op, /*isSource=*/true);
    if (!op.info)
      return;
    for (const AttrInfo &attr : op.info->attributes)
      if (!mentions(op, attr))
        op.unmentioned.push_back(attr);
    op.isCommutative = op.info->name.hasTrait<OpTrait::IsCommutative>();
    if (op.isCommutative && op.operands.size() > maxCommutativeOperands)
      errors.error(op.loc) << "a commutative op takes at most "
                           << maxCommutativeOperands << " operands in a source";
  }

  void checkConnected() {
    // Values come first, then ops.
    llvm::IntEqClasses linked(rule.values.size() + rule.source.size());
    unsigned last = rule.values.size() - 1;
    for (const SourceOp &op : rule.source) {
      ++last;
      for (unsigned slot :
           llvm::concat<const unsigned>(op.operands, op.results))
        linked.join(slot, last);
    }
    linked.compress();
    for (auto [index, op] : llvm::enumerate(rule.source)) {
      if (linked[rule.values.size() + index] == linked[last])
        continue;
      auto statements = llvm::reverse(form.source);
      errors.error(op.loc)
          << "the source is disconnected: no values link this op to '"
          << llvm::find_if(statements,
                           [](const Statement &statement) {
                             return !statement.op.empty();
                           })
                 ->op
          << "'";
      return;
    }
  }

  void compileSource() {
    llvm::StringMap<unsigned> defined;
    for (Statement &statement : form.source)
      defineSourceValues(statement, defined);
    if (rule.source.empty())
      errors.error(form.loc) << "the source has no op";
    auto op = rule.source.begin();
    for (Statement &statement : form.source)
      if (!statement.op.empty())
        compileSourceOp(statement, *op++);
    rule.numSourceValues = rule.values.size();
    checkConnected();

    DenseSet<unsigned> read;
    for (const SourceOp &reader : rule.source)
      read.insert_range(reader.operands);
    for (auto [slot, loc] : namedConstants)
      if (!read.contains(slot))
        errors.error(loc) << "no source op reads this constant";
    for (auto [pattern, isShape] : patterns)
      scope.declare(*pattern, isShape);
    for (auto [pattern, isShape] : patterns)
      scope.resolvePattern(*pattern);
  }

  std::optional<unsigned> findSourceValue(const Expr &name) const {
    std::optional<unsigned> slot = scope.findValue(name.text);
    return name.kind == Kind::Name && slot && *slot < rule.numSourceValues
               ? slot
               : std::nullopt;
  }

  unsigned compileResultOperand(const ValueRef &operand) {
    const Expr &name = operand.expr;
    if (name.kind != Kind::Name || isStated(operand.type)) {
      errors.error(name.loc)
          << "an operand in a result is a bare name or 'none'";
      return 0;
    }
    if (auto found = resultValues.find(name.text); found != resultValues.end())
      return found->second;
    std::optional<unsigned> slot = findSourceValue(name);
    if (resultNames.contains(name.text))
      errors.error(name.loc)
          << "the result reads '" << name.text << "' before it defines it";
    else if (!slot)
      errors.error(name.loc)
          << "unknown name '" << name.text << "'"
          << suggestValue(name.text, /*onlyReplaceable=*/false);
    hasUnknownRead |= !slot;
    return slot.value_or(0);
  }

  /// Lets `slot` replace the source value called `name`, if there is one.
  std::optional<unsigned> replace(const Expr &name, unsigned slot) {
    std::optional<unsigned> replaced = findSourceValue(name);
    if (!replaced)
      return std::nullopt;
    ValueSlot &value = rule.values[*replaced];
    if (!value.producer)
      errors.error(name.loc)
          << "'" << name.text << "' is an input, and cannot be replaced";
    else if (!rule.source[*value.producer].isErased)
      errors.error(name.loc)
          << "'" << name.text << "' is marked 'keep', and cannot be replaced";
    value.replacement = slot;
    return replaced;
  }

  void compileForward(const Statement &statement) {
    const ValueRef &target = statement.results.front();
    if (statement.results.size() != 1 || isStated(target.type))
      errors.error(statement.loc) << "only one bare name can be forwarded";
    unsigned slot = compileResultOperand(statement.operands.front());
    if (!resultValues.try_emplace(target.expr.text, slot).second)
      errors.error(target.expr.loc)
          << "'" << target.expr.text << "' is defined twice";
    if (!replace(target.expr, slot))
      errors.error(target.expr.loc)
          << "'" << target.expr.text << "' replaces nothing in the source"
          << suggestValue(target.expr.text, /*onlyReplaceable=*/true);
  }

  void compileResultOp(Statement &statement) {
    ResultOp &op = rule.result.emplace_back();
    for (const ValueRef &operand : getPresent(statement.operands))
      op.operands.push_back(compileResultOperand(operand));
    for (NamedExpr &named : statement.attributes)
      scope.resolveExpr(named.value);
    for (ValueRef &result : statement.results) {
      TypeSpec &type = result.type;
      for (std::optional<Expr> *part :
           {&type.shape, &type.element, &type.whole})
        if (*part)
          scope.resolveExpr(**part);
      if (type.shape.has_value() != type.element.has_value())
        errors.error(result.expr.loc)
            << "a new value's type needs both a shape and 'of' its elements";
    }
    for (const ValueRef &result : getPresent(statement.results)) {
      op.results.push_back(define(result.expr, resultValues));
      op.types.push_back(
          {&result.type, replace(result.expr, op.results.back())});
    }
    compileOp(statement, op, /*isSource=*/false);
    if (op.info)
      checkCanBuild(statement, op);
  }

  void checkCanBuild(const Statement &statement, const ResultOp &op) {
    if (op.info->name.hasInterface<InferTypeOpInterface>())
      return;
    for (auto [result, type] :
         llvm::zip_equal(getPresent(statement.results), op.types))
      if (!type.replaced && !isStated(*type.stated))
        errors.error(result.expr.loc)
            << "'" << statement.op
            << "' does not infer its type, and this value neither states one "
               "nor replaces a source value";
  }

  void compileResult() {
    for (const Statement &statement : form.result)
      for (const ValueRef &result : statement.results)
        resultNames.insert(result.expr.text);
    for (Statement &statement : form.result) {
      if (statement.keep)
        errors.error(statement.loc) << "only a source op can be marked 'keep'";
      if (statement.op.empty())
        compileForward(statement);
      else
        compileResultOp(statement);
    }
    // The unknown name may be a slip for a value that now seems unread.
    if (hasUnknownRead)
      return;

    DenseSet<unsigned> read;
    for (const ResultOp &op : rule.result)
      read.insert_range(op.operands);
    for (const ValueSlot &value : rule.values)
      if (value.replacement)
        read.insert(*value.replacement);
    for (const ResultOp &op : rule.result) {
      for (unsigned slot : op.results) {
        StringRef name = rule.values[slot].name;
        if (!name.empty() && !read.contains(slot))
          errors.error(op.loc)
              << "'" << name
              << "' replaces nothing in the source, and nothing reads it"
              << suggestValue(name, /*onlyReplaceable=*/true);
      }
    }
    bool replaces = llvm::any_of(rule.values, [](const ValueSlot &value) {
      return value.replacement.has_value();
    });
    bool erases = llvm::any_of(rule.source, [](const SourceOp &op) {
      return op.results.empty() && op.isErased;
    });
    if (!errors.hadError() && !replaces && !erases)
      errors.error(form.loc) << "the result replaces nothing in the source";
  }

  CompiledRule &rule;
  Rule &form;
  OpInfoCache &ops;
  ErrorReporter errors;
  Scope scope;
  /// Each pattern of the source, and whether it is a shape.
  SmallVector<std::pair<Expr *, bool>> patterns;
  SmallVector<std::pair<unsigned, SourceLoc>> namedConstants;
  llvm::StringMap<unsigned> resultValues;
  /// All that the result defines, sooner or later.
  llvm::StringSet<> resultNames;
  bool hasUnknownRead = false;
};

} // namespace

std::unique_ptr<CompiledRule>
fuse::drr::compileRule(Rule form, MLIRContext *context,
                       const NativeRegistry &natives, OpInfoCache &ops) {
  auto rule = std::make_unique<CompiledRule>(std::move(form));
  if (!Compiler(*rule, context, natives, ops).run())
    return nullptr;
  return rule;
}
