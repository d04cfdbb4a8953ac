//===- Matrix.cpp - ldmatrix and mma --------------------------------------===//
//
// The layouts are those of the PTX ISA's sections "Matrix Fragments for
// mma.m16n8k8" and "... mma.m16n8k16 with floating point type", whose names
// `group` (lane / 4) and `thread` (lane % 4) are kept.
//
//===----------------------------------------------------------------------===//

#include "instructions/Decoder.h"

#include <cmath>
#include <cstring>

namespace fuse::sim {
namespace {

void takeWholeWarp(Decoder &decoder) {
  decoder.require("sync");
  decoder.require("aligned");
  decoder.waitFor(decoder.constant(allLanes));
}

void checkWholeWarp(LaneMask lanes) {
  if (lanes != allLanes)
    fault("only lanes ", Hex{lanes},
          " execute an instruction for a whole warp");
}

Handler decodeLoadMatrix(Decoder &decoder) {
  takeWholeWarp(decoder);
  decoder.require("m8n8");
  decoder.require("b16");
  decoder.requireOneOf({"shared", "shared::cta"});
  int count = decoder.requireOneOf({"x1", "x2", "x4"})[1] - '0';
  bool transposes = decoder.take("trans");
  std::vector<Slot> results = decoder.destinations(count);
  Address address = decoder.address(Space::Shared);

  return [=](Warp &warp, LaneMask lanes) {
    checkWholeWarp(lanes);
    uint16_t matrices[4][8][8];
    for (int lane = 0; lane < count * 8; ++lane)
      std::memcpy(matrices[lane / 8][lane % 8],
                  warp.access(Thread::severalLanes, Space::Shared,
                              address.in(warp, lane), 16, Access::Read),
                  16);
    for (int i = 0; i < count; ++i) {
      auto at = [&](int row, int column) -> uint32_t {
        return transposes ? matrices[i][column][row] : matrices[i][row][column];
      };
      for (int lane = 0; lane < warpLanes; ++lane) {
        int group = lane / 4, thread = lane % 4;
        warp[results[i]][lane] =
            at(group, thread * 2) | at(group, thread * 2 + 1) << 16;
      }
    }
  };
}

constexpr int mmaRows = 16, mmaColumns = 8, maxDepth = 16;

struct Operands {
  int depth;
  double a[mmaRows][maxDepth], b[maxDepth][mmaColumns];
};

/// m16n8k16: a register holds two elements, the low one first.
void gatherHalves(Warp &warp, Type type, std::span<const Slot> a,
                  std::span<const Slot> b, Operands &operands) {
  operands.depth = 16;
  for (int lane = 0; lane < warpLanes; ++lane) {
    int group = lane / 4, thread = lane % 4;
    auto element = [&](std::span<const Slot> fragment, int i) {
      return type.decode(warp[fragment[i / 2]][lane] >> i % 2 * 16);
    };
    for (int i = 0; i < 8; ++i) {
      int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      operands.a[row][thread * 2 + (i & 1) + (i >= 4 ? 8 : 0)] = element(a, i);
    }
    for (int i = 0; i < 4; ++i)
      operands.b[thread * 2 + (i & 1) + (i >= 2 ? 8 : 0)][group] =
          element(b, i);
  }
}

/// m16n8k8: the low 13 bits of a register are not read.
void gatherTf32(Warp &warp, std::span<const Slot> a, std::span<const Slot> b,
                Operands &operands) {
  operands.depth = 8;
  for (int lane = 0; lane < warpLanes; ++lane) {
    int group = lane / 4, thread = lane % 4;
    auto element = [&](Slot slot) {
      return f32.decode(warp[slot][lane] & 0xffffe000);
    };
    operands.a[group][thread] = element(a[0]);
    operands.a[group + 8][thread] = element(a[1]);
    operands.a[group][thread + 4] = element(a[2]);
    operands.a[group + 8][thread + 4] = element(a[3]);
    operands.b[thread][group] = element(b[0]);
    operands.b[thread + 4][group] = element(b[1]);
  }
}

/// PTX leaves the rounding of the sum open. Truncation is the harsher choice,
/// as its errors do not cancel.
uint32_t truncateSum(double sum) {
  auto nearest = float(sum);
  return std::bit_cast<uint32_t>(nearest) -
         (std::isfinite(nearest) && std::abs(nearest) > std::abs(sum));
}

Handler decodeMma(Decoder &decoder) {
  takeWholeWarp(decoder);
  bool isTf32 = decoder.take("tf32");
  std::string_view input =
      isTf32 ? "tf32" : decoder.requireOneOf({"f16", "bf16"});
  for (std::string_view modifier :
       {isTf32 ? "m16n8k8" : "m16n8k16", "row", "col", "f32", "f32"})
    decoder.require(modifier);
  decoder.require(input);
  Type half = input == "f16" ? f16 : bf16;
  std::vector<Slot> d = decoder.destinations(4), a = decoder.sources(u32, 4);
  std::vector<Slot> b = decoder.sources(u32, 2), c = decoder.sources(f32, 4);

  return [=](Warp &warp, LaneMask lanes) {
    checkWholeWarp(lanes);
    ++warp.matrixProducts;
    Operands operands;
    if (isTf32)
      gatherTf32(warp, a, b, operands);
    else
      gatherHalves(warp, half, a, b, operands);

    double sums[mmaRows][mmaColumns];
    auto forEachAccumulator = [&](auto visit) {
      for (int i = 0; i < 4; ++i)
        for (int lane = 0; lane < warpLanes; ++lane) {
          int group = lane / 4, thread = lane % 4;
          visit(i, lane, sums[i < 2 ? group : group + 8][thread * 2 + (i & 1)]);
        }
    };
    forEachAccumulator([&](int i, int lane, double &sum) {
      sum = f32.decode(warp[c[i]][lane]);
    });
    for (int row = 0; row < mmaRows; ++row)
      for (int k = 0; k < operands.depth; ++k)
        for (int column = 0; column < mmaColumns; ++column)
          sums[row][column] += operands.a[row][k] * operands.b[k][column];
    forEachAccumulator([&](int i, int lane, double sum) {
      warp[d[i]][lane] = truncateSum(sum);
    });
  };
}

} // namespace

void addMatrixOpcodes(Opcodes &opcodes) {
  opcodes["ldmatrix"] = decodeLoadMatrix;
  opcodes["mma"] = decodeMma;
}

} // namespace fuse::sim
