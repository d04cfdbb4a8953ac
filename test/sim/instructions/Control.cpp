//===- Control.cpp - Branches and barriers --------------------------------===//

#include "instructions/Decoder.h"

namespace fuse::sim {
namespace {

Handler jumpTo(Decoder &decoder, LabelId label) {
  decoder.take("uni");
  return [=](Warp &warp, LaneMask lanes) { warp.jump(lanes, label); };
}

Handler decodeIndexedBranch(Decoder &decoder) {
  decoder.require("idx");
  Slot index = decoder.source(u32);
  return [index, targets = decoder.labels()](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      uint32_t choice = warp[index][lane];
      if (choice >= targets.size())
        fault("there is no branch target ", choice);
      warp.jump(LaneMask(1) << lane, targets[choice]);
    });
  };
}

Handler decodeWarpBarrier(Decoder &decoder) {
  Slot members = decoder.source(u32);
  decoder.waitFor(members);
  return [=](Warp &warp, LaneMask lanes) {
    if (LaneMask(warp[members][std::countr_zero(lanes)]) != allLanes)
      fault("a barrier for a part of a warp is not simulated");
    warp.synchronize();
  };
}

Handler decodeBarrier(Decoder &decoder) {
  decoder.require("sync");
  if (decoder.take("warp"))
    return decodeWarpBarrier(decoder);

  Slot id = decoder.source(u32);
  Slot threads =
      decoder.hasOperand() ? decoder.source(u32) : decoder.constant(0);
  decoder.waitFor(decoder.constant(allLanes));
  return [=](Warp &warp, LaneMask lanes) {
    int lane = std::countr_zero(lanes);
    warp.barrier = {uint32_t(warp[id][lane]), uint32_t(warp[threads][lane])};
    if (warp.barrier->id >= 16 || warp.barrier->threads % warpLanes)
      fault("a barrier needs an id below 16, and whole warps");
  };
}

} // namespace

void addControlOpcodes(Opcodes &opcodes) {
  opcodes["bra"] = [](Decoder &decoder) {
    return jumpTo(decoder, decoder.labels().front());
  };
  opcodes["ret"] = [](Decoder &decoder) {
    return jumpTo(decoder, decoder.returnLabel());
  };
  opcodes["brx"] = decodeIndexedBranch;
  opcodes["exit"] = [](Decoder &) -> Handler { return &Warp::exit; };
  opcodes["trap"] = [](Decoder &) -> Handler {
    return [](Warp &, LaneMask) { fault("the kernel trapped"); };
  };
  opcodes["bar"] = decodeBarrier;
}

} // namespace fuse::sim
