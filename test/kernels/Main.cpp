//===- Main.cpp - Runs the kernels' tests on one device -------------------===//

#include "Tensor.h"

#include <hwy/targets.h>

static FuseContext *context;

FuseContext *fuse::test::getContext() { return context; }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  // Three threads split most sizes unevenly.
  FuseContextOptions options = {FUSE_CPU, /*threads=*/3};
  for (std::string_view flag : std::span(argv, argc).subspan(1)) {
    if (flag == "--device=cuda") {
      options.device = FUSE_CUDA;
    } else if (flag == "--max-isa=AVX2" || flag == "--max-isa=SSE41") {
      // Better targets have lower bits.
      hwy::DisableTargets((flag.ends_with("AVX2") ? HWY_AVX2 : HWY_SSE4) - 1);
    } else if (flag != "--device=cpu") {
      std::cerr << "usage: " << argv[0]
                << " [--device=cpu|cuda] [--max-isa=AVX2|SSE41]\n";
      return 2;
    }
  }
  if (fuseContextCreate(&options, &context) != FUSE_OK) {
    std::cerr << fuseLastError() << "\n";
    return 1;
  }
  int status = RUN_ALL_TESTS();
  fuseContextDestroy(context);
  return status;
}
