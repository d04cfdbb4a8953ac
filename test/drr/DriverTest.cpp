// Both drivers on random programs, whose meaning must survive, and on long
// ones.

#include "Fixture.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace mlir;
using namespace fuse::drr;

using DriverTest = RuleTest;

/// Sound for the meanings that `interpret` gives the ops. Between them they
/// sink users, meet cycles, forward later values and replace side effects.
constexpr llvm::StringLiteral soundRules = R"(
  rule Pair {
    source { a = arith.addi(x, y)  b = arith.subi(x, z) }
    result { t = arith.shli(y, z)  a, b = arith.mului_extended(x, t) }
  }
  rule Duplicate {
    source { a = arith.xori(x, y)  b = arith.xori(x, y) }
    result { a = b }
  }
  rule Reassociate {
    source { keep t = arith.addi(x, y)  out = arith.subi(t, y) }
    result { out = x }
  }
  rule Absorb {
    source { t = t.emit(x)  out = arith.xori(t, y) }
    result { out = t.emit_xor(x, y) }
  }
  rule Batch {
    source { a = t.emit(x)  b = t.emit(x) }
    result { a, b = t.emit_twice(x) }
  })";

/// Returns what the function emits, and then its results. Emitting also reads
/// how much came before. The two ops that Pair makes pack and unpack halves.
static std::vector<uint32_t> interpret(Block &body) {
  std::vector<uint32_t> trace;
  DenseMap<Value, uint64_t> values;
  for (BlockArgument argument : body.getArguments())
    values[argument] = 2654435761U * (argument.getArgNumber() + 1);
  auto emit = [&](uint32_t value) -> uint32_t {
    trace.push_back(value);
    return value * 31 + trace.size();
  };
  for (Operation &op : body) {
    StringRef name = op.getName().stripDialect();
    uint32_t x = values.at(op.getOperand(0));
    uint64_t packed = values.at(op.getOperands().back());
    uint32_t y = packed;
    SmallVector<uint64_t> results;
    if (name == "addi")
      results = {x + y};
    else if (name == "subi")
      results = {x - y};
    else if (name == "xori")
      results = {x ^ y};
    else if (name == "shli")
      results = {packed << 32 | x};
    else if (name == "mului_extended")
      results = {x + y, x - static_cast<uint32_t>(packed >> 32)};
    else if (name == "emit")
      results = {emit(x)};
    else if (name == "emit_xor")
      results = {emit(x) ^ y};
    else if (name == "emit_twice")
      results = {emit(x), emit(x)};
    else
      for (Value operand : op.getOperands())
        trace.push_back(values.at(operand));
    for (auto [value, result] : llvm::zip_equal(op.getResults(), results))
      values[value] = result;
  }
  return trace;
}

static std::string makeRandomProgram(unsigned seed) {
  std::mt19937 random(seed);
  std::string text = "func.func @f(%0: i32, %1: i32) -> (i32, i32, i32) {\n";
  unsigned count = 2;
  auto pick = [&] { return random() % count; };
  for (unsigned end = 6 + random() % 24; count < end; ++count) {
    const char *ops[] = {"arith.addi", "arith.subi", "arith.xori", "t.emit"};
    unsigned kind = random() % 4, x = pick(), y = pick();
    text += kind == 3 ? llvm::formatv("%{0} = \"{1}\"(%{2}) : (i32) -> i32\n",
                                      count, ops[kind], x)
                            .str()
                      : llvm::formatv("%{0} = {1} %{2}, %{3} : i32\n", count,
                                      ops[kind], x, y)
                            .str();
  }
  return text + llvm::formatv("return %{0}, %{1}, %{2} : i32, i32, i32 }",
                              count - 1, count - 2, pick())
                    .str();
}

static Block &getBody(ModuleOp module) {
  return module.getBody()->front().getRegion(0).front();
}

TEST_F(DriverTest, RandomProgramsKeepTheirMeaning) {
  RuleSet rules(&context);
  load(rules, soundRules);
  uint64_t numRewrites = 0;
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    std::string text = makeRandomProgram(seed);
    SCOPED_TRACE(text);
    auto own = parse(text), again = parse(text), stock = parse(text);
    std::vector<uint32_t> expected = interpret(getBody(*own));

    numRewrites += applyOwn(rules, *own);
    applyOwn(rules, *again);
    applyStock(rules, *stock);
    ASSERT_EQ(errors, "");
    EXPECT_EQ(interpret(getBody(*own)), expected);
    EXPECT_EQ(interpret(getBody(*stock)), expected);
    EXPECT_EQ(print(*own), print(*again));
    EXPECT_EQ(applyOwn(rules, *own), 0U);
    EXPECT_EQ(applyOwn(rules, *stock), 0U);
  }
  EXPECT_GT(numRewrites, 2000U);
}

/// Adds an op at the function's end, and returns its result instead.
static Value append(ModuleOp module, StringRef name, ValueRange operands) {
  Operation *terminator = getBody(module).getTerminator();
  OpBuilder builder(terminator);
  Operation *op =
      builder.create(builder.getUnknownLoc(), builder.getStringAttr(name),
                     operands, operands.front().getType());
  terminator->setOperands(op->getResults());
  return op->getResult(0);
}

/// Adds a sine of the argument and then `count` ops called `name`.
static Value appendChain(ModuleOp module, StringRef name, unsigned count) {
  Value value = append(module, "math.sin", getBody(module).getArguments());
  while (count--)
    value = append(module, name, value);
  return value;
}

constexpr llvm::StringLiteral identity =
    "func.func @f(%x: f32) -> f32 { return %x : f32 }";

TEST_F(DriverTest, EachRewriteEnablesTheNextDownALongChain) {
  RuleSet rules(&context);
  load(rules, R"(rule Advance {
    source { a = math.sin(x)  b = math.cos(a)  c = math.cos(b) }
    result { d = math.tan(x)  e = math.sin(d)  c = math.cos(e) } })");
  auto module = parse(identity);
  appendChain(*module, "math.cos", 100'000);
  EXPECT_EQ(applyOwn(rules, *module), 99'999U);
}

TEST_F(DriverTest, ALongChainSinksAndDies) {
  RuleSet rules(&context);
  load(rules, R"(
    rule Late { source { a = math.sin(x)  b = math.cos(x) } result { a = b } }
    phase drop
    rule Drop { source { y = math.powf(x, _) } result { y = x } })");
  auto module = parse(identity);
  Block &body = getBody(*module);
  Value chain = appendChain(*module, "math.tan", 200'000);
  Value cosine = append(*module, "math.cos", body.getArguments());
  append(*module, "math.powf", {cosine, chain});
  EXPECT_EQ(applyOwn(rules, *module), 2U);
  EXPECT_EQ(body.getOperations().size(), 2U);
}
