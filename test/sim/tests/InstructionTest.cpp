//===- InstructionTest.cpp - Corner cases of PTX's instructions -----------===//

#include "tests/PtxTest.h"

namespace fuse::sim {
namespace {

/// Each case leaves its result in %h0, %r0 or %d0.
void check(std::initializer_list<std::pair<std::string, uint64_t>> cases) {
  for (const auto &[body, expected] : cases) {
    const char *store =
        body.find("%d0") != body.npos   ? "; st.b64 [%buffer], %d0;"
        : body.find("%r0") != body.npos ? "; st.b32 [%buffer], %r0;"
                                        : "; st.b16 [%buffer], %h0;";
    EXPECT_EQ(runPtx(body + store)[0], expected) << body;
  }
}

TEST(Instruction, Integers) {
  check({{"mul.wide.s32 %d0, -2, 0x7fffffff", 0xffffffff00000002},
         {"mad.wide.u32 %d0, -1, 2, 0x100000000", 0x2fffffffe},
         {"mul.hi.s64 %d0, -1, 5", ~0ull},
         {"mul.hi.u64 %d0, -1, -1", ~1ull},
         {"div.s32 %r0, -7, 2", 0xfffffffd},
         {"rem.s16 %h0, -7, 2", 0xffff},
         {"div.s64 %d0, 0x8000000000000000, -1", 0x8000000000000000},
         {"min.u32 %r0, -1, 3", 3},
         {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6},
         {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", 4},
         {"add.u32 %r1, -1, 1; cvt.u64.u32 %d0, %r1", 0}});
}

TEST(Instruction, Bits) {
  check({{"shl.b32 %r0, 1, 32", 0},
         {"shr.s16 %h0, 0x8000, 99", 0xffff},
         {"shr.u32 %r0, -1, 28", 15},
         {"shf.l.wrap.b32 %r0, 0xa0000000, 1, 36", 0x1a},
         {"shf.r.clamp.b32 %r0, 1, 2, 99", 2},
         {"bfe.s32 %r0, 0xa0, 4, 4", 0xfffffffa},
         {"bfe.u32 %r0, -1, 28, 8", 15},
         {"bfi.b32 %r0, 0x1ab, 0xffff0000, 12, 8", 0xfffab000},
         {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8714", 0xff771144},
         {"clz.b64 %r0, 1", 63},
         {"mov.b32 %r0, {0x1111, 0x2222}", 0x22221111},
         {"mov.b32 {_, %h0}, 0x22221111", 0x2222}});
}

TEST(Instruction, Floats) {
  check({{"add.rp.f32 %r0, 0f3F800000, 0f00000001", 0x3f800001},
         {"add.rp.ftz.f32 %r0, 0f3F800000, 0f00000001", 0x3f800000},
         {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
         {"max.f32 %r0, 0f7FC00000, 0fBF800000", 0xbf800000},
         {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
         {"copysign.f32 %r0, 0fBF800000, 0f40000000", 0xc0000000},
         {"mov.b32 %r1, 0x40003c00; add.rn.f16x2 %r0, %r1, %r1", 0x44004000},
         {"max.NaN.f32 %r1, 0f3F800000, 0f7FC00000; setp.ltu.f32 %p0, %r1, "
          "0f00000000; selp.b32 %r0, 1, 0, %p0",
          1},
         {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 0, %p0",
          0}});
}

TEST(Instruction, Conversions) {
  check({{"cvt.rn.f16.f32 %h0, 0f477FF000", 0x7c00},
         {"cvt.rz.f16.f32 %h0, 0f477FF000", 0x7bff},
         {"cvt.rn.f16.f32 %h0, 0f33C00000", 2},
         {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000", 0x3f803f82},
         {"cvt.rna.tf32.f32 %r0, 0fBF801000", 0xbf802000},
         {"cvt.rni.s32.f32 %r0, 0f40200000", 2},
         {"cvt.rmi.f32.f32 %r0, 0fBF000000", 0xbf800000},
         {"cvt.rzi.s32.f32 %r0, 0f7F800000", 0x7fffffff},
         {"cvt.rzi.u16.f32 %h0, 0fC0000000", 0},
         {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
         {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
         {"cvt.sat.f32.f32 %r0, 0f40000000", 0x3f800000},
         {"cvt.s32.s8 %r0, 0x180", 0xffffff80},
         {"st.u8 [%unwritten], 0x80; ld.s8 %d0, [%unwritten]", ~0x7full}});
}

// Lane i loops i times, and odd lanes then take a path beyond the shuffle.
TEST(Instruction, DivergentLanesMeetAtAShuffle) {
  std::vector<uint64_t> words = runPtx(R"(
      mov.u32 %r0, 0;
    LOOP:
      setp.lt.u32 %p0, %r0, %thread;
      @%p0 add.u32 %r0, %r0, 1;
      @%p0 bra LOOP;
      and.b32 %r1, %thread, 1;
    CHOICES: .branchtargets JOIN, ODD;
      brx.idx %r1, CHOICES;
    JOIN:
      shfl.sync.down.b32 %r2, %r0, 1, 31, -1;
      mad.wide.u32 %d0, %thread, 8, %buffer;
      st.u32 [%d0], %r2;
      ret;
    ODD:
      add.u32 %r0, %r0, 100;
      bra JOIN;)",
                                       {.threads = 32});
  for (uint64_t lane = 0; lane < 32; ++lane) {
    uint64_t source = std::min<uint64_t>(lane + 1, 31);
    EXPECT_EQ(words[lane], source + source % 2 * 100);
  }
}

} // namespace
} // namespace fuse::sim
