//===- Scope.cpp - What names mean in a PTX block -------------------------===//

#include "device/Scope.h"

#include <charconv>

namespace fuse::sim {

void Scope::define(std::string_view name, Symbol symbol) {
  auto *registers = std::get_if<Registers>(&symbol);
  bool isNew = registers && registers->count
                   ? numbered.emplace(name, *registers).second
                   : symbols.emplace(name, std::move(symbol)).second;
  if (!isNew)
    fault("'", name, "' is defined twice");
}

Symbol Scope::find(std::string_view name) const {
  if (auto found = symbols.find(name); found != symbols.end())
    return found->second;

  size_t prefix = name.find_last_not_of("0123456789") + 1;
  auto range = numbered.find(name.substr(0, prefix));
  Slot number;
  if (range != numbered.end() &&
      std::from_chars(name.begin() + prefix, name.end(), number).ec ==
          std::errc() &&
      number < range->second.count)
    return Registers{range->second.first + number};

  if (!parent)
    fault("unknown name '", name, "'");
  return parent->find(name);
}

} // namespace fuse::sim
