// What an op demands of its attributes and operands.

#include "OpSignature.h"

#include "Diagnostics.h"
#include "StandIn.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Bytecode/Encoding.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>
#include <mutex>

using namespace mlir;
using namespace fuse::drr;

namespace {

/// An op writes its attributes to bytecode in the order of their names, and
/// with a call of its own for those that may be absent.
struct AttributeRecorder final : DialectBytecodeWriter {
  void writeAttribute(Attribute attr) override { isRequired.push_back(!attr); }
  void writeOptionalAttribute(Attribute) override {
    isRequired.push_back(false);
  }
  void writeType(Type) override {}
  void writeResourceHandle(const AsmDialectResourceHandle &) override {}
  void writeVarInt(uint64_t) override {}
  void writeSignedVarInt(int64_t) override {}
  void writeAPIntWithKnownWidth(const APInt &) override {}
  void writeAPFloatWithKnownSemantics(const APFloat &) override {}
  void writeOwnedString(StringRef) override {}
  void writeOwnedBlob(ArrayRef<char>) override {}
  void writeOwnedBool(bool) override {}
  int64_t getBytecodeVersion() const override { return bytecode::kVersion; }
  FailureOr<const DialectVersion *>
  getDialectVersion(StringRef) const override {
    return failure();
  }

  SmallVector<bool> isRequired;
};

/// Learns operand kinds from the verifier's complaints. It checks declared
/// operands in order and stops at the first fault, so each in turn is given two
/// values of a useless type, and then one value of a type that passes. No
/// operand is ever missing, which a verifier might not survive.
class OperandProbe {
public:
  explicit OperandProbe(const OpInfo &info)
      : info(info), builder(info.name.getIdentifier().getContext()),
        useless(builder.getTupleType({builder.getNoneType()})),

        kinds(info.operands.numSegments ? info.operands.numSegments
                                        : countOperands(info).least + 1),
        standIn(info, useless, kinds.size() + 1, countResults(info).least) {}

  SmallVector<OperandKind> run() {
    if (!standIn.setRequiredAttributes())
      return kinds;
    for (unsigned index : llvm::seq(kinds.size())) {
      kinds[index] = classify(index);
      bool isLast =
          index + 1 == kinds.size() ||
          (!info.operands.numSegments && kinds[index] != OperandKind::Required);
      if (isLast || kinds[index] == OperandKind::Unknown || !satisfy(index))
        break;
    }
    return kinds;
  }

private:
  std::string verify(unsigned doubled) {
    if (info.operands.numSegments) {
      Segments sizes(kinds.size(), 1);
      sizes[doubled] = 2;
      standIn.op->setAttr(info.operands.segmentsName,
                          builder.getDenseI32ArrayAttr(sizes));
    }
    DiagnosticCapture capture(builder.getContext());
    (void)info.name.verifyInvariants(standIn.op);
    return capture.getMessage().str();
  }

  static bool says(StringRef message, StringRef before, unsigned index,
                   StringRef after) {
    return message.contains((before + Twine(index) + after).str());
  }

  OperandKind classify(unsigned index) {
    std::string message = verify(index);
    if (says(message, "operand group starting at #", index, " requires 0 or 1"))
      return OperandKind::Optional;
    if (says(message, "op operand #", index, " must be variadic of"))
      return OperandKind::Variadic;
    if (says(message, "op operand #", index, " must be"))
      return OperandKind::Required;
    return OperandKind::Unknown;
  }

  /// Finds a type that the operand accepts.
  bool satisfy(unsigned index) {
    return llvm::any_of(getSampleTypes(builder.getContext()), [&](Type type) {
      standIn.op->getOperand(index).setType(type);
      return !says(verify(index + 1), "op operand #", index, " must be");
    });
  }

  const OpInfo &info;
  Builder builder;
  Type useless;

  SmallVector<OperandKind> kinds;
  StandIn standIn;
};

/// A trait such as `NOperands<N>::Impl`, for each N that an op may well have.
/// Its TypeID depends on how the compiler spells it, and MLIR's own dialects
/// may come from Clang when this code does not.
template <template <unsigned> class Trait, unsigned... counts>
class CountTrait : detail::FallbackTypeIDResolver {
public:
  explicit CountTrait(StringRef name)
      : ids{{counts, TypeID::get<Trait<counts>::template Impl>()}...} {
    for (unsigned count : {counts...})
      ids.emplace_back(
          count, registerImplicitTypeID(clangNames.emplace_back(llvm::formatv(
                     "mlir::OpTrait::{0}<{1}>::Impl<Empty>", name, count))));
  }

  /// Returns 0 if the op lacks the trait.
  unsigned getCount(OperationName op) const {
    for (auto [count, id] : ids)
      if (op.hasTrait(id))
        return count;
    return 0;
  }

private:
  std::vector<std::pair<unsigned, TypeID>> ids;
  /// MLIR's table of TypeIDs points into these for as long as it lives.
  std::deque<std::string> &clangNames = *new std::deque<std::string>;
};

} // namespace

SmallVector<StringAttr> fuse::drr::getRequiredAttributes(const OpInfo &info) {
  // Writing a blank property that is no attribute need not be safe.
  if (!info.name.hasInterface<BytecodeOpInterface>() ||
      llvm::any_of(info.attributes, std::mem_fn(&AttrInfo::isProperty)))
    return {};
  MLIRContext *context = info.name.getIdentifier().getContext();
  OwningOpRef<Operation *> blank =
      info.create(UnknownLoc::get(context), {}, {});
  AttributeRecorder recorder;
  cast<BytecodeOpInterface>(blank.get()).writeProperties(recorder);
  if (recorder.isRequired.size() != info.attributes.size())
    return {};

  SmallVector<StringAttr> names;
  for (auto [attr, isRequired] :
       llvm::zip_equal(info.attributes, recorder.isRequired))
    if (isRequired)
      names.push_back(attr.name);
  return names;
}

bool fuse::drr::hasAdapterDefault(const OpInfo &info, StringAttr name,
                                  size_t numOperands, size_t numResults) {
  if (!info.adapter)
    return false;
  Type matrix =
      RankedTensorType::get({1, 1}, Float32Type::get(name.getContext()));
  StandIn standIn(info, matrix, numOperands, numResults);
  return static_cast<bool>(info.adapter->getDefault(standIn.op, name));
}

template <template <unsigned> class Exactly, template <unsigned> class AtLeast>
static ValueCount countValues(OperationName op, const OpInfo::Arity &arity,
                              StringRef what) {
  if (arity.count)
    return {*arity.count, /*isFixed=*/true};
  static const CountTrait<Exactly, 2, 3, 4, 5, 6, 7, 8> exactly(
      ("N" + what).str());
  static const CountTrait<AtLeast, 1, 2, 3, 4, 5, 6, 7, 8> atLeast(
      ("AtLeastN" + what).str());
  if (unsigned count = exactly.getCount(op))
    return {count, /*isFixed=*/true};
  return {atLeast.getCount(op)};
}

ValueCount fuse::drr::countOperands(const OpInfo &info) {
  return countValues<OpTrait::NOperands, OpTrait::AtLeastNOperands>(
      info.name, info.operands, "Operands");
}

ValueCount fuse::drr::countResults(const OpInfo &info) {
  return countValues<OpTrait::NResults, OpTrait::AtLeastNResults>(
      info.name, info.results, "Results");
}

SmallVector<OperandKind> fuse::drr::getOperandKinds(const OpInfo &info) {
  ValueCount count = countOperands(info);
  bool isVariable =
      count.least != 0 || info.name.hasTrait<OpTrait::VariadicOperands>();
  if (count.isFixed || !isVariable ||
      !info.name.hasTrait<OpTrait::OpInvariants>())
    return {};
  // The kinds belong to the op's C++ class, and so hold in every context.
  static std::mutex mutex;
  static DenseMap<TypeID, SmallVector<OperandKind>> known;
  std::scoped_lock lock(mutex);
  auto [entry, isNew] = known.try_emplace(info.name.getTypeID());
  if (isNew)
    entry->second = OperandProbe(info).run();
  return entry->second;
}
