// Keeps lists of the users of much-used values.

#include "UserIndex.h"

#include "Matcher.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace fuse::drr;
using llvm::SmallBitVector;
using Aspect = ValueCondition::Aspect;

/// Equal data have equal facts. So there is none for a dynamic size, which
/// takes a proof, or for a number that is compared with a tolerance.
static size_t getFact(const Datum &datum) {
  if (std::optional<double> number = datum.as<double>())
    return datum.getOrigin() || isWhole(*number)
               ? llvm::hash_value(llvm::bit_cast<uint64_t>(*number + 0.0))
               : llvm::hash_code(0);
  if (const auto *flag = datum.getIf<bool>())
    return 2 + *flag;
  // A constant would give the same splat as a number.
  if (isa_and_present<SplatElementsAttr>(datum.getOrigin()))
    return 0;
  if (const auto *text = datum.getIf<StringRef>())
    return llvm::hash_value(*text);
  if (const auto *type = datum.getIf<Type>())
    return hash_value(*type);
  if (const auto *attr = datum.getIf<Attribute>())
    return hash_value(*attr);
  const auto *items = datum.getIf<Datum::List>();
  if (!items)
    return datum.getIf<None>() ? 1 : 0;
  auto facts = llvm::map_to_vector<16>(*items, getFact);
  return llvm::is_contained(facts, 0U) ? llvm::hash_code(0)
                                       : llvm::hash_combine_range(facts);
}

/// The type that `y: like x` or `y: [N] of x` makes the two values share.
static size_t getSharedType(const ValueCondition &condition,
                            const Match &part) {
  Value value = part.values[condition.value];
  if (!value)
    value = part.values[condition.pattern->slot];
  if (!value)
    return 0;
  return hash_value(condition.aspect == Aspect::WholeType
                        ? value.getType()
                        : getElementTypeOrSelf(value));
}

std::optional<Facts> fuse::drr::getFacts(Match &part) {
  Facts facts;
  if (!checkFoundPart(
          part, [&](const Datum &side) { facts.push_back(getFact(side)); }))
    return std::nullopt;
  for (Value value :
       ArrayRef(part.values).take_front(part.rule->numSourceValues))
    facts.push_back(reinterpret_cast<uintptr_t>(value.getAsOpaquePointer()));
  llvm::append_range(facts, llvm::map_range(part.variables, getFact));
  for (const ValueCondition &condition : part.rule->conditions)
    if (condition.pattern->kind == Expr::Kind::Value &&
        llvm::is_contained({Aspect::ElementType, Aspect::WholeType},
                           condition.aspect))
      facts.push_back(getSharedType(condition, part));
  return facts;
}

static SmallBitVector getKnown(ArrayRef<size_t> facts) {
  SmallBitVector known(facts.size());
  for (auto [index, fact] : llvm::enumerate(facts))
    known[index] = fact != 0;
  return known;
}

static size_t getKey(Block *block, ArrayRef<size_t> facts,
                     const SmallBitVector &which) {
  llvm::hash_code key = llvm::hash_value(block);
  for (unsigned index : which.set_bits())
    key = llvm::hash_combine(key, index, facts[index]);
  return key;
}

Value fuse::drr::getLeastUsed(ArrayRef<Value> values) {
  auto uses = llvm::map_to_vector<8>(
      values, [](Value value) { return value.use_begin(); });
  while (!llvm::all_equal(values)) {
    for (auto [value, use] : llvm::zip_equal(values, uses)) {
      if (use == value.use_end())
        return value;
      ++use;
    }
  }
  return values.front();
}

void UserIndex::Users::markStale(Operation *op, Member &member) {
  for (List *list : member.lists)
    list->erase(member.rank);
  member.lists.clear();
  if (!std::exchange(member.isStale, true))
    stale.push_back(op);
}

void UserIndex::file(Users &users, Operation *op, const Query &query) {
  auto found = users.members.find(op);
  if (found == users.members.end() ||
      !std::exchange(found->second.isStale, false))
    return;
  Member &member = found->second;
  auto addUnder = [&](ArrayRef<size_t> facts) {
    SmallBitVector shared = getKnown(facts) & getKnown(query.facts);
    if (!llvm::is_contained(users.factSets, shared))
      users.factSets.push_back(shared);
    List &list = users.lists[getKey(query.block ? op->getBlock() : nullptr,
                                    facts, shared)];
    if (list.try_emplace(member.rank, op).second)
      member.lists.push_back(&list);
  };
  if (!query.findParts)
    return addUnder({});
  auto watch = [&](Operation *other) {
    watchers[other].emplace_back(&users, op);
  };
  auto addPart = [&](Match &part) {
    if (std::optional<Facts> facts = getFacts(part))
      addUnder(*facts);
  };
  query.findParts(op, {watch, addPart});
}

UserIndex::Users &UserIndex::getUsers(const Query &query) {
  std::unique_ptr<Users> &slot =
      byStep[{query.step, query.via[0], query.via[1], getKnown(query.facts)}];
  if (!slot) {
    slot = std::make_unique<Users>(query.name);
    names.insert(query.name);
    Value value = getLeastUsed(query.via);
    byValue[value].push_back(slot.get());
    for (Operation *user : value.getUsers()) {
      if (user->getName() != query.name || slot->members.contains(user))
        continue;
      Member &member = slot->members[user];
      member.rank = slot->members.size();
      slot->markStale(user, member);
      byMember[user].push_back(slot.get());
    }
  }
  Users &users = *slot;
  while (!users.stale.empty())
    file(users, users.stale.pop_back_val(), query);
  return users;
}

bool UserIndex::findUser(const Query &query,
                         function_ref<bool(Operation *)> visit) {
  isNeeded = true;
  if (isDetector)
    return false;
  Users &users = getUsers(query);
  using Cursor = std::pair<List::iterator, List::iterator>;
  SmallVector<Cursor, 4> cursors;
  for (const SmallBitVector &shared : users.factSets) {
    auto found = users.lists.find(getKey(query.block, query.facts, shared));
    if (found != users.lists.end() && !found->second.empty())
      cursors.emplace_back(found->second.begin(), found->second.end());
  }
  Operation *previous = nullptr;
  while (!cursors.empty()) {
    Cursor *next = std::ranges::min_element(
        cursors, {}, [](const Cursor &cursor) { return cursor.first->first; });
    Operation *user = next->first->second;
    if (++next->first == next->second)
      cursors.erase(next);
    if (std::exchange(previous, user) != user && visit(user))
      return true;
  }
  return false;
}

void UserIndex::wakeWatchers(Operation *op) {
  auto found = watchers.find(op);
  if (found == watchers.end())
    return;
  for (auto [users, user] : found->second)
    if (auto member = users->members.find(user); member != users->members.end())
      users->markStale(user, member->second);
  watchers.erase(found);
}

void UserIndex::notifyChanged(Operation *op, bool withProducers) {
  groupEnds.clear();
  wakeWatchers(op);
  if (watchers.empty() || !withProducers)
    return;
  // A use more or less decides a part only where a value has few.
  for (Value operand : op->getOperands())
    if (!covers(operand) && operand.getDefiningOp())
      wakeWatchers(operand.getDefiningOp());
}

void UserIndex::notifyOperands(Operation *op) {
  // An op such as a long `return` may change once for each of its operands.
  notifyChanged(op, /*withProducers=*/op->getNumOperands() < manyUses);
  if (!names.contains(op->getName()))
    return;
  for (Value operand : op->getOperands()) {
    auto found = byValue.find(operand);
    if (found == byValue.end())
      continue;
    for (Users *users : found->second) {
      if (users->name != op->getName())
        continue;
      auto [entry, isNew] = users->members.try_emplace(op);
      Member &member = entry->second;
      if (isNew)
        byMember[op].push_back(users);
      // As in a use list, a new user goes first.
      if (member.lists.empty() && !member.isStale)
        member.rank = --users->firstRank;
      users->markStale(op, member);
    }
  }
}

void UserIndex::notifyErased(Operation *op) {
  notifyChanged(op, /*withProducers=*/true);
  auto found = byMember.find(op);
  if (found == byMember.end())
    return;
  for (Users *users : found->second) {
    users->markStale(op, users->members[op]);
    users->members.erase(op);
  }
  byMember.erase(found);
}

void UserIndex::clear() {
  groupEnds.clear();
  names.clear();
  byStep.clear();
  byValue.clear();
  byMember.clear();
  watchers.clear();
}
