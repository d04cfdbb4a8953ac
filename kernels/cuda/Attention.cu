//===- Attention.cu - Flash attention, forward ----------------------------===//
//
// A block takes 64 queries of one head, 16 for each warp, and walks the keys a
// tile at a time. The values load while the warps multiply by the keys, and the
// next keys load while they multiply by the values. Heads are padded with zeros
// to the next size that has a kernel.
//
//===----------------------------------------------------------------------===//

#include "cuda/Kernels.h"
#include "cuda/Softmax.cuh"

#include <algorithm>

namespace fuse::kernels::cuda {
namespace {

constexpr int blockWarps = 4;
constexpr int blockThreads = blockWarps * warpLanes;
constexpr int blockQueries = blockWarps * warpRows;

/// A [batch, rows, heads, columns] tensor.
template <typename T>
struct Heads {
  Matrix<T> first;
  int64_t batchStride;
  int64_t headStride;

  explicit Heads(const FuseView &view)
      : first{static_cast<T *>(view.data), view.strides[1],
              narrow(view.sizes[1], "attention rows"),
              static_cast<int>(view.sizes[3]), hasAlignedRows(view)},
        batchStride(view.strides[0]), headStride(view.strides[2]) {}

  __device__ Matrix<T> at(int batch, int head) const {
    Matrix<T> matrix = first;
    matrix.data += batch * batchStride + head * headStride;
    return matrix;
  }
};

template <typename T>
struct AttentionParams {
  Heads<T> q, k, v, out;
  Bias<T> bias;
  int64_t biasBatchStride;
  int64_t biasHeadStride;
  unsigned heads;
  unsigned blocksPerHead;
  float scale;
  bool nanGuard;
};

template <typename T, int Depth>
struct SharedTiles {
  /// Wide heads take fewer keys, to fit the 99 KiB of the smallest cards.
  static constexpr int keys = std::min<int>(64, 16384 / (Depth * sizeof(T)));

  Tile<T, blockQueries, Depth> q;
  Tile<T, keys, Depth> k, v;
};

template <typename T, int Depth>
__global__ void __launch_bounds__(blockThreads)
    attentionKernel(const AttentionParams<T> params) {
  using Tiles = SharedTiles<T, Depth>;
  extern __shared__ uint4 sharedMemory[];
  Tiles &tiles = *reinterpret_cast<Tiles *>(sharedMemory);

  // Neighbouring blocks share a head, and so its keys in the L2 cache.
  int firstQuery = blockIdx.x % params.blocksPerHead * blockQueries;
  int head = blockIdx.x / params.blocksPerHead % params.heads;
  int batch = blockIdx.x / params.blocksPerHead / params.heads;
  Matrix<T> q = params.q.at(batch, head).dropRows(firstQuery);
  Matrix<T> k = params.k.at(batch, head);
  Matrix<T> v = params.v.at(batch, head);

  // A warp with no queries only helps to load.
  int firstRow = threadIdx.x / warpLanes * warpRows;
  int queries = q.rows - firstRow;

  Bias<T> bias = params.bias;
  if (bias.data)
    bias.data += batch * params.biasBatchStride + head * params.biasHeadStride +
                 (int64_t(firstQuery) + firstRow) * bias.queryStride;

  OnlineSoftmax softmax;
  Accumulator<Depth> out;
  tiles.q.template startLoad<blockThreads>(q);
  tiles.k.template startLoad<blockThreads>(k);
  ptx::waitForCopies();
  __syncthreads();

  while (v.rows > 0) {
    tiles.v.template startLoad<blockThreads>(v);
    Accumulator<Tiles::keys> scores;
    if (queries > 0) {
      multiplyByKeys(scores, tiles.q, firstRow, tiles.k);
      scaleAndMask(scores, params.scale, bias, queries, v.rows);
    }
    ptx::waitForCopies();
    __syncthreads();

    k = k.dropRows(Tiles::keys);
    v = v.dropRows(Tiles::keys);
    bias.data += Tiles::keys * bias.keyStride;
    if (k.rows > 0)
      tiles.k.template startLoad<blockThreads>(k);
    if (queries > 0) {
      softmax.update(scores, out);
      multiplyByValues(out, scores, tiles.v);
    }
    ptx::waitForCopies();
    __syncthreads();
  }
  if (queries <= 0)
    return;

  // The result goes through the warp's rows of `q`, to leave in whole vectors.
  softmax.finish(out, params.nanGuard);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 0; i < out.valuesPerRow; i += 2)
      Floats<2>{{out.at(half, i), out.at(half, i + 1)}}.store(
          &tiles.q.rows[firstRow + out.row(half)][out.column(i)]);
  }
  __syncwarp();
  tiles.q.template storeRows<warpRows>(
      firstRow, params.out.at(batch, head).dropRows(firstQuery));
}

/// Launches the smallest kernel, from `Depth` up, that holds the heads.
template <typename T, int Depth>
void launchForHeadSize(const FuseAttentionArgs &args, cudaStream_t stream) {
  if constexpr (Depth < FUSE_MAX_HEAD_SIZE)
    if (std::max(args.q.sizes[3], args.v.sizes[3]) > Depth)
      return launchForHeadSize<T, Depth * 2>(args, stream);

  constexpr size_t sharedBytes = sizeof(SharedTiles<T, Depth>);
  static_assert(sharedBytes <= 99 * 1024);
  auto kernel = attentionKernel<T, Depth>;
  if (sharedBytes > 48 * 1024)
    check(cudaFuncSetAttribute(
              kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sharedBytes),
          "reserve shared memory");

  int64_t heads = args.q.sizes[2];
  int64_t blocksPerHead = ceilDiv(args.q.sizes[1], blockQueries);
  const int64_t *biasStrides = args.bias.strides;
  AttentionParams<T> params{
      Heads<T>(args.q),
      Heads<T>(args.k),
      Heads<T>(args.v),
      Heads<T>(args.out),
      {static_cast<const T *>(args.bias.data), biasStrides[2], biasStrides[3]},
      biasStrides[0],
      biasStrides[1],
      static_cast<unsigned>(heads),
      static_cast<unsigned>(blocksPerHead),
      args.scale,
      // A sum over no keys is zero.
      args.nanGuard || args.k.sizes[1] == 0};
  launchKernel(kernel, args.q.sizes[0] * heads * blocksPerHead, blockThreads,
               params, sharedBytes, stream);
}

} // namespace

void launchAttention(const FuseAttentionArgs &args, cudaStream_t stream) {
  visitElementType(args.q.type, [&](auto element) {
    launchForHeadSize<decltype(element), 32>(args, stream);
  });
}

} // namespace fuse::kernels::cuda
