//===- Demo.cpp - Runs a transformer with and without the rules -----------===//

#include "fuse/Dialect/PdOps.h"
#include "fuse/Driver/CommandLine.h"
#include "fuse/Driver/Runner.h"

#include <random>

using namespace llvm;
using namespace fuse;

static cl::opt<std::string> modelFile(cl::Positional, cl::Required,
                                      cl::desc("<encoder.mlir>"),
                                      cl::cat(getToolCategory()));

static constexpr int64_t batch = 2, sequence = 512, vocabulary = 4096;
static constexpr unsigned timedRuns = 9;

using OpCounts = std::map<std::string, int>;

struct Outcome {
  OpCounts ops;
  std::vector<float> output;
  double milliseconds;
};

/// Seeded, so that both versions get the same weights.
static void generateWeights(Model &model) {
  std::mt19937 random(1);
  model.module->walk([&](pd::ParameterOp parameter) {
    mlir::RankedTensorType type = parameter.getType();
    // This keeps a product's variance near that of its input.
    float deviation =
        type.getRank() == 2 ? 1 / std::sqrt(float(type.getDimSize(0))) : 0.5F;
    std::normal_distribution<float> normal(0, deviation);
    std::vector<float> values(type.getNumElements());
    std::ranges::generate(values, [&] { return normal(random); });
    StringRef bytes(reinterpret_cast<char *>(values.data()),
                    values.size() * sizeof(float));
    model.weights->add(parameter.getParameterName(),
                       {type, model.weights->copy(bytes)});
  });
}

static OpCounts countOps(mlir::ModuleOp module) {
  OpCounts counts;
  module.walk([&](mlir::Operation *op) {
    if (isa<pd::PdDialect>(op->getDialect()) && op->getNumOperands())
      ++counts[op->getName().getStringRef().str()];
  });
  return counts;
}

static Expected<Outcome> run(mlir::MLIRContext &context, bool fuse,
                             ArrayRef<runtime::HostTensor> inputs) {
  CompileOptions options = {.fuse = fuse};
  Expected<Model> model = Model::load(modelFile, context, options);
  if (!model)
    return model.takeError();
  generateWeights(*model);
  if (Error error = model->applyRules(options))
    return error;
  Outcome outcome = {countOps(*model->module)};
  Expected<runtime::Image> image = model->compile(options);
  if (!image)
    return image.takeError();

  runtime::Program program(std::move(*image), /*threads=*/0);
  runtime::HostTensor output = program.run(inputs).front();
  const auto *first = static_cast<const float *>(output.data);
  outcome.output.assign(first, first + product_of(output.sizes));
  outcome.milliseconds = measureMilliseconds(program, inputs, timedRuns);
  return outcome;
}

static void printOps(OpCounts before, OpCounts after) {
  constexpr const char *row = "  {0,-26}{1,8}{2,8}\n";
  for (const auto &[name, count] : after)
    before.try_emplace(name, 0);
  outs() << formatv(row, "op", "unfused", "fused");
  for (const auto &[name, count] : before)
    outs() << formatv(row, name, count, after[name]);
  outs() << formatv(row, "all", sum_of(make_second_range(before)),
                    sum_of(make_second_range(after)));
}

static Error demonstrate(mlir::MLIRContext &context) {
  std::mt19937 random(2);
  std::vector<int64_t> tokens(batch * sequence), mask(batch * sequence, 1);
  std::ranges::generate(tokens, [&] { return random() % vocabulary; });
  std::fill(mask.end() - sequence / 4, mask.end(), 0);
  std::vector<runtime::HostTensor> inputs = {
      {FUSE_I64, {batch, sequence}, tokens.data()},
      {FUSE_I64, {batch, sequence}, mask.data()}};

  Outcome unfused, fused;
  if (Error error = run(context, /*fuse=*/false, inputs).moveInto(unfused))
    return error;
  if (Error error = run(context, /*fuse=*/true, inputs).moveInto(fused))
    return error;

  outs() << formatv("{0} with generated weights, on {1} x {2} tokens\n\n",
                    modelFile.getValue(), batch, sequence);
  printOps(unfused.ops, fused.ops);
  outs() << formatv("\nfused: {0} attention blocks, {1} other linear layers "
                    "and {2} other residual norms\n",
                    fused.ops["pd.fused_attention"],
                    fused.ops["pd.fused_gemm_epilogue"],
                    fused.ops["pd.skip_layernorm"]);

  float difference = 0;
  for (auto [a, b] : zip_equal(unfused.output, fused.output))
    if (std::abs(a - b) > difference || std::isnan(a - b))
      difference = std::abs(a - b);
  outs() << format("largest difference between the outputs: %.1e\n", difference)
         << format("median time: %.1f ms unfused, %.1f ms fused (%.2fx)\n",
                   unfused.milliseconds, fused.milliseconds,
                   unfused.milliseconds / fused.milliseconds);
  return difference < 1e-4 ? Error::success()
                           : createStringError("the outputs disagree");
}

int main(int argc, char **argv) {
  return runTool(argc, argv,
                 "Fuses and runs the bundled transformer.\n\n"
                 "  fuse-demo examples/demo/encoder.mlir\n",
                 demonstrate);
}
