//===- Warp.cpp - Thirty-two threads that run together --------------------===//

#include "device/Warp.h"

#include "Fault.h"

#include <algorithm>
#include <utility>

namespace fuse::sim {

Warp::Warp(const Kernel &kernel, int index, Region &parameters,
           SharedMemory &shared)
    : kernel(kernel), index(index), parameters(parameters), shared(shared),
      registers(kernel.slots) {
  for (auto [value, slot] : kernel.constants)
    registers[slot].fill(value);
  for (int lane = 0; lane < warpLanes; ++lane)
    locals.emplace_back("local memory", kernel.localBytes);
}

void Warp::start(LaneMask lanes) {
  alive = lanes;
  current = {0, lanes};
  for (int lane = 0; lane < warpLanes; ++lane) {
    locals[lane].forget();
    copies[lane].clear();
  }
}

bool Warp::lacksLanes(const Path &path) const {
  std::optional<Slot> members = kernel.instructions[path.next].members;
  return members && (registers[*members][std::countr_zero(path.lanes)] & alive &
                     ~path.lanes);
}

bool Warp::schedule() {
  if (parked.empty())
    return current.lanes;

  if (current.lanes)
    parked.push_back(std::exchange(current, {}));
  std::ranges::sort(parked, {}, &Path::next);
  for (size_t i = parked.size() - 1; i > 0; --i) {
    if (parked[i].next == parked[i - 1].next) {
      parked[i - 1].lanes |= parked[i].lanes;
      parked.erase(parked.begin() + i);
    }
  }
  auto ready = std::ranges::find_if(
      parked, [&](const Path &path) { return !lacksLanes(path); });
  if (ready == parked.end())
    return false;
  current = *ready;
  parked.erase(ready);
  return true;
}

void Warp::step() {
  const Instruction &instruction = kernel.instructions[current.next++];
  LaneMask lanes = current.lanes;
  if (instruction.guard) {
    LaneMask holds = 0;
    for (int lane = 0; lane < warpLanes; ++lane)
      holds |= LaneMask(registers[*instruction.guard][lane] & 1) << lane;
    lanes &= instruction.isGuardNegated ? ~holds : holds;
    if (!lanes)
      return;
  }

  try {
    if (instruction.members && lacksLanes({current.next - 1, lanes}))
      fault("deadlock: the guard holds in only some of the lanes it waits for");
    instruction.execute(*this, lanes);
  } catch (const Fault &cause) {
    fault(cause.what(), "\n  at '", instruction.text, "' in warp ", index);
  }
}

void Warp::run() {
  while (!barrier && schedule())
    step();
}

std::string Warp::describeWait() const {
  std::ostringstream out;
  if (barrier)
    out << "\n  warp " << index << " waits at '"
        << kernel.instructions[current.next - 1].text << "'";
  for (const Path &path : parked)
    out << "\n  lanes " << Hex{path.lanes} << " of warp " << index
        << " wait at '" << kernel.instructions[path.next].text << "'";
  return out.str();
}

void Warp::jump(LaneMask lanes, LabelId label) {
  current.lanes &= ~lanes;
  parked.push_back({kernel.labels[label], lanes});
}

void Warp::exit(LaneMask lanes) {
  current.lanes &= ~lanes;
  alive &= ~lanes;
}

std::byte *Warp::access(int lane, Space space, uint64_t address, uint64_t bytes,
                        Access access) {
  checkAlignment(address, bytes);
  if (space == Space::Generic) {
    space = Space::Global;
    for (Space windowed : {Space::Shared, Space::Local})
      if (address >> 32 == windowOf(windowed) >> 32)
        space = windowed;
  }
  // These spaces have 32-bit addresses.
  auto offset = static_cast<uint32_t>(address);
  switch (space) {
  case Space::Shared:
    return shared.access(threadOf(lane), offset, bytes, access);
  case Space::Local:
    return locals[lane].access(offset, bytes, access);
  case Space::Parameter:
    if (access == Access::Write)
      fault("write to a kernel's parameter");
    return parameters.access(offset, bytes, access);
  default:
    return GlobalMemory::get().access(address, bytes, access);
  }
}

std::byte *Warp::startCopy(int lane, uint64_t address, uint64_t bytes) {
  checkAlignment(address, bytes);
  auto offset = static_cast<uint32_t>(address);
  copies[lane].push_back({offset, bytes, committedGroups[lane]});
  return shared.startCopy(threadOf(lane), offset, bytes);
}

void Warp::waitForCopies(int lane, uint64_t groups) {
  std::erase_if(copies[lane], [&](const Copy &copy) {
    bool isDue = copy.group + groups < committedGroups[lane];
    if (isDue)
      shared.finishCopy(threadOf(lane), copy.address, copy.bytes);
    return isDue;
  });
}

} // namespace fuse::sim
