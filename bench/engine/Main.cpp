// Times the rule engine beside MLIR's PDL and C++ patterns, and as its input
// grows. Prints Markdown tables, and fails if two engines disagree.

#include "Engines.h"
#include "fuse/drr/RuleSet.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

#include <ctime>

using namespace mlir;
using namespace fuse::bench;
using llvm::formatv;
using llvm::outs;
namespace cl = llvm::cl;

enum class Table { Engines, Rules, Ops, Users, Chain };
static cl::bits<Table> tables(
    cl::desc("Print only these tables:"),
    cl::values(clEnumValN(Table::Engines, "engines", "Each engine"),
               clEnumValN(Table::Rules, "rules", "More and more rules"),
               clEnumValN(Table::Ops, "ops", "More and more ops"),
               clEnumValN(Table::Users, "users", "A value with many users"),
               clEnumValN(Table::Chain, "chain", "One long chain")));
static cl::opt<unsigned> repeats("repeat",
                                 cl::desc("Report the best of this many runs"),
                                 cl::init(3));
static cl::opt<bool>
    isQuick("quick",
            cl::desc("Run once, on small inputs, for the checks alone"));

constexpr double lowShare = 0.05, highShare = 0.5;

static size_t scale(size_t count) { return isQuick ? count / 50 : count; }

/// Returns milliseconds of this thread's CPU time.
static double timeOnce(function_ref<void()> work) {
  auto now = [] {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
  };
  double start = now();
  work();
  return now() - start;
}

static void require(bool holds, const Twine &what) {
  if (!holds)
    llvm::reportFatalUsageError("check failed: " + what);
}

namespace {

/// Each run has its own, so that none finds its locations already uniqued.
struct Context : MLIRContext {
  Context() : MLIRContext(Threading::DISABLED) { loadDialects(*this); }
};

struct Outcome {
  double time = HUGE_VAL;
  /// The ops that were there before and after, and those that were made.
  size_t numOps = 0, numLeft = 0, numMade = 0;
  size_t hash = 0;
};

using MakeGraph = function_ref<OwningOpRef<ModuleOp>(MLIRContext *)>;

struct Engine {
  enum Kind { Own, Fuse, Pdl, Cpp };
  StringLiteral name;
  Kind kind;
  bool isLean = false;
};

} // namespace

constexpr Engine own{"Fuse", Engine::Own};
constexpr Engine leanPdl{"PDL, leanest", Engine::Pdl, true};
constexpr Engine leanCpp{"C++ patterns, leanest", Engine::Cpp, true};

static size_t countOps(ModuleOp module) {
  size_t count = 0;
  module.walk([&](Operation *) { ++count; });
  return count;
}

static Outcome measure(ModuleOp module, function_ref<void()> rewrite) {
  Outcome outcome{.numOps = countOps(module)};
  outcome.time = timeOnce(rewrite);
  require(succeeded(verify(module)), "the IR is valid");
  outcome.numLeft = countOps(module);
  module.walk(
      [&](Operation *op) { outcome.numMade += isa<FusedLoc>(op->getLoc()); });
  outcome.hash = hashGraph(module);
  return outcome;
}

static void load(fuse::drr::RuleSet &rules, StringRef text) {
  require(succeeded(rules.addText(text, "bench.drr")), "the rules load");
}

static Outcome runOwn(StringRef text, MakeGraph make) {
  Context context;
  fuse::drr::RuleSet rules(&context);
  load(rules, text);
  OwningOpRef<ModuleOp> module = make(&context);
  return measure(*module, [&] {
    require(succeeded(rules.apply(*module)), "the rules end");
  });
}

static Outcome run(Engine engine, ArrayRef<Chain> rules,
                   const Workload &workload) {
  auto make = [&](MLIRContext *context) {
    return makeGraph(workload, context);
  };
  if (engine.kind == Engine::Own)
    return runOwn(writeFuseRules(rules), make);

  Context context;
  RewritePatternSet patterns(&context);
  if (engine.kind == Engine::Fuse) {
    fuse::drr::RuleSet set(&context);
    load(set, writeFuseRules(rules));
    set.populatePatterns(patterns);
  } else {
    (engine.kind == Engine::Pdl ? addPdlPatterns : addCppPatterns)(rules,
                                                                   patterns);
  }
  FrozenRewritePatternSet frozen(std::move(patterns));
  GreedyRewriteConfig config;
  if (engine.isLean)
    config.enableFolding(false)
        .enableConstantCSE(false)
        .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
        .setMaxIterations(1);
  OwningOpRef<ModuleOp> module = make(&context);
  // One iteration cannot confirm a fixed point, and so reports a failure.
  return measure(*module,
                 [&] { (void)applyPatternsGreedily(*module, frozen, config); });
}

/// Takes turns among `count` runs, and keeps the best time of each.
static SmallVector<Outcome> getBest(size_t count,
                                    function_ref<Outcome(size_t)> runOne) {
  SmallVector<Outcome> best(count);
  for (unsigned turn = 0; turn < (isQuick ? 1U : repeats); ++turn)
    for (size_t index : llvm::seq(count))
      if (Outcome outcome = runOne(index); outcome.time < best[index].time)
        best[index] = outcome;
  return best;
}

static void requireSameRewrites(ArrayRef<Outcome> outcomes) {
  const Outcome &first = outcomes.front();
  require(first.numMade != 0, "something is rewritten");
  for (const Outcome &outcome : outcomes)
    require(outcome.numMade == first.numMade &&
                outcome.numLeft == first.numLeft && outcome.hash == first.hash,
            "all runs make the same rewrites");
}

static void compareEngines() {
  const Engine engines[] = {own,
                            {"Fuse's patterns, defaults", Engine::Fuse},
                            {"Fuse's patterns, leanest", Engine::Fuse, true},
                            {"PDL, defaults", Engine::Pdl},
                            leanPdl,
                            {"C++ patterns, defaults", Engine::Cpp},
                            leanCpp};
  std::vector<Chain> rules = makeRules(100);
  SmallVector<SmallVector<Outcome>> columns;
  outs() << formatv("\n## {0:N} ops, 100 rules\n\n| Engine |", scale(100'000));
  for (double share : {lowShare, highShare}) {
    columns.push_back(getBest(std::size(engines), [&](size_t index) {
      return run(engines[index], rules,
                 {scale(100'000), share, rules, rules.size()});
    }));
    requireSameRewrites(columns.back());
    outs() << formatv(" {0:P0} of ops in {1:N} rewrites | Against Fuse |",
                      share, columns.back().front().numMade);
  }
  outs() << "\n|---|--:|--:|--:|--:|\n";
  for (auto [index, engine] : llvm::enumerate(engines)) {
    outs() << "| " << engine.name << " |";
    for (ArrayRef<Outcome> column : columns)
      outs() << formatv(" {0:F1} ms | {1:F2}x |", column[index].time,
                        column[index].time / column.front().time);
    outs() << "\n";
  }
}

static void growRules() {
  const size_t counts[] = {10, 100, isQuick ? 200U : 1000U};
  std::vector<Chain> rules = makeRules(counts[2]);
  outs() << formatv(
      "\n## More rules, on the same {0:N} ops\n\nThe first ten "
      "rules match, and all have near misses.\n\n| | 10 rules | "
      "100 | {1:N} | Last against first |\n|---|--:|--:|--:|--:|\n",
      scale(100'000), counts[2]);
  auto printRow = [](const Twine &name, ArrayRef<Outcome> row) {
    outs() << "| " << name
           << formatv(" | {0:F1} ms | {1:F1} ms | {2:F1} ms | {3:F2}x |\n",
                      row[0].time, row[1].time, row[2].time,
                      row[2].time / row[0].time);
  };
  for (double share : {lowShare, highShare}) {
    SmallVector<Engine> engines = {own};
    if (share == lowShare)
      engines.append({leanPdl, leanCpp});
    SmallVector<Outcome> best = getBest(3 * engines.size(), [&](size_t index) {
      return run(engines[index / 3],
                 ArrayRef(rules).take_front(counts[index % 3]),
                 {scale(100'000), share, rules, counts[0]});
    });
    requireSameRewrites(best);
    for (auto [index, engine] : llvm::enumerate(engines))
      printRow(formatv("{0}, {1:P0} rewritten", engine.name, share),
               ArrayRef(best).slice(3 * index, 3));
  }
  printRow("Fuse, loading the text", getBest(3, [&](size_t index) {
             Context context;
             fuse::drr::RuleSet set(&context);
             std::string text =
                 writeFuseRules(ArrayRef(rules).take_front(counts[index]));
             return Outcome{timeOnce([&] { load(set, text); })};
           }));
}

static void growOps() {
  std::vector<Chain> rules = makeRules(100);
  outs() << formatv(
      "\n## More ops, with 100 rules: time per op\n\n| Ops | A plain walk | "
      "Fuse, {0:P0} rewritten | Fuse, {1:P0} |\n|--:|--:|--:|--:|\n",
      lowShare, highShare);
  for (size_t numOps : {scale(10'000), scale(100'000), scale(1'000'000)}) {
    double walk = HUGE_VAL;
    SmallVector<Outcome> best = getBest(2, [&](size_t index) {
      return runOwn(writeFuseRules(rules), [&](MLIRContext *context) {
        OwningOpRef<ModuleOp> module = makeGraph(
            {numOps, index ? highShare : lowShare, rules, rules.size()},
            context);
        walk = std::min(walk, timeOnce([&] { countOps(*module); }));
        return module;
      });
    });
    double toNanoseconds = 1e6 / numOps;
    outs() << formatv("| {0:N} | {1:F0} ns | {2:F0} ns | {3:F0} ns |\n", numOps,
                      walk * toNanoseconds, best[0].time * toNanoseconds,
                      best[1].time * toNanoseconds);
  }
}

static void growUsers() {
  constexpr StringLiteral rule = R"(rule Pair {
    source { s = math.sin(x)  t = math.tan(x)  c = math.cos(t) }
    result { s, c = math.sincos(x) } })";
  enum Case { Matches, OtherRoot, OtherOp, OtherAttribute, NumCases };
  outs() << "\n## A value with many users, under a rule with two roots: time "
            "per user\n\n| Users | All match | No second root | Its op differs "
            "| Its attribute differs |\n|--:|--:|--:|--:|--:|\n";
  for (size_t numUsers : {scale(1000), scale(10'000), scale(100'000)}) {
    SmallVector<Outcome> best = getBest(NumCases, [&](size_t which) {
      return runOwn(rule, [&](MLIRContext *context) {
        GraphBuilder graph(context);
        NamedAttribute flags("fastmath",
                             arith::FastMathFlagsAttr::get(
                                 context, which == OtherAttribute
                                              ? arith::FastMathFlags::fast
                                              : arith::FastMathFlags::none));
        SmallVector<Value> results;
        while (results.size() < numUsers / 2)
          results.push_back(graph.add("math.sin", graph.input));
        while (results.size() < numUsers)
          results.push_back(
              graph.add(which == OtherOp ? "math.exp" : "math.cos",
                        graph.add(which == OtherRoot ? "math.exp" : "math.tan",
                                  graph.input),
                        flags));
        return graph.finish(results);
      });
    });
    outs() << formatv("| {0:N} |", numUsers);
    for (auto [which, outcome] : llvm::enumerate(best)) {
      require(outcome.numMade == (which == Matches ? numUsers / 2 : 0),
              "just the matching pairs are fused");
      outs() << formatv(" {0:F0} ns |", outcome.time * 1e6 / numUsers);
    }
    outs() << "\n";
  }
}

namespace {

/// Rules under which no users of the input can be paired or grouped.
struct Mismatch {
  StringLiteral name, rule;
};

} // namespace

constexpr Mismatch mismatches[] = {
    {"A shared attribute differs", R"(rule R {
      source { a = t.a(x, _) {n = $n}  b = t.b(x, _) {n = $n} }
      result { a, b = t.fused(x) } })"},
    {"A shared size differs", R"(rule R {
      source { a = t.a(x, _: [N]) {n = _}  b = t.b(x, _: [N]) {n = _} }
      result { a, b = t.fused(x) } })"},
    {"One root fails `where`", R"(rule R {
      source { a = t.a(x, _) {n = _}  b = t.b(x, _) {n = $n} }
      where $n < 0
      result { a, b = t.fused(x) } })"},
    {"No two rounds agree", R"(rule R {
      source { for i in 2.. { a[i] = t.a(x, _) {n = $n} } }
      result { *a = t.fused(x) } })"},
    {"The group of all rounds is refused", R"(rule R {
      source { for i in 2.. { a[i] = t.a(x, _) {n = _} } }
      where len(a) < 3
      result { *a = t.fused(x) } })"}};

/// Each user has an attribute, and a second operand's size, of its own.
static OwningOpRef<ModuleOp> makeDistinctUsers(size_t numUsers,
                                               MLIRContext *context) {
  GraphBuilder graph(context);
  Builder builder(context);
  SmallVector<Value> results;
  for (int64_t index : llvm::seq<int64_t>(numUsers)) {
    Value other = graph.add("t.weight", {});
    other.setType(RankedTensorType::get(index, builder.getF32Type()));
    results.push_back(
        graph.add(index % 2 ? "t.a" : "t.b", {graph.input, other},
                  builder.getNamedAttr("n", builder.getI64IntegerAttr(index))));
  }
  return graph.finish(results);
}

static Outcome runMismatch(StringRef rule, size_t numUsers, bool isOwn) {
  Context context;
  context.allowUnregisteredDialects();
  fuse::drr::RuleSet rules(&context);
  load(rules, rule);
  RewritePatternSet patterns(&context);
  rules.populatePatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  OwningOpRef<ModuleOp> module = makeDistinctUsers(numUsers, &context);
  Outcome outcome = measure(*module, [&] {
    require(isOwn ? succeeded(rules.apply(*module))
                  : succeeded(applyPatternsGreedily(*module, frozen)),
            "the rules end");
  });
  require(outcome.numMade == 0, "nothing is fused");
  return outcome;
}

static void growMismatches() {
  const size_t counts[] = {scale(1000), scale(10'000), scale(100'000)};
  outs() << formatv("\n## A value whose users never fit together: time per "
                    "user\n\n| Case | Driver | {0:N} users | {1:N} | {2:N} "
                    "|\n|---|---|--:|--:|--:|\n",
                    counts[0], counts[1], counts[2]);
  for (const Mismatch &mismatch : mismatches) {
    for (bool isOwn : {true, false}) {
      SmallVector<Outcome> best = getBest(std::size(counts), [&](size_t index) {
        return runMismatch(mismatch.rule, counts[index], isOwn);
      });
      outs() << "| " << mismatch.name << (isOwn ? " | Fuse |" : " | MLIR |");
      for (auto [count, outcome] : llvm::zip_equal(counts, best))
        outs() << formatv(" {0:F0} ns |", outcome.time * 1e6 / count);
      outs() << "\n";
    }
  }
}

static void runChain() {
  constexpr StringLiteral rules[] = {
      R"(rule Halve { source { a = math.exp(x)  b = math.exp(a) }
                      result { b = math.sin(x) } })",
      "rule Drop { source { y = math.powf(x, _) } result { y = x } }"};
  size_t length = scale(1'000'000);
  SmallVector<Outcome> best = getBest(2, [&](size_t index) {
    return runOwn(rules[index], [&](MLIRContext *context) {
      GraphBuilder graph(context);
      Value value = graph.input;
      while (graph.numOps < length)
        value = graph.add("math.exp", value);
      return graph.finish(graph.add("math.powf", {graph.input, value}));
    });
  });
  require(best[0].numMade == length / 2, "every pair is rewritten");
  require(best[1].numOps - best[1].numLeft == length + 1, "the chain is gone");
  outs() << formatv(
      "\n## A chain of {0:N} ops\n\n| Rewritten in pairs | Left "
      "unused and erased |\n|--:|--:|\n| {1:F0} ms | {2:F0} ms |\n",
      length, best[0].time, best[1].time);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::ParseCommandLineOptions(argc, argv, "Times the rule engine\n");
  require(repeats != 0, "--repeat is at least 1");
  for (auto [table, print] : {std::pair(Table::Engines, &compareEngines),
                              {Table::Rules, growRules},
                              {Table::Ops, growOps},
                              {Table::Users, growUsers},
                              {Table::Users, growMismatches},
                              {Table::Chain, runChain}}) {
    if (tables.getBits() == 0 || tables.isSet(table))
      print();
    outs().flush();
  }
}
