//===- TestCode.c - Functions with generated code's calling convention ----===//

#include <stdint.h>

/// out = in + STEP
void increment(void **pointers, int64_t *scalars, int64_t begin, int64_t end) {
  const float *in = pointers[0];
  float *out = pointers[1];
  for (int64_t i = begin; i < end; ++i)
    out[i] = in[i] + STEP;
}

/// out = table[indices]. A bad index sets the second fault.
void gather(void **pointers, int64_t *scalars, int64_t begin, int64_t end) {
  const float *table = pointers[0];
  const int64_t *indices = pointers[1];
  float *out = pointers[2];
  int32_t *faults = pointers[3];
  for (int64_t i = begin; i < end; ++i) {
    if (indices[i] < 0 || indices[i] >= scalars[0])
      faults[1] = 1;
    else
      out[i] = table[indices[i]];
  }
}

/// out = scalars
void copyScalars(void **pointers, int64_t *scalars, int64_t begin, int64_t end) {
  int64_t *out = pointers[0];
  for (int64_t i = begin; i < end; ++i)
    out[i] = scalars[i];
}

/// out = the address of in
void getAddress(void **pointers, int64_t *scalars, int64_t begin, int64_t end) {
  *(void **)pointers[1] = pointers[0];
}
