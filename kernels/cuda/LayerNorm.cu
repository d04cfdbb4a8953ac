//===- LayerNorm.cu - Layer norm and RMS norm -----------------------------===//
//
// The threads of a row keep it in registers, so it is read once. Only the part
// of a row beyond 16,384 elements is read again for each pass.
//
//===----------------------------------------------------------------------===//

#include "cuda/Element.cuh"
#include "cuda/Kernels.h"

#include <algorithm>

namespace fuse::kernels::cuda {
namespace {

constexpr int maxThreads = 1024;
/// Short rows share a block, to reach this size.
constexpr int minThreads = 128;
constexpr int valuesPerThread = 16;

/// A [rows, N] or [N] view. `data` is null if the view is absent.
template <typename T>
struct Rows {
  T *data;
  int64_t stride;

  explicit Rows(const FuseView &view)
      : data(static_cast<T *>(view.data)), stride(view.strides[0]) {}

  __device__ T *at(int64_t row) const { return data + row * stride; }
};

template <typename T>
struct LayerNormParams {
  Rows<T> x, bias, residual, scale, shift, out, sum;
  int64_t rows;
  unsigned columns;
  float epsilon;
  bool rms;
};

/// Sums over the threads of a row. `partials` has a place for each warp of the
/// block, and serves one call only.
template <int Count>
__device__ void sumOverRow(float (&values)[Count], float (*partials)[Count]) {
#pragma unroll
  for (float &value : values)
    value = sumOverLanes<warpLanes>(value);
  unsigned warps = blockDim.x / warpLanes;
  if (warps == 1)
    return;

  unsigned lane = threadIdx.x % warpLanes;
  partials += threadIdx.y * warps;
#pragma unroll
  for (int i = 0; i < Count; ++i)
    if (lane == 0)
      partials[threadIdx.x / warpLanes][i] = values[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Count; ++i)
    values[i] = sumOverLanes<warpLanes>(lane < warps ? partials[lane][i] : 0);
}

/// blockDim.x threads take each of blockDim.y rows, `Width` elements at a time.
template <typename T, int Width>
__global__ void __launch_bounds__(maxThreads)
    layerNormKernel(const LayerNormParams<T> params) {
  using Values = Floats<Width>;
  int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
  // Threads beyond the last row have no columns, but join the barriers.
  unsigned columns = row < params.rows ? params.columns : 0;
  const T *x = params.x.at(row), *residual = params.residual.at(row);

  auto read = [&](unsigned column) {
    Values values = Values::load(x + column);
    if (params.bias.data)
      values += Values::load(params.bias.data + column);
    if (params.residual.data)
      values += Values::load(residual + column);
    return values;
  };

  constexpr int cachedVectors = valuesPerThread / Width;
  unsigned first = threadIdx.x * Width, step = blockDim.x * Width;
  Values cache[cachedVectors] = {};
#pragma unroll
  for (int i = 0; i < cachedVectors; ++i)
    if (first + i * step < columns)
      cache[i] = read(first + i * step);

  auto forEachVector = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < cachedVectors; ++i)
      if (first + i * step < columns)
        visit(cache[i], first + i * step);
#pragma unroll 1
    for (unsigned column = first + cachedVectors * step; column < columns;
         column += step)
      visit(read(column), column);
  };

  __shared__ float totalOfWarp[maxThreads / warpLanes][1];
  float total[1] = {};
  if (!params.rms) {
    forEachVector([&](Values values, unsigned) {
#pragma unroll
      for (float value : values.values)
        total[0] += value;
    });
    sumOverRow(total, totalOfWarp);
  }
  float roughMean = total[0] / params.columns;

  // The deviations' own mean is the rounding error of the first one. It matters
  // when a row's mean is far larger than its spread.
  __shared__ float momentsOfWarp[maxThreads / warpLanes][2];
  float moments[2] = {};
  forEachVector([&](Values values, unsigned) {
#pragma unroll
    for (float value : values.values) {
      float deviation = value - roughMean;
      moments[0] += deviation;
      moments[1] += deviation * deviation;
    }
  });
  sumOverRow(moments, momentsOfWarp);
  float correction = params.rms ? 0 : moments[0] / params.columns;
  float variance = moments[1] / params.columns - correction * correction;
  float inverse = rsqrtf((variance < 0 ? 0 : variance) + params.epsilon);

  T *out = params.out.at(row), *sum = params.sum.at(row);
  forEachVector([&](Values values, unsigned column) {
    if (params.sum.data)
      values.store(sum + column);
#pragma unroll
    for (float &value : values.values)
      value = (value - roughMean - correction) * inverse;
    if (params.scale.data)
      values *= Values::load(params.scale.data + column);
    if (params.shift.data)
      values += Values::load(params.shift.data + column);
    values.store(out + column);
  });
}

} // namespace

void launchLayerNorm(const FuseLayerNormArgs &args, cudaStream_t stream) {
  int64_t rows = args.x.sizes[0];
  unsigned columns = narrow(args.x.sizes[1], "layer norm columns");
  int64_t warps = ceilDiv(columns, valuesPerThread * warpLanes);
  int rowThreads = std::min<int64_t>(warps * warpLanes, maxThreads);
  dim3 threads(rowThreads, std::max(1, minThreads / rowThreads));

  bool aligned = columns * getElementBytes(args.x.type) % vectorBytes == 0;
  for (const FuseView *view : {&args.x, &args.bias, &args.residual, &args.scale,
                               &args.shift, &args.out, &args.sum})
    aligned &= hasAlignedRows(*view);

  visitElementType(args.x.type, [&](auto element) {
    using T = decltype(element);
    LayerNormParams<T> params{Rows<T>(args.x),
                              Rows<T>(args.bias),
                              Rows<T>(args.residual),
                              Rows<T>(args.scale),
                              Rows<T>(args.shift),
                              Rows<T>(args.out),
                              Rows<T>(args.sum),
                              rows,
                              columns,
                              args.epsilon,
                              args.rms != 0};
    launchKernel(aligned ? layerNormKernel<T, vectorWidth<T>>
                         : layerNormKernel<T, 1>,
                 ceilDiv(rows, threads.y), threads, params, 0, stream);
  });
}

} // namespace fuse::kernels::cuda
