//===- Gemm.cpp - GEMM on the CPU -----------------------------------------===//
//
// oneDNN gets one matrix at a time. For many strided or broadcast batches it
// has only its reference code.
//
//===----------------------------------------------------------------------===//

#include "cpu/Gemm.h"

#include "cpu/Kernels.h"

#include <utility>
#include <vector>

namespace fuse::kernels::cpu {
namespace {

struct PackedMatrix : FusePackedMatrix {
  /// Null if the matrix is empty.
  Allocation data{nullptr, std::free};
};

/// The matrices of one view, as oneDNN sees them: in place, or through a copy
/// that has the compute type and no gaps.
class Operand {
public:
  Operand(const FuseView &view, FuseElementType computeType, bool allowsGaps)
      : view(view), computeType(computeType), layout(*getMatrixLayout(view)),
        lines(view.sizes[view.rank - (layout.columnMajor ? 1 : 2)]),
        length(view.sizes[view.rank - (layout.columnMajor ? 2 : 1)]),
        isCopied(view.type != computeType ||
                 (!allowsGaps && layout.leadingStride != length)) {}

  MatrixLayout getLayout() const {
    return {layout.columnMajor, isCopied ? length : layout.leadingStride};
  }

  /// Places the copy at offset `end` of the scratch memory, and advances `end`.
  void reserve(int64_t &end) {
    offset = end;
    if (isCopied)
      end += roundUp(lines * length * getElementBytes(computeType),
                     cacheLineBytes);
  }

  void *locate(int64_t batch, std::byte *scratch) const {
    return isCopied ? scratch + offset : getMatrix(batch);
  }

  const void *read(int64_t batch, std::byte *scratch, Team &team) const {
    forEachLine(batch, scratch, team, [&](void *line, void *copy) {
      convert(view.type, line, computeType, copy, length);
    });
    return locate(batch, scratch);
  }

  void writeBack(int64_t batch, std::byte *scratch, Team &team) const {
    forEachLine(batch, scratch, team, [&](void *line, void *copy) {
      convert(computeType, copy, view.type, line, length);
    });
  }

private:
  std::byte *getMatrix(int64_t batch) const {
    int64_t elements = 0;
    for (int i = view.rank - 3; i >= 0; batch /= view.sizes[i--])
      elements += batch % view.sizes[i] * view.strides[i];
    return getAddress(view) + elements * getElementBytes(view.type);
  }

  template <typename Body>
  void forEachLine(int64_t batch, std::byte *scratch, Team &team,
                   const Body &body) const {
    if (!isCopied)
      return;
    std::byte *matrix = getMatrix(batch);
    team.run({lines, 2.0 * length}, [&](Share share) {
      for (int64_t i = share.begin; i < share.end; ++i)
        body(matrix + i * layout.leadingStride * getElementBytes(view.type),
             scratch + offset + i * length * getElementBytes(computeType));
    });
  }

  FuseView view;
  FuseElementType computeType;
  MatrixLayout layout;
  int64_t lines, length;
  bool isCopied;
  int64_t offset = 0;
};

/// oneDNN's own ReLU turns NaN into zero. The bits of the negative numbers run
/// from those of -0 to those of -inf, and no NaN lies between.
template <typename Bits>
void applyRelu(void *data, int64_t count, Bits infinity, Team &team) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  team.run({count, 1}, [=](Share share) {
    for (Bits &bits : std::span(static_cast<Bits *>(data) + share.begin,
                                share.end - share.begin))
      bits = static_cast<Bits>(bits - sign) <= infinity ? 0 : bits;
  });
}

} // namespace

std::unique_ptr<FusePackedMatrix> Gemm::pack(const FuseView &matrix) {
  auto packed = std::make_unique<PackedMatrix>();
  if (isEmpty(matrix))
    return packed;
  FuseElementType type = getComputeType(matrix.type);
  Operand operand(matrix, type, /*allowsGaps=*/true);
  int64_t bytes = 0, k = matrix.sizes[0], n = matrix.sizes[1];
  operand.reserve(bytes);
  Scratch scratch;
  packed->data = packForMatmul(type, k, n, operand.getLayout(),
                               operand.read(0, scratch.reserve(bytes), team),
                               team.getThreadsFor(k * n));
  return packed;
}

void Gemm::run(const FuseGemmArgs &args) {
  int row = args.a.rank - 2, column = row + 1;
  int64_t m = args.a.sizes[row], k = args.a.sizes[column];
  int64_t n = args.out.sizes[column], batches = 1;
  if (k == 0)
    return runWithoutDepth(args);
  for (int i = 0; i < row; ++i)
    batches *= args.out.sizes[i];

  FuseElementType type = getComputeType(args.a.type);
  const auto *packed = static_cast<const PackedMatrix *>(args.packedB);
  Operand a(args.a, type, /*allowsGaps=*/!packed);
  Operand out(args.out, type, /*allowsGaps=*/false);
  std::optional<Operand> b, bias;
  if (!packed)
    b.emplace(args.b, type, /*allowsGaps=*/true);
  if (isPresent(args.bias))
    bias.emplace(FuseView{args.bias.data, args.bias.type, 2, {1, n}, {n, 1}},
                 type, /*allowsGaps=*/false);

  // The threads share either the batch or each of its matrices.
  double cost = static_cast<double>(m) * n * k;
  int threads = team.getThreadsFor(cost);
  bool splitsBatch =
      threads == 1 || batches % threads == 0 || batches > int64_t{4} * threads;
  const Matmul &matmul =
      getMatmul({type, m, n, k, a.getLayout(),
                 b ? std::optional(b->getLayout()) : std::nullopt,
                 bias.has_value(), args.activation, splitsBatch ? 1 : threads});

  int64_t bytes = roundUp(matmul.getScratchBytes(), cacheLineBytes);
  for (Operand *operand :
       {&a, &out, b ? &*b : nullptr, bias ? &*bias : nullptr})
    if (operand)
      operand->reserve(bytes);

  team.run({splitsBatch ? batches : 1, cost, bytes}, [&](Share share) {
    std::byte *scratch = share.scratch;
    const void *biasData = bias ? bias->read(0, scratch, team) : nullptr;
    int64_t end = splitsBatch ? share.end : batches;
    for (int64_t batch = share.begin; batch < end; ++batch) {
      matmul.run(a.read(batch, scratch, team),
                 b ? b->read(batch, scratch, team) : packed->data.get(),
                 biasData, out.locate(batch, scratch), scratch);
      out.writeBack(batch, scratch, team);
    }
  });

  if (args.activation != FUSE_ACTIVATION_RELU)
    return;
  if (args.out.type == FUSE_F32)
    applyRelu<uint32_t>(args.out.data, batches * m * n, 0x7f800000, team);
  else
    applyRelu<uint16_t>(args.out.data, batches * m * n,
                        args.out.type == FUSE_F16 ? 0x7c00 : 0x7f80, team);
}

/// oneDNN would write nothing, so this multiplies zeros with K = 1 instead.
void Gemm::runWithoutDepth(FuseGemmArgs args) {
  int row = args.a.rank - 2, column = row + 1;
  std::vector<float> zeros(std::max(args.a.sizes[row], args.b.sizes[column]));
  for (FuseView *view : {&args.a, &args.b}) {
    view->data = zeros.data();
    std::fill_n(view->strides, row, 0);
    view->strides[row] = view->strides[column] = 1;
  }
  args.a.sizes[column] = args.b.sizes[row] = 1;
  args.packedB = nullptr;
  run(args);
}

const Matmul &Gemm::getMatmul(const MatmulShape &shape) {
  if (auto found = recent.find(shape); found != recent.end())
    return found->second;
  auto node = older.extract(shape);
  constexpr size_t capacity = 256;
  if (recent.size() == capacity)
    older = std::exchange(recent, {});
  return node ? recent.insert(std::move(node)).position->second
              : recent.try_emplace(shape, shape).first->second;
}

} // namespace fuse::kernels::cpu
