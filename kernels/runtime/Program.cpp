//===- Program.cpp - Runs a plan on inputs --------------------------------===//

#include "fuse/runtime/Program.h"

#include "fuse/runtime/ElementType.h"
#include "runtime/Arena.h"
#include "runtime/Module.h"
#include "runtime/Steps.h"

#include <algorithm>

namespace fuse::runtime {

using kernels::reject;
using plan::Buffer;

static void checkInput(const plan::Tensor &expected, const HostTensor &input) {
  auto type = static_cast<uint32_t>(input.type);
  if (type != expected.type())
    reject("input '", expected.name(), "' has type ",
           type < elementInfos.size() ? elementInfos[type].name : "unknown",
           ", expected ", elementInfos[expected.type()].name);
  if (!input.data && std::ranges::count(input.sizes, 0) == 0)
    reject("input '", expected.name(), "' has no data");
  if (reinterpret_cast<uintptr_t>(input.data) % elementInfos[type].bytes)
    reject("input '", expected.name(),
           "' is not aligned to its element's size");
}

class Program::Impl {
public:
  Impl(Image image, int threads)
      : module(std::move(image), threads), plan(module.getPlan()),
        backend(module.getBackend()), buffers(module.getBuffers()),
        lifetimes(getLifetimes(plan, plan.steps())),
        inputCopies(plan.inputs_size()), outputCopies(plan.outputs_size()) {
    for (const plan::Tensor &input : plan.inputs()) {
      inputNames.push_back(input.name());
      if (lifetimes[input.buffer()].isUsed())
        lifetimes[input.buffer()].first = 0;
    }
    for (const plan::Tensor &output : plan.outputs()) {
      outputNames.push_back(output.name());
      Lifetime &lifetime = lifetimes[output.buffer()];
      lifetime = {std::max(lifetime.first, 0), plan.steps_size()};
    }
  }

  std::vector<HostTensor> run(std::span<const HostTensor> inputs) {
    if (inputs.size() != inputNames.size())
      reject("got ", inputs.size(), " inputs, expected ", inputNames.size(),
             ": ", kernels::formatList(inputNames));
    for (size_t i = 0; i < inputs.size(); ++i)
      checkInput(plan.inputs(i), inputs[i]);

    if (shape && std::ranges::equal(inputs, shape->inputs, {},
                                    &HostTensor::sizes, &Extent::sizes))
      pointAtInputs(inputs, shape->inputs);
    else
      prepare(inputs);

    if (backend.sharesHostMemory())
      shape->schedule.moveInputs(buffers);
    else
      uploadInputs(inputs);
    module.upload(randomState);
    module.run(shape->schedule);
    ++randomState.step;
    return collectOutputs();
  }

  std::vector<std::string> inputNames, outputNames;
  RandomState randomState;

private:
  struct Extent {
    std::vector<int64_t> sizes;
    int64_t bytes;
  };

  /// All that stays the same while the inputs' shapes do.
  struct Shape {
    std::vector<Extent> inputs, outputs;
    Schedule schedule;
  };

  void prepare(std::span<const HostTensor> inputs) {
    Sizes sizes(plan, inputs);
    shape.reset();
    auto next = std::make_unique<Shape>();
    for (const plan::Tensor &input : plan.inputs())
      next->inputs.push_back(
          {sizes.getShape(input), sizes.getTensorBytes(input)});
    for (const plan::Tensor &output : plan.outputs())
      next->outputs.push_back(
          {sizes.getShape(output), sizes.getTensorBytes(output)});

    pointAtInputs(inputs, next->inputs);
    placeBuffers(sizes);
    Resolver resolver{plan, sizes, buffers};
    for (int i = 0; i < plan.steps_size(); ++i)
      next->schedule.append(plan.steps(i), resolver, module.getPackedB(i));
    shape = std::move(next);
  }

  /// Where the device can, it reads the inputs in place. An output of the last
  /// run is copied first, since this run reuses its memory.
  void pointAtInputs(std::span<const HostTensor> inputs,
                     std::span<const Extent> extents) {
    if (!backend.sharesHostMemory())
      return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto *data = static_cast<std::byte *>(const_cast<void *>(inputs[i].data));
      if (reinterpret_cast<uintptr_t>(data) -
              reinterpret_cast<uintptr_t>(arena.get()) <
          static_cast<uintptr_t>(arenaBytes)) {
        inputCopies[i].assign(data, data + extents[i].bytes);
        data = inputCopies[i].data();
      }
      buffers[plan.inputs(i).buffer()] = data;
    }
  }

  void placeBuffers(const Sizes &sizes) {
    std::vector<int> placed;
    std::vector<ArenaRequest> requests;
    for (int i = 0; i < plan.buffers_size(); ++i) {
      Buffer::Kind kind = plan.buffers(i).kind();
      if (lifetimes[i].isUsed() &&
          (kind == Buffer::TEMPORARY || kind == Buffer::OUTPUT ||
           (kind == Buffer::INPUT && !backend.sharesHostMemory()))) {
        placed.push_back(i);
        requests.push_back(
            {sizes.getBufferBytes(i), lifetimes[i].first, lifetimes[i].last});
      }
    }

    ArenaLayout layout = layOutArena(requests);
    if (layout.bytes > arenaBytes) {
      arena.reset();
      arenaBytes = 0;
      arena = backend.allocate(layout.bytes);
      arenaBytes = layout.bytes;
    }
    for (size_t i = 0; i < placed.size(); ++i)
      buffers[placed[i]] =
          static_cast<std::byte *>(arena.get()) + layout.offsets[i];
  }

  void uploadInputs(std::span<const HostTensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      uint32_t buffer = plan.inputs(i).buffer();
      if (lifetimes[buffer].isUsed() && shape->inputs[i].bytes)
        backend.upload(buffers[buffer], inputs[i].data, shape->inputs[i].bytes);
    }
  }

  std::vector<HostTensor> collectOutputs() {
    std::vector<HostTensor> outputs;
    outputs.reserve(plan.outputs_size());
    for (int i = 0; i < plan.outputs_size(); ++i) {
      const Extent &extent = shape->outputs[i];
      const std::byte *data = buffers[plan.outputs(i).buffer()];
      if (!backend.sharesHostMemory()) {
        outputCopies[i].resize(extent.bytes);
        if (extent.bytes)
          backend.download(outputCopies[i].data(), data, extent.bytes);
        data = outputCopies[i].data();
      }
      outputs.push_back({static_cast<FuseElementType>(plan.outputs(i).type()),
                         extent.sizes, data});
    }
    return outputs;
  }

  Module module;
  const plan::Plan &plan;
  kernels::Backend &backend;

  /// Both are indexed by buffer.
  std::vector<std::byte *> buffers;
  std::vector<Lifetime> lifetimes;

  /// Grows to the largest layout so far.
  kernels::Allocation arena{nullptr, nullptr};
  int64_t arenaBytes = 0;
  /// That of the last run.
  std::unique_ptr<Shape> shape;
  std::vector<std::vector<std::byte>> inputCopies, outputCopies;
};

Program::Program(Image image, int threads)
    : impl(std::make_unique<Impl>(std::move(image), threads)) {}

Program::~Program() = default;

const std::vector<std::string> &Program::getInputNames() const {
  return impl->inputNames;
}

const std::vector<std::string> &Program::getOutputNames() const {
  return impl->outputNames;
}

void Program::setRandomState(RandomState state) { impl->randomState = state; }

std::vector<HostTensor> Program::run(std::span<const HostTensor> inputs) {
  return impl->run(inputs);
}

} // namespace fuse::runtime
