// Seeded random rules, and random graphs that those rules match or just miss.

#ifndef FUSE_TEST_DRR_PROPERTY_RANDOM_H
#define FUSE_TEST_DRR_PROPERTY_RANDOM_H

#include "SampleRule.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <random>

namespace fuse::property {

/// Avoids the standard distributions, which differ between libraries.
class Random {
public:
  explicit Random(unsigned seed) : engine(seed) {}

  unsigned below(size_t bound) { return engine() % bound; }
  bool chance(unsigned percent) { return below(100) < percent; }
  /// A term such as `$a0` or `$a1`. Without a prefix, a number.
  Term term(const std::string &prefix, unsigned bound) {
    return prefix + std::to_string(below(bound));
  }

  template <typename T>
  T pick(const std::vector<T> &items) {
    return items[below(items.size())];
  }

private:
  std::mt19937 engine;
};

/// An op with unnamed operands and results, from so few kinds that matches
/// also arise by chance.
Statement makeRandomOp(Random &random);

/// A rule erases an op, and only later rules match what it builds, so the set
/// cannot loop.
std::vector<SampleRule> makeRandomRules(Random &random);

/// A function with loops, in which every op is used or has side effects.
mlir::OwningOpRef<mlir::ModuleOp>
makeRandomGraph(Random &random, llvm::ArrayRef<SampleRule> rules,
                mlir::MLIRContext *context);

} // namespace fuse::property

#endif // FUSE_TEST_DRR_PROPERTY_RANDOM_H
