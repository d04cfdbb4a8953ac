// Builds and verifies a rule's new ops, apart from the IR that they may join.

#include "ResultBuilder.h"

#include "Diagnostics.h"
#include "Dimensions.h"
#include "Evaluate.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse::drr;
using Why = Refusal::Kind;

/// Folding a long chain op by op would otherwise store quadratically many.
constexpr size_t maxFusedLocations = 128;

static Location getFusedLocation(const Match &match) {
  SmallVector<Location> locations;
  for (auto [pattern, op] : llvm::zip_equal(match.rule->source, match.ops))
    if (pattern.isRewritten)
      locations.push_back(op->getLoc());
  MLIRContext *context = locations.front().getContext();
  Location loc = FusedLoc::get(context, locations);
  auto fused = dyn_cast<FusedLoc>(loc);
  if (!fused || fused.getLocations().size() <= maxFusedLocations)
    return loc;
  return FusedLoc::get(context,
                       fused.getLocations().take_front(maxFusedLocations));
}

/// Returns null if the stated type has no value.
static Type evaluateType(const TypeSpec &stated, const DialectAdapter *adapter,
                         const Match &match) {
  if (stated.whole)
    return toType(evaluate(*stated.whole, match));
  Datum shape = evaluate(*stated.shape, match);
  Type element = toType(evaluate(*stated.element, match));
  if (!shape.isValid() || !element)
    return {};
  element = getElementTypeOrSelf(element);

  SmallVector<Dim> dims;
  for (const Datum &size : *shape.getIf<Datum::List>()) {
    std::optional<Dim> dim = toDim(size);
    if (!dim)
      return {};
    dims.push_back(*dim);
  }
  if (!TensorType::isValidElementType(element))
    return {};
  if (Type type = adapter ? adapter->getTensorType(dims, element) : Type())
    return type;
  return RankedTensorType::get(
      llvm::map_to_vector(dims, [](Dim dim) { return dim.size; }), element);
}

/// Returns the types that the rule fixes, with null for those left to the op.
static std::optional<SmallVector<Type>> getFixedTypes(const ResultOp &pattern,
                                                      const Match &match) {
  SmallVector<Type> types;
  for (auto [stated, replaced] : pattern.types) {
    Type type = replaced ? match.values[*replaced].getType() : Type();
    if (stated->whole || stated->shape) {
      Type statedType = evaluateType(*stated, pattern.info->adapter, match);
      if (!statedType || (type && type != statedType))
        return std::nullopt;
      type = statedType;
    }
    types.push_back(type);
  }
  return types;
}

static std::optional<SmallVector<Type>> inferTypes(InferTypeOpInterface op) {
  SmallVector<Type> types;
  if (failed(op.inferReturnTypes(op->getContext(), op->getLoc(),
                                 op->getOperands(), op->getRawDictionaryAttrs(),
                                 op->getPropertiesStorage(), op->getRegions(),
                                 types)) ||
      types.size() != op->getNumResults())
    return std::nullopt;
  return types;
}

/// Without regions, MLIR's verifier comes down to the op's own two hooks.
static bool isValid(Operation *op) {
  if (op->getNumRegions() != 0 || !op->isRegistered())
    return succeeded(verify(op));
  return succeeded(op->getName().verifyInvariants(op)) &&
         succeeded(op->getName().verifyRegionInvariants(op));
}

static void setSegments(Operation *op, const OpInfo::Arity &arity,
                        ArrayRef<int32_t> sizes) {
  if (!sizes.empty())
    op->setAttr(arity.segmentsName,
                DenseI32ArrayAttr::get(op->getContext(), sizes));
}

/// Type inference takes for granted what ODS demands of operands and
/// attributes, and may crash otherwise. MLIR cannot check just that, but the
/// verifier does so before it looks at the results, and its message tells.
bool ResultBuilder::canInferTypes(const ResultOp &pattern, Operation *op) {
  uint64_t absent = 0;
  for (const AttrExpr &entry : pattern.attributes)
    absent = absent << 1 | !pattern.info->getAttribute(op, entry.attr);
  auto [answer, isNew] = inferable.try_emplace(
      {&pattern, FunctionType::get(op->getContext(), op->getOperandTypes(), {}),
       absent});
  if (isNew) {
    DiagnosticCapture capture(op->getContext());
    (void)op->getName().verifyInvariants(op);
    answer->second = llvm::none_of(
        ArrayRef<StringRef>{"op operand #", "op operand group",
                            "op requires attribute", "or more operands"},
        [&](StringRef text) { return capture.getMessage().contains(text); });
  }
  return answer->second;
}

bool ResultBuilder::buildOp(const ResultOp &pattern, Match &match,
                            Location loc) {
  const OpInfo &info = *pattern.info;
  std::optional<SmallVector<Type>> fixed = getFixedTypes(pattern, match);
  unsigned index = &pattern - match.rule->result.data();
  if (!fixed)
    return match.refuse({Why::NewType, index});
  Type placeholder = NoneType::get(loc.getContext());
  Operation *op = info.create(
      loc,
      llvm::map_to_vector(*fixed,
                          [&](Type type) { return type ? type : placeholder; }),
      llvm::map_to_vector(pattern.operands,
                          [&](unsigned slot) { return match.values[slot]; }));
  scratch->getBody()->push_back(op);
  ops.push_back(op);

  setSegments(op, info.operands, pattern.operandSegments);
  setSegments(op, info.results, pattern.resultSegments);
  for (auto [attr, expr] : pattern.attributes)
    if (!info.setAttribute(op, attr, evaluate(*expr, match)))
      return match.refuse({Why::NewAttribute, index, attr.name});

  match.refusal = {Why::NewOpInvalid, index};
  auto inferring = dyn_cast<InferTypeOpInterface>(op);
  if (llvm::is_contained(*fixed, Type())) {
    std::optional<SmallVector<Type>> inferred;
    if (!canInferTypes(pattern, op) || !(inferred = inferTypes(inferring)))
      return false;
    for (auto [result, type] : llvm::zip_equal(op->getResults(), *fixed))
      result.setType(type ? type : (*inferred)[result.getResultNumber()]);
  }
  if (op->getNumRegions() != 0)
    info.adapter->buildImplicitBody(op);
  if (!isValid(op))
    return false;

  for (auto [slot, result] : llvm::zip_equal(pattern.results, op->getResults()))
    match.values[slot] = result;
  if (!inferring)
    return true;
  // The verifier asks only for types that are compatible with the inferred.
  std::optional<SmallVector<Type>> inferred = inferTypes(inferring);
  if (!inferred)
    return false;
  for (auto [result, type, typing] :
       llvm::zip_equal(op->getResults(), *inferred, pattern.types))
    if (typing.replaced && result.getType() != type)
      return match.refuse({Why::ReplacedType, *typing.replaced});
  return true;
}

/// Symbols resolve from where an op stands, so each user visits the real block.
bool ResultBuilder::verifySymbolUses(Operation *anchor) {
  return llvm::all_of(ops, [&](Operation *op) {
    auto user = dyn_cast<SymbolUserOpInterface>(op);
    if (!user)
      return true;
    SymbolTableCollection tables;
    op->moveBefore(anchor);
    bool isValid = succeeded(user.verifySymbolUses(tables));
    op->moveBefore(scratch->getBody(), scratch->getBody()->end());
    return isValid;
  });
}

/// Such an index is a valid symbol, whatever computes it.
static bool isAtTopOfScope(Value value) {
  Operation *parent = value.getParentRegion()->getParentOp();
  return parent && parent->hasTrait<OpTrait::AffineScope>();
}

/// Whether the op's results are valid just if its operands are valid symbols.
static bool passesOnSymbols(Operation *op) {
  return isPure(op) && op->getName().getDialectNamespace() != "affine" &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IndexType>);
}

/// Whether `affine` may accept `old` and not `replacement`. This looks only at
/// the matched and the `built` ops, so that a chain of rewrites stays linear.
static bool mayLoseValidity(Value old, Value replacement, const Match &match,
                            ArrayRef<Operation *> built) {
  if (!old.getContext()->getLoadedDialect("affine") ||
      isAtTopOfScope(replacement))
    return false;
  if (isAtTopOfScope(old))
    return true;
  // Each of these is valid if `old` is.
  llvm::SmallSetVector<Value, 8> valid;
  valid.insert(old);
  for (size_t next = 0; next < valid.size(); ++next) {
    Operation *op = valid[next].getDefiningOp();
    if (!op || isAtTopOfScope(valid[next]))
      continue;
    if (!isMemoryEffectFree(op))
      return false;
    if (llvm::is_contained(match.ops, op) && passesOnSymbols(op))
      valid.insert_range(op->getOperands());
  }
  // The old value may be a dimension, which `arith` does not pass on.
  if (!old.getDefiningOp() || !passesOnSymbols(old.getDefiningOp()))
    return true;
  for (Operation *op : built)
    if (passesOnSymbols(op) &&
        llvm::all_of(op->getOperands(),
                     [&](Value value) { return valid.contains(value); }))
      valid.insert_range(op->getResults());
  return !valid.contains(replacement);
}

/// Verifies the owners of `uses` and, if `isDeep`, the users of each index that
/// is computed from them without side effects.
static Operation *findInvalidUser(ArrayRef<OpOperand *> uses, bool isDeep,
                                  const Match &match) {
  llvm::SmallSetVector<Operation *, 8> users;
  for (OpOperand *use : uses)
    users.insert(use->getOwner());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (match.isErased(user))
      continue;
    if (failed(user->getName().verifyInvariants(user)))
      return user;
    if (!isDeep)
      continue;
    for (Value result : user->getResults())
      if (result.getType().isIndex() && !isAtTopOfScope(result) &&
          isMemoryEffectFree(user))
        users.insert_range(result.getUsers());
  }
  return nullptr;
}

/// The type of an index does not say all that its users ask of it: the ops of
/// `affine` also look at where it comes from. So they try the replacement.
bool ResultBuilder::verifyIndexUsers(Match &match, unsigned slot,
                                     Operation *anchor) {
  Value old = match.values[slot];
  auto uses = llvm::to_vector(llvm::make_pointer_range(old.getUses()));
  for (Operation *op : ops)
    op->moveBefore(anchor);
  Value replacement = match.values[*match.rule->values[slot].replacement];
  bool isDeep = mayLoseValidity(old, replacement, match, ops);
  for (OpOperand *use : uses)
    use->set(replacement);
  Operation *invalid = findInvalidUser(uses, isDeep, match);
  // Backwards, which restores the order of the uses.
  for (OpOperand *use : llvm::reverse(uses))
    use->set(old);
  for (Operation *op : ops)
    op->moveBefore(scratch->getBody(), scratch->getBody()->end());
  return !invalid || match.refuse({Why::InvalidUser, slot, {}, invalid});
}

void ResultBuilder::silenceDiagnostics(MLIRContext *context) {
  handler.emplace(context, [this, owner = std::this_thread::get_id()](
                               Diagnostic &diagnostic) {
    if (std::this_thread::get_id() != owner || !isBuilding)
      return failure();
    if (message.empty())
      message = diagnostic.str();
    return success();
  });
}

bool ResultBuilder::build(Match &match, Operation *anchor) {
  const CompiledRule &rule = *match.rule;
  if (!handler)
    silenceDiagnostics(anchor->getContext());
  llvm::SaveAndRestore building(isBuilding, true);
  message.clear();
  if (!rule.result.empty()) {
    Location loc = getFusedLocation(match);
    if (!scratch)
      scratch = ModuleOp::create(loc);
    for (const ResultOp &pattern : rule.result)
      if (!buildOp(pattern, match, loc))
        return false;
  }
  for (unsigned slot : llvm::seq(rule.numSourceValues)) {
    std::optional<unsigned> replacement = rule.values[slot].replacement;
    if (!replacement)
      continue;
    Type type = match.values[slot].getType();
    if (match.values[*replacement].getType() != type)
      return match.refuse({Why::ReplacedType, slot});
    if (type.isIndex() && !verifyIndexUsers(match, slot, anchor))
      return false;
  }
  return verifySymbolUses(anchor) || match.refuse({Why::SymbolUse});
}

void ResultBuilder::discard() {
  if (scratch)
    scratch->getBody()->clear();
  ops.clear();
}
