//===- Verify.cpp - Checks a plan before it is used -----------------------===//

#include "runtime/Verify.h"

#include "fuse/runtime/ElementType.h"
#include "runtime/Steps.h"

namespace fuse::runtime {
namespace {

using plan::Buffer;

void checkIndex(const char *what, int64_t index, int64_t count) {
  if (index < 0 || index >= count)
    rejectPlan(what, " ", index, " is out of range");
}

class Verifier {
public:
  explicit Verifier(const plan::Plan &plan) : plan(plan) {}

  void run(size_t weightCount) {
    checkIndex("device", plan.device(), FUSE_CUDA + 1);
    checkExpressions();
    checkBuffers(weightCount);
    checkInputs();
    for (const plan::Tensor &output : plan.outputs())
      checkTensor(output, Buffer::OUTPUT);
    for (const plan::Check &check : plan.checks())
      checkSize(check.size());
    for (const plan::Step &step : plan.init())
      checkStep(step, /*isInit=*/true);
    for (const plan::Step &step : plan.steps())
      checkStep(step, /*isInit=*/false);
    if (plan.code().empty() && !plan.functions().empty())
      rejectPlan("it has functions but no code");
  }

private:
  void checkSize(uint32_t size) const {
    checkIndex("size", size, plan.sizes_size());
  }

  void
  checkSizes(const google::protobuf::RepeatedField<uint32_t> &sizes) const {
    for (uint32_t size : sizes)
      checkSize(size);
  }

  Buffer::Kind getKind(uint32_t buffer) const {
    checkIndex("buffer", buffer, plan.buffers_size());
    return plan.buffers(buffer).kind();
  }

  void checkExpressions() const {
    for (int i = 0; i < plan.sizes_size(); ++i) {
      const plan::Size &size = plan.sizes(i);
      checkIndex("size kind", size.kind(), plan::Size::Kind_ARRAYSIZE);
      if (size.kind() == plan::Size::SYMBOL)
        checkIndex("symbol", size.value(), plan.symbols_size());
      else if (size.kind() != plan::Size::CONSTANT)
        checkIndex("size operand", std::max(size.lhs(), size.rhs()), i);
    }
  }

  void checkBuffers(size_t weightCount) const {
    size_t counts[Buffer::Kind_ARRAYSIZE] = {};
    for (const Buffer &buffer : plan.buffers()) {
      checkIndex("buffer kind", buffer.kind(), Buffer::Kind_ARRAYSIZE);
      checkSize(buffer.size());
      ++counts[buffer.kind()];
    }
    if (counts[Buffer::WEIGHT] != weightCount)
      rejectPlan("it comes with ", weightCount, " weights, expected ",
                 counts[Buffer::WEIGHT]);
    if (counts[Buffer::INPUT] != static_cast<size_t>(plan.inputs_size()))
      rejectPlan("it has ", plan.inputs_size(), " inputs for ",
                 counts[Buffer::INPUT], " input buffers");
    if (counts[Buffer::FAULTS] > 1)
      rejectPlan("it has more than one buffer for faults");
    if (counts[Buffer::RANDOM_STATE] > 1)
      rejectPlan("it has more than one buffer for the random state");
  }

  void checkTensor(const plan::Tensor &tensor, Buffer::Kind kind) const {
    checkIndex("element type", tensor.type(), elementInfos.size());
    checkSizes(tensor.sizes());
    if (getKind(tensor.buffer()) != kind)
      rejectPlan("'", tensor.name(), "' is in a ",
                 Buffer::Kind_Name(getKind(tensor.buffer())),
                 " buffer, expected ", Buffer::Kind_Name(kind));
  }

  void checkInputs() const {
    std::vector<bool> isTaken(plan.buffers_size());
    std::vector<bool> isBound(plan.symbols_size());
    for (const plan::Tensor &input : plan.inputs()) {
      checkTensor(input, Buffer::INPUT);
      if (isTaken[input.buffer()])
        rejectPlan("'", input.name(), "' shares its buffer");
      isTaken[input.buffer()] = true;
      for (uint32_t size : input.sizes())
        if (plan.sizes(size).kind() == plan::Size::SYMBOL)
          isBound[plan.sizes(size).value()] = true;
    }
    for (const plan::Size &size : plan.sizes())
      if (size.kind() == plan::Size::SYMBOL && !isBound[size.value()])
        rejectPlan("no input gives the symbol '", plan.symbols(size.value()),
                   "'");
  }

  void checkView(const plan::View &view, Access access, bool isInit) const {
    checkIndex("element type", view.type(), elementInfos.size());
    checkSize(view.offset());
    checkSizes(view.sizes());
    checkSizes(view.strides());
    if (access != Access::Unknown && (view.sizes_size() > FUSE_MAX_RANK ||
                                      view.sizes_size() != view.strides_size()))
      rejectPlan("a view has ", view.sizes_size(), " sizes and ",
                 view.strides_size(), " strides");

    Buffer::Kind kind = getKind(view.buffer());
    bool isOfRun = kind == Buffer::TEMPORARY || kind == Buffer::OUTPUT;
    if (isInit &&
        (isOfRun || kind == Buffer::INPUT || kind == Buffer::RANDOM_STATE))
      rejectPlan("an init step uses a ", Buffer::Kind_Name(kind), " buffer");
    if (access == Access::Write &&
        !(isInit ? kind == Buffer::CONSTANT : isOfRun))
      rejectPlan("a step writes to a ", Buffer::Kind_Name(kind), " buffer");
  }

  void checkStep(const plan::Step &step, bool isInit) const {
    if (step.call_case() == plan::Step::CALL_NOT_SET)
      rejectPlan("a step is of an unknown kind");
    forEachView(step, [&](const plan::View &view, Access access) {
      checkView(view, access, isInit);
    });
    checkIndex("activation", step.gemm().activation(),
               FUSE_ACTIVATION_GELU_TANH + 1);
    for (const plan::MaskStep &mask : step.attention().steps()) {
      checkIndex("mask op", mask.op(), FUSE_MASK_ROUND + 1);
      checkIndex("element type", mask.round_to(), elementInfos.size());
      if (mask.has_first())
        checkSize(mask.first());
      if (mask.has_last())
        checkSize(mask.last());
    }
    if (step.has_generated()) {
      const plan::Generated &call = step.generated();
      checkIndex("function", call.function(), plan.functions_size());
      checkSizes(call.scalars());
      checkSize(call.count());
      checkSize(call.cost());
    }
  }

  const plan::Plan &plan;
};

} // namespace

plan::Plan parsePlan(const Image &image) {
  plan::Plan plan;
  if (!plan.ParseFromString(image.plan))
    rejectPlan("it cannot be decoded");
  Verifier(plan).run(image.weights.size());
  return plan;
}

FuseDevice getDevice(const Image &image) {
  return static_cast<FuseDevice>(parsePlan(image).device());
}

void checkCpuTarget(const std::string &target) {
#if defined(__x86_64__)
  bool isSupported =
      target == "x86-64" ||
      (target == "x86-64-v3" && __builtin_cpu_supports("x86-64-v3")) ||
      (target == "x86-64-v4" && __builtin_cpu_supports("x86-64-v4"));
#else
  bool isSupported = target == "aarch64";
#endif
  if (!isSupported)
    kernels::fail(FUSE_DEVICE_ERROR, "the program was compiled for '", target,
                  "', which this CPU cannot run");
}

} // namespace fuse::runtime
