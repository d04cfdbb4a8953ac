// Checks that a statement fits the op that it names.

#include "OpChecks.h"

#include "OpSignature.h"

using namespace mlir;
using namespace fuse::drr;

static bool isAbsent(const ValueRef &operand) { return operand.expr.isNone(); }

static bool checkCount(const RuleOp &op, ValueCount wanted, size_t count,
                       StringRef what, ErrorReporter &errors) {
  if (wanted.isFixed ? count == wanted.least : count >= wanted.least)
    return true;
  errors.error(op.loc) << "'" << op.info->name << "' has "
                       << (wanted.isFixed ? "" : "at least ") << wanted.least
                       << what << ", not " << count;
  return false;
}

/// Most statements are right whatever the kinds are, which take time to learn.
static bool dependsOnKinds(const Statement &statement, const RuleOp &op,
                           unsigned numRequired) {
  if (!op.operandSegments.empty())
    return llvm::any_of(op.operandSegments,
                        [](int32_t size) { return size != 1; });
  return statement.operands.size() != op.operands.size() ||
         op.operands.size() > numRequired + 1;
}

static void checkOperandKinds(const Statement &statement, const RuleOp &op,
                              ErrorReporter &errors) {
  const OpInfo &info = *op.info;
  SmallVector<OperandKind> kinds = getOperandKinds(info);
  ArrayRef<ValueRef> operands = statement.operands;
  bool hasSegments = !op.operandSegments.empty();
  bool isTooMany = hasSegments
                       ? op.operandSegments.front() > 1 && !kinds.empty() &&
                             (kinds.front() == OperandKind::Required ||
                              kinds.front() == OperandKind::Optional)
                       : op.operands.size() > kinds.size() &&
                             llvm::is_contained(kinds, OperandKind::Optional);
  if (isTooMany) {
    InFlightDiagnostic error = errors.error(op.loc);
    error << "'" << info.name << "' has at most " << kinds.size()
          << " operand(s), not " << operands.size();
    if (llvm::is_contained(kinds, OperandKind::Variadic))
      error << "; only a variadic operand that comes first takes several";
    return;
  }

  size_t surplus = hasSegments && operands.size() > kinds.size()
                       ? operands.size() - kinds.size()
                       : 0;
  for (auto [index, kind] : llvm::enumerate(kinds)) {
    if (kind != OperandKind::Required)
      continue;
    size_t position = index + surplus;
    if (hasSegments
            ? op.operandSegments[index] == 0
            : position < operands.size() && isAbsent(operands[position]))
      errors.error(position < operands.size() ? operands[position].expr.loc
                                              : op.loc)
          << "operand " << index + 1 << " of '" << info.name
          << "' is required, and cannot be absent";
  }
}

void fuse::drr::checkArity(const Statement &statement, const RuleOp &op,
                           ErrorReporter &errors) {
  const OpInfo &info = *op.info;
  if (!info.name.isRegistered())
    return;
  ValueCount operands = countOperands(info);
  auto absent = llvm::find_if(statement.operands, isAbsent);
  if (operands.isFixed && absent != statement.operands.end() &&
      op.operands.size() < operands.least)
    errors.error(absent->expr.loc)
        << "'" << info.name << "' has no optional operand";
  else if (checkCount(op, operands, op.operands.size(), " operand(s)",
                      errors) &&
           !operands.isFixed && dependsOnKinds(statement, op, operands.least))
    checkOperandKinds(statement, op, errors);
  checkCount(op, countResults(info), op.results.size(), " result(s)", errors);
}

void fuse::drr::checkRegions(const RuleOp &op, bool isSource,
                             ErrorReporter &errors) {
  const OpInfo &info = *op.info;
  OperationName name = info.name;
  if (!name.isRegistered() || name.hasTrait<OpTrait::ZeroRegions>() ||
      (info.adapter && info.adapter->mayHaveImplicitBody(name)))
    return;
  // Only ODS always states the regions, and variadic ones may be none.
  bool alwaysHasRegion = name.hasTrait<OpTrait::OneRegion>() ||
                         (name.hasTrait<OpTrait::OpInvariants>() &&
                          !name.hasTrait<OpTrait::VariadicRegions>());
  if (isSource && !alwaysHasRegion)
    return;
  InFlightDiagnostic error = errors.error(op.loc);
  error << "'" << name << "' has a region, which its dialect"
        << (info.adapter ? "'s adapter cannot " : " has no adapter to ")
        << (isSource ? "match" : "build");
  if (isSource)
    error << "; a rule cannot look into a body, so it takes only ops whose "
             "name and attributes imply theirs";
}

static void fitRounds(const Statement &statement, ArrayRef<ValueRef> refs,
                      ValueCount wanted, StringRef what, bool isSource,
                      RoundBounds &bounds, ErrorReporter &errors) {
  int numLists = llvm::count_if(refs, [](const ValueRef &ref) {
    return ref.expr.kind == Expr::Kind::Spread;
  });
  if (!wanted.isFixed || numLists == 0)
    return;
  int room = wanted.least + numLists;
  room -= llvm::count_if(refs, std::not_fn(isAbsent));
  unsigned count = room > 0 && room % numLists == 0 ? room / numLists : 0;
  if (count > 1 && count >= bounds.least &&
      count <= (isSource ? bounds.most : bounds.least)) {
    if (isSource)
      bounds = {count, count};
    return;
  }
  InFlightDiagnostic error = errors.error(statement.loc);
  error << "'" << statement.op << "' always has " << wanted.least << what;
  if (count == 0)
    error << ", and no number of rounds gives it that many";
  else if (count == 1)
    error << ", so this '*' could only be one value; name that instead";
  else
    error << ", so this '*' needs " << count << " rounds; write 'for i in "
          << count << ".." << count << "' in the source";
}

bool fuse::drr::fitRoundsToArity(Rule &form, MLIRContext *context,
                                 OpInfoCache &ops) {
  ErrorReporter errors(context, form.file, form.loc);
  for (const Body *side : {&form.source, &form.result}) {
    bool isSource = side == &form.source;
    for (const Statement &statement : *side) {
      auto info =
          statement.op.empty() ? nullptr : ops.get(statement.op, context);
      if (!info)
        continue;
      fitRounds(statement, statement.operands, countOperands(*info),
                " operand(s)", isSource, *form.rounds, errors);
      fitRounds(statement, statement.results, countResults(*info), " result(s)",
                isSource, *form.rounds, errors);
    }
  }
  return !errors.hadError();
}

void fuse::drr::checkRequiredAttributes(const RuleOp &op, bool isSource,
                                        ErrorReporter &errors) {
  const OpInfo &info = *op.info;
  auto isGiven = [&](StringAttr name) {
    return llvm::any_of(op.attributes, [&](const AttrExpr &given) {
      return given.attr.name == name && !given.expr->isNone();
    });
  };
  if (llvm::all_of(info.attributes, [&](const AttrInfo &attr) {
        return attr.defaultValue || attr.isUnit || isGiven(attr.name);
      }))
    return;

  for (StringAttr name : getRequiredAttributes(info)) {
    if (isGiven(name) ||
        (isSource &&
         hasAdapterDefault(info, name, op.operands.size(), op.results.size())))
      continue;
    InFlightDiagnostic warning = errors.warning(op.loc);
    warning << "'" << info.name << "' requires the attribute '"
            << name.getValue() << "', so ";
    if (isSource)
      warning << "this never matches; '" << name.getValue()
              << " = _' accepts any value";
    else
      warning << "this can never be built";
  }
}
