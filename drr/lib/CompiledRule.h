// A rule after loading: names are slots, and each root has a search plan.

#ifndef FUSE_DRR_COMPILEDRULE_H
#define FUSE_DRR_COMPILEDRULE_H

#include "OpInfo.h"
#include "fuse/drr/Rule.h"

namespace fuse::drr {

/// A value of either side. A redefined name has one slot on each.
struct ValueSlot {
  std::string name;
  /// The source op that defines it.
  std::optional<unsigned> producer;
  /// How many operands of the source's ops it is.
  unsigned numReads = 0;
  /// The slot that takes over its uses.
  std::optional<unsigned> replacement;
};

/// An attribute variable, or a dimension.
struct VariableSlot {
  std::string name;
  bool isDimension = false;
  /// Bound as `*B`.
  bool isPack = false;
};

struct AttrExpr {
  AttrInfo attr;
  const Expr *expr;
};

struct RuleOp {
  SourceLoc loc;
  std::shared_ptr<const OpInfo> info;
  /// Value slots. Absent operands are left out.
  llvm::SmallVector<unsigned, 4> operands, results;
  Segments operandSegments, resultSegments;
  llvm::SmallVector<AttrExpr, 2> attributes;
};

struct SourceOp : RuleOp {
  llvm::SmallVector<AttrInfo, 2> unmentioned;
  bool isCommutative = false;
  /// No source op reads it.
  bool isRoot = true;
  bool isErased = true;
  /// It is erased, or one of its results is replaced.
  bool isRewritten = true;
};

struct ResultOp : RuleOp {
  struct Typing {
    const TypeSpec *stated;
    /// The source value whose type it must keep.
    std::optional<unsigned> replaced;
  };
  llvm::SmallVector<Typing, 1> types;
};

/// A pattern that some aspect of a source value must fit.
struct ValueCondition {
  enum class Aspect { Constant, Shape, ElementType, WholeType };
  Aspect aspect;
  unsigned value;
  const Expr *pattern;
};

/// Finds one source op from the values that earlier steps have bound. Steps
/// hold no state, so that plans can be merged into a decision tree.
struct MatchStep {
  enum class Kind {
    Anchor,   ///< The op at hand
    Producer, ///< The definition of the one value in `via`
    User,     ///< Any user of the values in `via`
  };
  Kind kind;
  unsigned op;
  llvm::SmallVector<unsigned, 2> via;
  /// For each result, then each operand: whether this step is the first to see
  /// that value. It then binds the slot, and otherwise compares with it.
  llvm::SmallVector<bool, 8> binds;
};

using MatchPlan = llvm::SmallVector<MatchStep, 0>;

/// The anchor's step, and those that find the ops that feed it.
inline llvm::ArrayRef<MatchStep> getUpstreamSteps(const MatchPlan &plan) {
  return llvm::ArrayRef(plan).take_until(
      [](const MatchStep &step) { return step.kind == MatchStep::Kind::User; });
}

template <typename Ops>
bool isReadBy(const Ops &readers, unsigned slot) {
  return llvm::any_of(readers, [&](const RuleOp &op) {
    return llvm::is_contained(op.operands, slot);
  });
}

class Match;
class UserIndex;

/// Finds the matches of a rule whose size depends on the IR. Each is a match of
/// a plain rule that is compiled for that size.
class Repetition {
public:
  virtual ~Repetition() = default;
  /// Like findMatch: `accept` gets matches that pass checkConditions.
  virtual bool findMatch(const MatchPlan &plan, mlir::Operation *anchor,
                         UserIndex *users,
                         llvm::function_ref<bool(Match &)> accept) const = 0;
};

/// Points into its own `form`, and so is never copied.
struct CompiledRule {
  explicit CompiledRule(Rule form) : form(std::move(form)) {}
  CompiledRule(const CompiledRule &) = delete;

  Rule form;
  unsigned benefit = 0;
  /// The source's slots come first.
  std::vector<ValueSlot> values;
  unsigned numSourceValues = 0;
  std::vector<VariableSlot> variables;
  std::vector<SourceOp> source;
  /// Indices into `source`, with each op before those that it reads.
  llvm::SmallVector<unsigned> usersFirst;
  std::vector<ValueCondition> conditions;
  std::vector<ResultOp> result;
  /// Those of all the rule's dialects.
  llvm::SmallVector<const DialectAdapter *, 1> adapters;
  std::vector<MatchPlan> plans;
  /// If set, this rule is only the smallest instance. An index may then rely on
  /// nothing but the op names of its plans' anchors, and this does the search.
  std::shared_ptr<const Repetition> repetition;

  const SourceOp &getAnchor(const MatchPlan &plan) const {
    return source[plan.front().op];
  }

  /// Whether a new op reads the value, or it takes over another's uses.
  bool isReadByResult(unsigned slot) const {
    return isReadBy(result, slot) ||
           llvm::any_of(values, [&](const ValueSlot &value) {
             return value.replacement == slot;
           });
  }
};

/// Checks a rule and compiles it. Reports every error and then returns null.
std::unique_ptr<CompiledRule> compileRule(Rule form, mlir::MLIRContext *context,
                                          const NativeRegistry &natives,
                                          OpInfoCache &ops);

} // namespace fuse::drr

#endif // FUSE_DRR_COMPILEDRULE_H
