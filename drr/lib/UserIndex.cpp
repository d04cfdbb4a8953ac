// Keeps lists of the users of much-used values.

#include "UserIndex.h"

using namespace mlir;
using namespace fuse::drr;

void UserIndex::add(Users &users, Operation *op, bool isFirst) {
  List &list = users.lists[users.isByBlock ? op->getBlock() : nullptr];
  auto &known = places[op];
  if (!llvm::is_contained(llvm::make_first_range(known), &list))
    known.emplace_back(&list,
                       list.insert(isFirst ? list.begin() : list.end(), op));
}

const UserIndex::List &UserIndex::get(const MatchStep &step, OperationName name,
                                      std::pair<Value, Value> via, Block *block,
                                      function_ref<Value()> getValue,
                                      function_ref<bool(Operation *)> fits) {
  std::unique_ptr<Users> &users = byStep[{&step, via.first, via.second}];
  if (!users) {
    users = std::make_unique<Users>(Users{name, block != nullptr});
    names.insert(name);
    Value value = getValue();
    byValue[value].push_back(users.get());
    for (Operation *user : value.getUsers())
      if (user->getName() == name && fits(user))
        add(*users, user, /*isFirst=*/false);
  }
  return users->lists[block];
}

void UserIndex::notifyOperands(Operation *op) {
  if (!names.contains(op->getName()))
    return;
  for (Value operand : op->getOperands())
    if (auto found = byValue.find(operand); found != byValue.end())
      for (Users *users : found->second)
        if (users->name == op->getName())
          add(*users, op, /*isFirst=*/true);
}

void UserIndex::notifyErased(Operation *op) {
  if (auto found = places.find(op); found != places.end()) {
    for (auto [list, place] : found->second)
      list->erase(place);
    places.erase(found);
  }
}

void UserIndex::clear() {
  names.clear();
  byStep.clear();
  byValue.clear();
  places.clear();
}
