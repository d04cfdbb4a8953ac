// A match that fails allocates nothing. This counts the calls of glibc's
// malloc, which both operator new and LLVM's containers end in.

#include "Fixture.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse::drr;

static size_t numAllocations = 0;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void *__libc_malloc(size_t);
extern "C" void *__libc_realloc(void *, size_t);
// NOLINTEND(readability-identifier-naming)

extern "C" void *malloc(size_t size) noexcept {
  ++numAllocations;
  return __libc_malloc(size);
}

extern "C" void *realloc(void *memory, size_t size) noexcept {
  ++numAllocations;
  return __libc_realloc(memory, size);
}

using AllocationTest = RuleTest;

/// Each fails in another way on the graph below.
constexpr llvm::StringLiteral nearMisses = R"(
  rule Op { source { t = math.tan(x)  y = tosa.transpose(t) {perms = _} } result { y = x } }
  rule Attribute { source { y = tosa.transpose(x) {perms = [0, 1]} } result { y = x } }
  rule Computed { source { y = tosa.transpose(x) {perms = [$i, $i + 1]} } result { y = x } }
  rule Constant { source { y = arith.mulf(x, 0.3) } result { y = x } }
  rule Shape { source { y = arith.mulf(x: [N, 2 * N], _) } result { y = x } }
  rule Unmentioned { source { y = math.exp(x) } result { y = x } }
  rule Where { source { y = arith.mulf(x, $c) } where $c > 1 || rank(x) == 3 result { y = x } }
  rule User { source { t = arith.mulf(x, _)  y = math.sin(t) } result { y = x } }
  rule Root { source { s = math.sin(x)  c = math.cos(x) } result { s, c = math.sincos(x) } })";

static std::string makeGraph(unsigned numLayers) {
  std::string text = R"(!t = tensor<4x4xf32>
    func.func @f(%y0: !t) -> !t {
      %half = arith.constant dense<0.5> : !t)";
  for (unsigned layer = 1; layer <= numLayers; ++layer)
    text += llvm::formatv(R"(
      %t{0} = tosa.transpose %y{1} {{perms = array<i32: 1, 0>} : (!t) -> !t
      %e{0} = math.exp %t{0} fastmath<fast> : !t
      %m{0} = arith.mulf %e{0}, %half : !t
      %s{0} = math.sin %m{0} : !t
      %y{0} = arith.subf %s{0}, %m{0} : !t)",
                          layer, layer - 1);
  return text + llvm::formatv(" return %y{0} : !t }", numLayers).str();
}

TEST_F(AllocationTest, FailedMatchesAllocateNothing) {
  RuleSet rules(&context);
  load(rules, nearMisses);
  auto count = [&](unsigned numLayers) {
    auto module = parse(makeGraph(numLayers));
    size_t before = numAllocations;
    FailureOr<uint64_t> numRewrites = rules.apply(*module);
    size_t spent = numAllocations - before;
    EXPECT_EQ(numRewrites, 0U);
    return spent;
  };
  size_t few = count(500);
  EXPECT_GT(few, 0U);
  // Only the driver's stack of refused ops grows: a vector and a hash table,
  // which each double twice.
  EXPECT_LE(count(2000), few + 4);
}
