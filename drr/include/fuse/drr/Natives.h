// Named C++ functions that rules call as constraints or to compute attributes.

#ifndef FUSE_DRR_NATIVES_H
#define FUSE_DRR_NATIVES_H

#include "fuse/drr/MatchContext.h"
#include "llvm/ADT/StringMap.h"

#include <functional>
#include <tuple>

namespace fuse::drr {

/// A function of `arity` arguments. It must not change the IR or keep state,
/// and may run on several threads at once.
struct Native {
  unsigned arity = 0;
  std::function<Datum(const MatchContext &, Datum::List)> call;
  /// Whether it may look up names in the match. If not, it may be called as
  /// soon as its arguments are known.
  bool readsMatch = true;

  /// Wraps a function or lambda. Its parameters are an optional
  /// `const MatchContext &`, then any types that Datum::as gives; an argument
  /// of another kind refuses the match. It returns what DatumArena::make takes.
  template <typename Function>
  static Native wrap(Function function) {
    return wrapTyped(std::function(std::move(function)));
  }

private:
  template <typename Result, typename... Params>
  static Native
  wrapTyped(std::function<Result(const MatchContext &, Params...)> function) {
    auto call = [function = std::move(function)](const MatchContext &match,
                                                 Datum::List arguments) {
      auto typed = [&]<size_t... indices>(std::index_sequence<indices...>) {
        return std::make_tuple(
            arguments[indices].as<std::decay_t<Params>>()...);
      }(std::index_sequence_for<Params...>());
      return std::apply(
          [&](auto &...argument) {
            if (!(argument.has_value() && ...))
              return Datum();
            return match.getArena().make(function(match, *argument...));
          },
          typed);
    };
    return {sizeof...(Params), std::move(call)};
  }

  template <typename Result, typename... Params>
    requires(!(std::is_same_v<Params, const MatchContext &> || ...))
  static Native wrapTyped(std::function<Result(Params...)> function) {
    Native native = wrap([function = std::move(function)](const MatchContext &,
                                                          Params... arguments) {
      return function(arguments...);
    });
    native.readsMatch = false;
    return native;
  }
};

class NativeRegistry {
public:
  /// Starts with the natives that need no dialect, such as `rank`.
  NativeRegistry();

  /// Adds or replaces a native; see Native::wrap.
  template <typename Function>
  void add(llvm::StringRef name, Function function) {
    natives[name] = Native::wrap(std::move(function));
  }

  const Native *lookup(llvm::StringRef name) const;
  auto getNames() const { return natives.keys(); }

private:
  llvm::StringMap<Native> natives;
};

} // namespace fuse::drr

#endif // FUSE_DRR_NATIVES_H
