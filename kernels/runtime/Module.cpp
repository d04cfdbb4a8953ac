//===- Module.cpp - What a program keeps on its device --------------------===//

#include "runtime/Module.h"

#include "fuse/runtime/ElementType.h"
#include "runtime/Steps.h"
#include "runtime/Verify.h"

#include <algorithm>
#include <map>
#include <utility>

namespace fuse::runtime {

using plan::Buffer;

/// Brings each buffer to the device just before it is needed, and drops it as
/// soon as it can, so that loading takes little more memory than running.
class Module::Loader {
public:
  Loader(Module &module, const Image &image)
      : module(module), plan(module.plan), image(image), sizes(plan),
        resolver{plan, sizes, module.buffers}, infos(plan.buffers_size()) {}

  void load() {
    survey();
    std::vector<Lifetime> lifetimes = getLifetimes(plan, plan.init());
    for (int i = 0; i < plan.init_size(); ++i) {
      const plan::Step &step = plan.init(i);
      forEachView(step, [&](const plan::View &view, Access) {
        acquire(view.buffer());
      });
      Schedule schedule;
      schedule.append(step, resolver, /*packedB=*/nullptr);
      module.run(schedule);
      forEachView(step, [&](const plan::View &view, Access) {
        if (lifetimes[view.buffer()].last == i)
          finish(view.buffer());
      });
    }
    for (int i = 0; i < plan.buffers_size(); ++i) {
      const Info &info = infos[i];
      if (lifetimes[i].isUsed() || (!info.isKept && info.stepsToPack.empty()))
        continue;
      if (plan.buffers(i).kind() == Buffer::CONSTANT &&
          sizes.getBufferBytes(i) != 0)
        rejectPlan("no init step writes buffer ", i);
      acquire(i);
      finish(i);
    }
  }

private:
  struct Info {
    std::string_view weight;
    /// The largest element size of the buffer's views.
    int64_t alignment = 1;
    /// Whether a run reads the buffer itself.
    bool isKept = false;
    /// The GEMMs whose `b` is to be packed from the buffer.
    std::vector<int> stepsToPack;
  };

  bool isConstant(const plan::View &view) const {
    Buffer::Kind kind = plan.buffers(view.buffer()).kind();
    return kind == Buffer::WEIGHT || kind == Buffer::CONSTANT;
  }

  bool isPackable(const plan::View &view) const {
    auto isKnown = [&](uint32_t size) { return sizes.isKnown(size); };
    return isConstant(view) && view.sizes_size() == 2 &&
           isKnown(view.offset()) &&
           std::ranges::all_of(view.sizes(), isKnown) &&
           std::ranges::all_of(view.strides(), isKnown);
  }

  void survey() {
    auto weight = image.weights.begin();
    for (int i = 0; i < plan.buffers_size(); ++i) {
      if (plan.buffers(i).kind() == Buffer::WEIGHT) {
        if (std::ssize(*weight) != sizes.getBufferBytes(i))
          rejectPlan("the weight of buffer ", i, " has ", weight->size(),
                     " bytes, expected ", sizes.getBufferBytes(i));
        infos[i].weight = *weight++;
      } else if (plan.buffers(i).kind() == Buffer::FAULTS) {
        if (sizes.getBufferBytes(i) < plan.faults_size() * int64_t{4})
          rejectPlan("the buffer for faults is too small");
        infos[i].isKept = true;
        acquire(i);
        module.deviceFaults = module.buffers[i];
        module.faults.resize(plan.faults_size());
      } else if (plan.buffers(i).kind() == Buffer::RANDOM_STATE) {
        if (sizes.getBufferBytes(i) < int64_t{sizeof(RandomState)})
          rejectPlan("the buffer for the random state is too small");
        infos[i].isKept = true;
        acquire(i);
        module.deviceRandomState = module.buffers[i];
      }
    }

    for (const Steps *steps : {&plan.init(), &plan.steps()})
      for (const plan::Step &step : *steps)
        forEachView(step, [&](const plan::View &view, Access) {
          int64_t &alignment = infos[view.buffer()].alignment;
          alignment = std::max(alignment, elementInfos[view.type()].bytes);
        });
    for (int i = 0; i < plan.steps_size(); ++i)
      forEachView(plan.steps(i), [&](const plan::View &view, Access) {
        if (&view == &plan.steps(i).gemm().b() && isPackable(view))
          infos[view.buffer()].stepsToPack.push_back(i);
        else if (isConstant(view))
          infos[view.buffer()].isKept = true;
      });
  }

  void acquire(uint32_t buffer) {
    std::byte *&address = module.buffers[buffer];
    if (address)
      return;
    kernels::Backend &backend = module.getBackend();
    const Info &info = infos[buffer];
    if (!info.weight.empty() && backend.sharesHostMemory() &&
        reinterpret_cast<uintptr_t>(info.weight.data()) % info.alignment == 0) {
      address =
          reinterpret_cast<std::byte *>(const_cast<char *>(info.weight.data()));
      if (info.isKept)
        module.weightStorage = image.storage;
      return;
    }
    // Even an empty buffer gets an address.
    auto &allocation = module.allocations[buffer] =
        backend.allocate(std::max<int64_t>(sizes.getBufferBytes(buffer), 1));
    address = static_cast<std::byte *>(allocation->get());
    if (!info.weight.empty())
      backend.upload(address, info.weight.data(), info.weight.size());
  }

  /// Called when the buffer has its final contents.
  void finish(uint32_t buffer) {
    // Layers that share a matrix share its packed copy.
    std::map<std::array<int64_t, 6>, const FusePackedMatrix *> copies;
    for (int step : std::exchange(infos[buffer].stepsToPack, {})) {
      const plan::View &view = plan.steps(step).gemm().b();
      FuseView b = resolver.getView(view);
      const FusePackedMatrix *&copy =
          copies[{b.type, resolver.getOffset(view), b.sizes[0], b.sizes[1],
                  b.strides[0], b.strides[1]}];
      if (!copy)
        copy = module.packedMatrices.emplace_back(module.context.pack(b)).get();
      module.packedB[step] = copy;
    }
    if (!infos[buffer].isKept) {
      module.allocations[buffer].reset();
      module.buffers[buffer] = nullptr;
    }
  }

  Module &module;
  const plan::Plan &plan;
  const Image &image;
  const Sizes sizes;
  const Resolver resolver;
  std::vector<Info> infos;
};

Module::Module(Image image, int threads)
    : plan(parsePlan(image)),
      context({static_cast<FuseDevice>(plan.device()), threads}),
      buffers(plan.buffers_size()), allocations(plan.buffers_size()),
      packedB(plan.steps_size()) {
  if (!plan.code().empty()) {
    if (context.device == FUSE_CPU)
      checkCpuTarget(plan.target());
    std::vector<std::string> names(plan.functions().begin(),
                                   plan.functions().end());
    code = getBackend().load(plan.code(), names);
  }
  Loader(*this, image).load();
}

void Module::upload(const RandomState &state) {
  if (deviceRandomState)
    getBackend().upload(deviceRandomState, &state, sizeof state);
}

void Module::run(const Schedule &schedule) {
  kernels::Backend &backend = getBackend();
  size_t faultBytes = faults.size() * sizeof(int32_t);
  if (faultBytes)
    backend.zero(deviceFaults, faultBytes);
  schedule.run(backend, code.get());
  if (faultBytes)
    backend.download(faults.data(), deviceFaults, faultBytes);
  for (size_t i = 0; i < faults.size(); ++i)
    if (faults[i])
      kernels::reject(plan.faults(i));
}

} // namespace fuse::runtime
