//===- Schedule.cpp - Steps with their sizes filled in --------------------===//

#include "runtime/Schedule.h"

#include "common/Checks.h"
#include "common/Views.h"
#include "runtime/Steps.h"

namespace fuse::runtime {

static bool isEmpty(const plan::View &view, const Sizes &sizes) {
  return std::ranges::any_of(view.sizes(),
                             [&](uint32_t size) { return sizes[size] == 0; });
}

/// All of a step but its views.
static FuseMaskStep getMaskOptions(const plan::MaskStep &step,
                                   const Sizes &sizes) {
  return {.op = static_cast<FuseMaskOp>(step.op()),
          .constant = step.constant(),
          .negated = step.negated(),
          .banded = step.has_first() || step.has_last(),
          .first = step.has_first() ? sizes[step.first()] : INT64_MIN,
          .last = step.has_last() ? sizes[step.last()] : INT64_MAX,
          .roundTo = static_cast<FuseElementType>(step.round_to())};
}

int64_t Resolver::getOffset(const plan::View &view) const {
  if (isEmpty(view, sizes))
    return 0;
  int64_t offset = sizes[view.offset()],
          bytes = elementInfos[view.type()].bytes;
  if (offset < 0 || offset > sizes.getBufferBytes(view.buffer()) / bytes)
    rejectPlan("a view starts outside buffer ", view.buffer());
  return offset * bytes;
}

FuseView Resolver::getView(const plan::View &view) const {
  int64_t offset = getOffset(view);
  // A matrix that is only used packed has no address.
  std::byte *buffer = buffers[view.buffer()];
  FuseView result = {buffer ? buffer + offset : nullptr,
                     static_cast<FuseElementType>(view.type()),
                     view.sizes_size()};
  for (int i = 0; i < result.rank; ++i) {
    result.sizes[i] = sizes[view.sizes(i)];
    result.strides[i] = sizes[view.strides(i)];
  }
  int64_t span = kernels::getSpannedBytes(result);
  if (span < 0 || offset + span > sizes.getBufferBytes(view.buffer()))
    rejectPlan("a view of shape ",
               kernels::formatList(kernels::getSizes(result)),
               " does not fit buffer ", view.buffer());
  return result;
}

void Schedule::track(void *&pointer, const plan::View &view,
                     const Resolver &resolver) {
  if (resolver.plan.buffers(view.buffer()).kind() == plan::Buffer::INPUT)
    inputUses.push_back({&pointer, view.buffer(), resolver.getOffset(view)});
}

void Schedule::append(const plan::Step &step, const Resolver &resolver,
                      const FusePackedMatrix *packedB) {
  auto set = [&](FuseView &field, const plan::View &view, bool isGiven = true) {
    if (!isGiven)
      return;
    field = resolver.getView(view);
    track(field.data, view, resolver);
  };
  auto add = [&]<typename Args>(const Args &args) -> Args & {
    return std::get<Args>(calls.emplace_back(args));
  };

  if (step.has_generated()) {
    appendGenerated(step.generated(), resolver);
  } else if (const plan::Gemm &gemm = step.gemm();
             step.has_gemm() && !isEmpty(gemm.out(), resolver.sizes)) {
    FuseGemmArgs &args = add(FuseGemmArgs{
        .packedB = packedB,
        .activation = static_cast<FuseActivation>(gemm.activation())});
    set(args.a, gemm.a());
    set(args.b, gemm.b());
    set(args.bias, gemm.bias(), gemm.has_bias());
    set(args.out, gemm.out());
    kernels::checkArguments(args);
  } else if (const plan::Attention &attention = step.attention();
             step.has_attention() &&
             !isEmpty(attention.out(), resolver.sizes)) {
    FuseAttentionArgs &args = add(FuseAttentionArgs{
        .scale = attention.scale(), .nanGuard = attention.nan_guard()});
    set(args.q, attention.q());
    set(args.k, attention.k());
    set(args.v, attention.v());
    set(args.bias, attention.bias(), attention.has_bias());
    set(args.out, attention.out());
    args.numSteps = attention.steps_size();
    FuseMaskStep *next = masks.emplace_back(args.numSteps).data();
    args.steps = next;
    for (const plan::MaskStep &given : attention.steps()) {
      FuseMaskStep &mask = *next++ = getMaskOptions(given, resolver.sizes);
      set(mask.value, given.value(), given.has_value());
      set(mask.addend, given.addend(), given.has_addend());
      set(mask.condition, given.condition(), given.has_condition());
    }
    kernels::checkArguments(args);
  } else if (const plan::LayerNorm &norm = step.layer_norm();
             step.has_layer_norm() && !isEmpty(norm.out(), resolver.sizes)) {
    FuseLayerNormArgs &args =
        add(FuseLayerNormArgs{.epsilon = norm.epsilon(), .rms = norm.rms()});
    set(args.x, norm.x());
    set(args.bias, norm.bias(), norm.has_bias());
    set(args.residual, norm.residual(), norm.has_residual());
    set(args.scale, norm.scale(), norm.has_scale());
    set(args.shift, norm.shift(), norm.has_shift());
    set(args.out, norm.out());
    set(args.sum, norm.sum(), norm.has_sum());
    kernels::checkArguments(args);
  }
}

void Schedule::appendGenerated(const plan::Generated &step,
                               const Resolver &resolver) {
  const Sizes &sizes = resolver.sizes;
  if (sizes[step.count()] <= 0)
    return;
  auto &call = std::get<GeneratedCall>(calls.emplace_back(
      GeneratedCall{step.function(), sizes[step.count()], sizes[step.cost()]}));
  call.pointers.reserve(step.pointers_size());
  for (const plan::View &view : step.pointers())
    track(call.pointers.emplace_back(resolver.buffers[view.buffer()] +
                                     resolver.getOffset(view)),
          view, resolver);
  for (uint32_t scalar : step.scalars())
    call.scalars.push_back(sizes[scalar]);
}

void Schedule::moveInputs(std::span<std::byte *const> buffers) {
  for (const InputUse &use : inputUses)
    *use.pointer = buffers[use.buffer] + use.offset;
}

void Schedule::run(kernels::Backend &backend, kernels::Code *code) const {
  for (const Call &call : calls) {
    if (const auto *gemm = std::get_if<FuseGemmArgs>(&call))
      backend.gemm(*gemm);
    else if (const auto *attention = std::get_if<FuseAttentionArgs>(&call))
      backend.attention(*attention);
    else if (const auto *norm = std::get_if<FuseLayerNormArgs>(&call))
      backend.layerNorm(*norm);
    else if (const auto *generated = std::get_if<GeneratedCall>(&call))
      code->launch(generated->function,
                   {generated->pointers, generated->scalars, generated->count,
                    generated->cost});
  }
}

} // namespace fuse::runtime
