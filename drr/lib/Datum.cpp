// Reads attributes by their meaning.

#include "fuse/drr/Datum.h"

#include "Attributes.h"
#include "fuse/drr/DialectAdapter.h"
#include "mlir/IR/Dialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuse::drr;

MLIR_DEFINE_EXPLICIT_TYPE_ID(fuse::drr::DialectAdapter)

/// Longer dense tensors are data, not options, and stay opaque.
constexpr int64_t maxDenseListSize = 64;

std::optional<IntList> Datum::asIntList() const {
  const auto *items = getIf<List>();
  if (!items)
    return std::nullopt;
  IntList integers;
  for (const Datum &item : *items) {
    const auto *integer = item.getIf<int64_t>();
    if (!integer)
      return std::nullopt;
    integers.push_back(*integer);
  }
  return integers;
}

MutableArrayRef<Datum> DatumArena::allocate(size_t count) {
  auto *items = std::pmr::polymorphic_allocator<Datum>(&memory).allocate(count);
  std::uninitialized_default_construct_n(items, count);
  return {items, count};
}

Datum DatumArena::makeString(StringRef text) {
  auto *copy =
      std::pmr::polymorphic_allocator<char>(&memory).allocate(text.size());
  llvm::copy(text, copy);
  return Datum::of(StringRef(copy, text.size()));
}

Datum DatumArena::read(Attribute attr) {
  if (!attr)
    return Datum::of(None());
  auto readList = [&](const auto &items) {
    return Datum::of(*make(items).template getIf<Datum::List>(), attr);
  };
  Datum datum =
      llvm::TypeSwitch<Attribute, Datum>(attr)
          .Case<IntegerAttr, FloatAttr>(readScalar)
          .Case([&](UnitAttr) { return Datum::of(true, attr); })
          .Case<StringAttr, FlatSymbolRefAttr, TypeAttr>(
              [&](auto typed) { return Datum::of(typed.getValue(), attr); })
          .Case([&](ArrayAttr array) { return readList(array.getValue()); })
          .Case<DenseBoolArrayAttr, DenseI8ArrayAttr, DenseI16ArrayAttr,
                DenseI32ArrayAttr, DenseI64ArrayAttr, DenseF32ArrayAttr,
                DenseF64ArrayAttr>(
              [&](auto array) { return readList(array.asArrayRef()); })
          .Case([&](DenseIntOrFPElementsAttr dense) {
            if (dense.getType().getRank() != 1 ||
                dense.size() > maxDenseListSize)
              return Datum();
            return readList(llvm::to_vector(dense.getValues<Attribute>()));
          })
          .Default([&](Attribute) {
            const auto *adapter =
                attr.getDialect().getRegisteredInterface<DialectAdapter>();
            StringRef spelling = adapter ? adapter->stringifyEnum(attr) : "";
            return spelling.empty() ? Datum() : Datum::of(spelling, attr);
          });
  return datum.isValid() ? datum : Datum::of(attr, attr);
}
