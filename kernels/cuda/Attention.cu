//===- Attention.cu - Flash attention, forward ----------------------------===//
//
// A block takes 64 queries of one head, 16 for each warp, and walks the keys a
// tile at a time. The values load while the warps multiply by the keys, and the
// next keys load while they multiply by the values. Heads are padded with zeros
// to the next size that has a kernel.
//
// With a mask, a block makes two walks: over the keys that look live, and then
// over those of the rest that it cannot prove hidden.
//
//===----------------------------------------------------------------------===//

#include "common/AttentionProblem.h"
#include "cuda/Kernels.h"
#include "cuda/MaskedSegments.cuh"
#include "cuda/Softmax.cuh"

#include <algorithm>

namespace fuse::kernels::cuda {
namespace {

constexpr int blockWarps = 4;
constexpr int blockThreads = blockWarps * warpLanes;
constexpr int blockQueries = blockWarps * warpRows;

template <typename T>
struct AttentionParams {
  Heads<T> q, k, v, out;
  Magnitudes magnitudes;
  unsigned blocksPerHead, headsPerGroup;
  int segments, segmentKeys;
  float scale;
  bool zeroesDeadRows;
  Mask mask;
};

template <typename T, int Depth>
struct SharedTiles {
  /// Wide heads take fewer keys, to fit the 99 KiB of the smallest cards.
  static constexpr int keys = std::min<int>(64, 16384 / (Depth * sizeof(T)));

  Tile<T, blockQueries, Depth> q;
  Tile<T, keys, Depth> k, v;
  MaskedSegments segments;
  float querySums[blockWarps], maxima[blockWarps];
};

/// The largest sum of magnitudes in a row of `tiles.q`.
template <typename Tiles>
__device__ float getLargestQuerySum(Tiles &tiles, int columns) {
  constexpr int threadsPerRow = blockThreads / blockQueries;
  float sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x % threadsPerRow; i < columns; i += threadsPerRow)
    sum += fabsf(tiles.q.rows[threadIdx.x / threadsPerRow][i]);
  return maximumOverBlock(sumOverLanes<threadsPerRow>(sum), tiles.querySums);
}

/// The first keys of the tiles in a set of segments, in order.
class TileWalk {
public:
  __device__ TileWalk(SegmentSet set, int segmentKeys) : rest(set) {
    findSegment(segmentKeys);
  }

  __device__ bool isDone() const { return !rest; }

  __device__ void advance(int tileKeys, int segmentKeys, int keys) {
    if (keys - key <= tileKeys) {
      rest = 0;
      return;
    }
    key += tileKeys;
    if (key - segment * segmentKeys == segmentKeys) {
      rest &= ~SegmentSet(1);
      findSegment(segmentKeys);
    }
  }

  int segment = 0, key = 0;

private:
  __device__ void findSegment(int segmentKeys) {
#pragma unroll 1
    for (; rest && !(rest & 1); rest >>= 1)
      ++segment;
    key = segment * segmentKeys;
  }

  /// Bit 0 is `segment`.
  SegmentSet rest;
};

/// Zero leaves the choice to ptxas, which would spill for small f32 heads.
template <typename T, int Depth>
constexpr int minResidentBlocks = sizeof(T) == 4 && Depth <= 64 ? 2 : 0;

template <typename T, int Depth>
__global__ void __launch_bounds__(blockThreads, minResidentBlocks<T, Depth>)
    attentionKernel(const AttentionParams<T> params) {
  using Tiles = SharedTiles<T, Depth>;
  extern __shared__ uint4 sharedMemory[];
  Tiles &tiles = *reinterpret_cast<Tiles *>(sharedMemory);

  // Neighbouring blocks share a head, and so its keys in the L2 cache. Late
  // queries start first, since a causal mask leaves them the most work.
  unsigned blocks = params.blocksPerHead, headNumber = blockIdx.x / blocks;
  int firstQuery = (blocks - 1 - blockIdx.x % blocks) * blockQueries;
  unsigned groupNumber = headNumber / params.headsPerGroup;
  HeadIndex head = params.q.locate(headNumber);
  Matrix<T> q = params.q.at(head).dropRows(firstQuery);
  Matrix<T> k = params.k.at(params.k.locate(groupNumber));
  Matrix<T> v = params.v.at(params.k.locate(groupNumber));

  // A warp with no queries only helps to load.
  int firstRow = threadIdx.x / warpLanes * warpRows;
  int queries = q.rows - firstRow;

  tiles.q.template startLoad<blockThreads>(q);
  bool maySkip = false;
  if (params.mask.size) {
    Interval products = Interval::unknown();
    if (params.magnitudes.data) {
      Magnitudes::Chunk largest = params.magnitudes.get(groupNumber);
      maySkip = largest.values <= FLT_MAX;
      ptx::waitForCopies();
      __syncthreads();
      products = boundProducts(getLargestQuerySum(tiles, q.columns),
                               largest.keys, params.scale);
    }
    tiles.segments.template survey<T, blockWarps>(
        params.mask, {head, firstQuery, min(q.rows, blockQueries), 0, k.rows},
        params.segmentKeys, products);
    __syncthreads();
  }

  OnlineSoftmax softmax;
  Accumulator<Depth> out;
#pragma unroll 1
  for (int pass = 0; pass <= maySkip; ++pass) {
    SegmentSet wanted = params.segments ? ~SegmentSet(0) : 0;
    if (pass == 1)
      wanted = tiles.segments.getRemaining(
          params.segments,
          -maximumOverBlock(-softmax.getLowestMaximum(queries), tiles.maxima));
    else if (maySkip)
      wanted = tiles.segments.getLikely(params.segments);

    TileWalk walk(wanted, params.segmentKeys);
    if (!walk.isDone())
      tiles.k.template startLoad<blockThreads>(k.dropRows(walk.key));
    ptx::waitForCopies();
    __syncthreads();

    while (!walk.isDone()) {
      tiles.v.template startLoad<blockThreads>(v.dropRows(walk.key));
      Accumulator<Tiles::keys> scores;
      if (queries > 0) {
        multiplyByKeys(scores, tiles.q, firstRow, tiles.k);
        scaleAndMask<T>(scores, params.scale, params.mask,
                        params.mask.size
                            ? tiles.segments.getCoverages(walk.segment)
                            : Coverages{},
                        {head, firstQuery + firstRow, min(queries, warpRows),
                         walk.key, min(k.rows - walk.key, Tiles::keys)});
      }
      ptx::waitForCopies();
      __syncthreads();

      walk.advance(Tiles::keys, params.segmentKeys, k.rows);
      if (!walk.isDone())
        tiles.k.template startLoad<blockThreads>(k.dropRows(walk.key));
      if (queries > 0) {
        softmax.update(scores, out);
        multiplyByValues(out, scores, tiles.v);
      }
      ptx::waitForCopies();
      __syncthreads();
    }
  }
  if (queries <= 0)
    return;

  // The result goes through the warp's rows of `q`, to leave in whole vectors.
  softmax.finish(out, params.zeroesDeadRows);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 0; i < out.valuesPerRow; i += 2)
      Floats<2>{{out.at(half, i), out.at(half, i + 1)}}.store(
          &tiles.q.rows[firstRow + out.row(half)][out.column(i)]);
  }
  __syncwarp();
  tiles.q.template storeRows<warpRows>(
      firstRow, params.out.at(head).dropRows(firstQuery));
}

/// Queues the pass over K and V without which no tile is skipped, unless it
/// would cost about as much as it could save.
template <typename T>
Magnitudes measureMagnitudes(const AttentionProblem &problem, int tileKeys,
                             std::span<std::byte> workspace,
                             cudaStream_t stream) {
  constexpr int chunkKeys = 128;
  int64_t chunks =
      std::min<int64_t>(ceilDiv(problem.keys, chunkKeys), warpLanes);
  int64_t blocks = problem.batches * problem.groups * chunks;
  if (!problem.isWorthSkipping() || problem.keys <= tileKeys ||
      blocks * sizeof(Magnitudes::Chunk) > workspace.size())
    return {};
  Magnitudes result = {reinterpret_cast<Magnitudes::Chunk *>(workspace.data()),
                       static_cast<unsigned>(chunks)};
  launchKernel(magnitudeKernel<T>, blocks, magnitudeWarps * warpLanes,
               {Heads<T>(problem.k), Heads<T>(problem.v), result}, 0, stream);
  return result;
}

/// Launches the smallest kernel, from `Depth` up, that holds the heads.
template <typename T, int Depth>
void launchForHeadSize(const AttentionProblem &problem,
                       std::span<std::byte> workspace, cudaStream_t stream) {
  if constexpr (Depth < FUSE_MAX_HEAD_SIZE)
    if (std::max(problem.headSize, problem.valueSize) > Depth)
      return launchForHeadSize<T, Depth * 2>(problem, workspace, stream);

  constexpr size_t sharedBytes = sizeof(SharedTiles<T, Depth>);
  static_assert(sharedBytes <= 99 * 1024);
  static_assert(sizeof(AttentionParams<T>) <= 4096);
  auto kernel = attentionKernel<T, Depth>;
  if (sharedBytes > 48 * 1024)
    check(cudaFuncSetAttribute(
              kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sharedBytes),
          "reserve shared memory");

  constexpr int tileKeys = SharedTiles<T, Depth>::keys;
  int64_t blocksPerHead = ceilDiv(problem.queries, blockQueries);
  int64_t segmentKeys =
      tileKeys *
      std::max<int64_t>(1, ceilDiv(problem.keys, tileKeys * maxSegments));
  AttentionParams<T> params{
      Heads<T>(problem.q),
      Heads<T>(problem.k),
      Heads<T>(problem.v),
      Heads<T>(problem.out),
      measureMagnitudes<T>(problem, tileKeys, workspace, stream),
      static_cast<unsigned>(blocksPerHead),
      static_cast<unsigned>(problem.heads / problem.groups),
      static_cast<int>(ceilDiv(problem.keys, segmentKeys)),
      static_cast<int>(segmentKeys),
      problem.scale,
      problem.zeroesDeadRows,
      problem.mask};
  launchKernel(kernel, problem.batches * problem.heads * blocksPerHead,
               blockThreads, params, sharedBytes, stream);
}

} // namespace

void launchAttention(const FuseAttentionArgs &args,
                     std::span<std::byte> workspace, cudaStream_t stream) {
  visitElementType(args.q.type, [&](auto element) {
    launchForHeadSize<decltype(element), 32>(AttentionProblem(args), workspace,
                                             stream);
  });
}

} // namespace fuse::kernels::cuda
