// The values that a rule's expressions compute with.

#ifndef FUSE_DRR_DATUM_H
#define FUSE_DRR_DATUM_H

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Value.h"

#include <array>
#include <memory_resource>
#include <optional>
#include <string>
#include <variant>

namespace fuse::drr {

using IntList = llvm::SmallVector<int64_t, 8>;

/// An attribute that is absent and has no default: `none` in rule text.
struct None {};

/// A size that is not known until run time. Static sizes are plain integers.
struct DynamicSize {
  /// What the dialect calls the size. If null, the size is known only as
  /// dimension `index` of `value`.
  mlir::Attribute symbol;
  mlir::Value value;
  unsigned index = 0;
};

/// The value of an expression. Attributes are read into it by meaning, so that
/// an i32 and an i64, or an ArrayAttr and a DenseI64ArrayAttr, compare equal.
/// It owns nothing: strings and lists last for one match.
class Datum {
public:
  using List = llvm::ArrayRef<Datum>;

  /// The result of an expression that has no value, which refuses the match.
  Datum() = default;

  /// Holds a None, bool, int64_t, double, StringRef, List, Value, Type,
  /// DynamicSize, or an Attribute that is none of those.
  template <typename T>
  static Datum of(T content, mlir::Attribute origin = {}) {
    Datum datum;
    datum.content.emplace<T>(content);
    datum.origin = origin;
    return datum;
  }

  bool isValid() const { return content.index() != 0; }

  /// Returns the content if it is exactly a T.
  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&content);
  }

  /// Like getIf, but an integer also reads as a double, a list of integers as
  /// an IntList, and whatever came from an attribute as that Attribute.
  template <typename T>
  std::optional<T> as() const {
    if constexpr (std::is_same_v<T, Datum>) {
      return *this;
    } else if constexpr (std::is_same_v<T, IntList>) {
      return asIntList();
    } else {
      if (const T *exact = getIf<T>())
        return *exact;
      if constexpr (std::is_same_v<T, double>)
        if (const auto *integer = getIf<int64_t>())
          return static_cast<double>(*integer);
      if constexpr (std::is_same_v<T, mlir::Attribute>)
        if (origin)
          return origin;
      return std::nullopt;
    }
  }

  /// The attribute that this was read from, or null if it was computed.
  mlir::Attribute getOrigin() const { return origin; }

private:
  std::optional<IntList> asIntList() const;

  std::variant<std::monostate, None, bool, int64_t, double, llvm::StringRef,
               List, mlir::Value, mlir::Type, DynamicSize, mlir::Attribute>
      content;
  mlir::Attribute origin;
};

/// Holds the strings and lists of one match, on the stack while they are few.
class DatumArena {
public:
  /// Converts what a native function returns. An empty std::optional and a
  /// null Value, Type or Attribute give an invalid Datum.
  template <typename T>
  Datum make(const T &content) {
    if constexpr (std::is_same_v<T, Datum>) {
      return content;
    } else if constexpr (requires { content.has_value(); }) {
      return content.has_value() ? make(*content) : Datum();
    } else if constexpr (llvm::is_one_of<T, None, bool, DynamicSize>::value) {
      return Datum::of(content);
    } else if constexpr (std::is_integral_v<T>) {
      return Datum::of<int64_t>(content);
    } else if constexpr (std::is_floating_point_v<T>) {
      return Datum::of<double>(content);
    } else if constexpr (std::is_convertible_v<T, mlir::Attribute>) {
      return content ? read(content) : Datum();
    } else if constexpr (std::is_convertible_v<T, mlir::Type>) {
      return content ? Datum::of<mlir::Type>(content) : Datum();
    } else if constexpr (std::is_convertible_v<T, mlir::Value>) {
      return content ? Datum::of<mlir::Value>(content) : Datum();
    } else if constexpr (std::is_convertible_v<T, llvm::StringRef>) {
      return makeString(content);
    } else {
      llvm::MutableArrayRef<Datum> items = allocate(std::size(content));
      Datum *next = items.data();
      for (const auto &item : content)
        *next++ = make(item);
      return Datum::of<Datum::List>(items);
    }
  }

  /// Reads an attribute by meaning. A null attribute reads as None.
  Datum read(mlir::Attribute attr);

  llvm::MutableArrayRef<Datum> allocate(size_t count);
  void clear() { memory.release(); }

private:
  Datum makeString(llvm::StringRef text);

  alignas(Datum) std::array<std::byte, 8192> buffer;
  std::pmr::monotonic_buffer_resource memory{buffer.data(), buffer.size()};
};

} // namespace fuse::drr

#endif // FUSE_DRR_DATUM_H
