//===- Elementwise.cu - The small kernels around a GEMM -------------------===//

#include "cuda/Element.cuh"
#include "cuda/Kernels.h"

namespace fuse::kernels::cuda {
namespace {

constexpr int blockThreads = 256;

__device__ uint64_t threadIndex() {
  return uint64_t(blockIdx.x) * blockThreads + threadIdx.x;
}

__device__ float activate(float x, FuseActivation activation) {
  constexpr float sqrtHalf = 0.7071067811865476f;
  constexpr float sqrtTwoOverPi = 0.7978845608028654f;
  switch (activation) {
  case FUSE_ACTIVATION_RELU:
    return x < 0 ? 0 : x;
  case FUSE_ACTIVATION_GELU_ERF:
    return 0.5f * x * (1 + erff(x * sqrtHalf));
  case FUSE_ACTIVATION_GELU_TANH:
    return 0.5f * x * (1 + tanhf(sqrtTwoOverPi * (x + 0.044715f * x * x * x)));
  default:
    return x;
  }
}

template <typename T>
struct ActivationParams {
  const T *from;
  T *to;
  uint64_t fromCount, toCount;
  FuseActivation activation;
};

template <typename T, int Width>
__global__ void activationKernel(const ActivationParams<T> params) {
  uint64_t index = threadIndex() * Width;
  if (index >= params.toCount)
    return;
  auto values = Floats<Width>::load(
      params.from +
      (index < params.fromCount ? index : index % params.fromCount));
#pragma unroll
  for (float &value : values.values)
    value = activate(value, params.activation);
  values.store(params.to + index);
}

struct PackParams {
  FuseView from, to;
};

template <typename T>
__global__ void packKernel(const PackParams params) {
  const auto &[from, to] = params;
  uint64_t row = threadIndex() % to.sizes[0];
  uint64_t column = threadIndex() / to.sizes[0];
  if (column < to.sizes[1])
    static_cast<T *>(to.data)[row + column * to.strides[1]] = static_cast<T *>(
        from.data)[row * from.strides[0] + column * from.strides[1]];
}

} // namespace

void launchActivation(const FuseView &from, const FuseView &to,
                      FuseActivation activation, cudaStream_t stream) {
  uint64_t fromCount = elementCount(from), toCount = elementCount(to);
  visitElementType(to.type, [&](auto element) {
    using T = decltype(element);
    constexpr int width = vectorWidth<T>;
    bool aligned = sliceAlignment(from, 0) >= vectorBytes &&
                   sliceAlignment(to, 0) >= vectorBytes &&
                   fromCount % width == 0;
    ActivationParams<T> params{static_cast<const T *>(from.data),
                               static_cast<T *>(to.data), fromCount, toCount,
                               activation};
    launchKernel(aligned ? activationKernel<T, width> : activationKernel<T, 1>,
                 ceilDiv(aligned ? toCount / width : toCount, blockThreads),
                 blockThreads, params, 0, stream);
  });
}

void launchPack(const FuseView &from, const FuseView &to, cudaStream_t stream) {
  launchKernel(to.type == FUSE_F32 ? packKernel<uint32_t>
                                   : packKernel<uint16_t>,
               ceilDiv(elementCount(to), blockThreads), blockThreads,
               PackParams{from, to}, 0, stream);
}

} // namespace fuse::kernels::cuda
