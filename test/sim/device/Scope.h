//===- Scope.h - What names mean in a PTX block -----------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_DEVICE_SCOPE_H
#define FUSE_TEST_SIM_DEVICE_SCOPE_H

#include "Fault.h"
#include "device/Kernel.h"
#include "ptx/Syntax.h"

#include <unordered_map>

namespace fuse::sim {

/// Registers in consecutive slots. `count` is zero unless they are numbered.
struct Registers {
  Slot first;
  uint64_t count = 0;
};

struct Location {
  Space space;
  uint64_t address;
};

/// A label, or a table of them.
using Labels = std::vector<LabelId>;

using Symbol = std::variant<Registers, Location, Labels>;

class Scope {
public:
  /// Names the end of the enclosing function.
  static constexpr std::string_view returnLabel = "the function's end";

  explicit Scope(const Scope *parent = nullptr) : parent(parent) {}

  void define(std::string_view name, Symbol symbol);
  Symbol find(std::string_view name) const;

  /// Fails unless the name is of this kind.
  template <typename Kind>
  Kind findAs(std::string_view name) const {
    Symbol symbol = find(name);
    if (!std::holds_alternative<Kind>(symbol))
      fault("'", name, "' is of the wrong kind here");
    return std::get<Kind>(std::move(symbol));
  }

private:
  const Scope *parent;
  std::unordered_map<std::string_view, Symbol> symbols;
  /// By prefix. A plain name may be the same as one.
  std::unordered_map<std::string_view, Registers> numbered;
};

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_SCOPE_H
