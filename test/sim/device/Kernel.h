//===- Kernel.h - A kernel, decoded for execution ---------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_DEVICE_KERNEL_H
#define FUSE_TEST_SIM_DEVICE_KERNEL_H

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace fuse::sim {

class Warp;

/// One bit for each lane of a warp.
using LaneMask = uint32_t;
constexpr LaneMask allLanes = ~LaneMask(0);

/// An index into a warp's registers. Constants and special registers have
/// slots too, so that instructions see one kind of operand.
using Slot = uint32_t;

/// These take the first slots.
constexpr std::string_view specialRegisters[] = {
    "%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
    "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
    "%nctaid.y", "%nctaid.z", "%laneid"};

/// An index into Kernel::labels.
using LabelId = uint32_t;

/// Executes an instruction in some lanes of a warp.
using Handler = std::function<void(Warp &, LaneMask)>;

struct Instruction {
  Handler execute;
  std::optional<Slot> guard;
  bool isGuardNegated = false;
  /// Holds the mask of the lanes that must all arrive before it executes.
  std::optional<Slot> members;
  std::string_view text;
};

struct Kernel {
  struct Parameter {
    uint64_t offset, bytes;
  };

  std::vector<Instruction> instructions;
  /// The index of the instruction at each label.
  std::vector<uint32_t> labels;

  Slot slots = std::size(specialRegisters);
  std::map<uint64_t, Slot> constants;

  std::vector<Parameter> parameters;
  uint64_t parameterBytes = 0;
  uint64_t localBytes = 0;
  /// Where dynamic shared memory starts.
  uint64_t sharedBytes = 0;
  uint64_t maxThreads;
};

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_KERNEL_H
