//===- MathLibrary.cu - A kernel that is called as generated ones are -----===//
//
// libdevice's functions bring local memory, tables, calls and carry chains.
//
//===----------------------------------------------------------------------===//

#include <cstdint>

template <typename T>
__device__ T evaluate(int64_t function, T x) {
  switch (function) {
  case 0:
    return exp(x);
  case 1:
    return log(x);
  case 2:
    return erf(x);
  case 3:
    return tanh(x);
  case 4:
    return pow(x, T(1.5));
  case 5:
    return sin(x);
  default:
    return cos(x);
  }
}

extern "C" __global__ void evaluate(const float *in, float *singles,
                                    float *doubles, int64_t function,
                                    int64_t count) {
  int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  singles[i] = evaluate<float>(function, in[i]);
  doubles[i] = evaluate<double>(function, in[i]);
}
