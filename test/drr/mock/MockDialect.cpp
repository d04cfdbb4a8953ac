// A dialect in which a test may make up ops.

#include "MockDialect.h"

#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static bool communicates(Operation *op) {
  auto ring = op->getAttrOfType<IntegerAttr>("ring_id");
  return ring && ring.getInt() != -1;
}

namespace {

struct RingEffects : MemoryEffectOpInterface::FallbackModel<RingEffects> {
  void getEffects(Operation *op, Effects &effects) const {
    if (communicates(op))
      effects.emplace_back(MemoryEffects::Write::get());
  }
};

struct RingSpeculation
    : ConditionallySpeculatable::FallbackModel<RingSpeculation> {
  Speculation::Speculatability getSpeculatability(Operation *op) const {
    return communicates(op) ? Speculation::NotSpeculatable
                            : Speculation::Speculatable;
  }
};

/// Only a registered op can have a trait.
template <typename Concrete>
struct CommutativeOp
    : Op<Concrete, OpTrait::ZeroRegions, OpTrait::OneResult,
         OpTrait::VariadicOperands, OpTrait::IsCommutative,
         ConditionallySpeculatable::Trait, OpTrait::AlwaysSpeculatableImplTrait,
         MemoryEffectOpInterface::Trait> {
  using CommutativeOp::Op::Op;
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  void getEffects(Effects &) {}
};

struct AddOp : CommutativeOp<AddOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AddOp)
  using CommutativeOp::CommutativeOp;
  static StringRef getOperationName() { return "mock.add"; }
};

struct MultiplyOp : CommutativeOp<MultiplyOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MultiplyOp)
  using CommutativeOp::CommutativeOp;
  static StringRef getOperationName() { return "mock.multiply"; }
};

class MockDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MockDialect)

  explicit MockDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<MockDialect>()) {
    allowUnknownOperations();
    addOperations<AddOp, MultiplyOp>();
  }

  static StringRef getDialectNamespace() { return "mock"; }

  void *getRegisteredInterfaceForOp(TypeID interface, OperationName) override {
    if (interface == MemoryEffectOpInterface::getInterfaceID())
      return &effects;
    if (interface == ConditionallySpeculatable::getInterfaceID())
      return &speculation;
    return nullptr;
  }

private:
  RingEffects effects;
  RingSpeculation speculation;
};

} // namespace

void fuse::mock::registerMockDialect(DialectRegistry &registry) {
  registry.insert<MockDialect>();
}
