//===- RuntimeDevice.cpp - libcudart: the device, streams and memory ------===//

#include "device/Memory.h"
#include "libraries/Library.h"

#include <cstring>
#include <set>

using namespace fuse::sim;

struct CUstream_st {};

// Like all of the device's state, these outlive the program's destructors.
static auto &streams = *new std::set<cudaStream_t>;

std::mutex &fuse::sim::deviceMutex() {
  static auto &mutex = *new std::mutex;
  return mutex;
}

void fuse::sim::checkStream(cudaStream_t stream) {
  if (stream && stream != cudaStreamLegacy && stream != cudaStreamPerThread &&
      !streams.contains(stream))
    fault(stream, " is not a live stream");
}

static std::string_view deviceSetting() { return setting("FUSE_SIM_DEVICE"); }

const char *cudaGetErrorString(cudaError_t error) {
  switch (error) {
  case cudaSuccess:
    return "no error";
  case cudaErrorMemoryAllocation:
    return "out of memory";
  case cudaErrorNoDevice:
    return "no CUDA-capable device is detected";
  case cudaErrorInvalidPtx:
    return "a PTX JIT compilation failed";
  case cudaErrorSymbolNotFound:
    return "named symbol not found";
  default:
    return "unrecognized error code";
  }
}

/// Errors are only returned here, never kept.
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int *version) {
  *version = deviceSetting() == "no-driver" ? 0 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = deviceSetting() != "none";
  return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int *device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                   int device) {
  return serve(__func__, [&] {
    int capability = deviceSetting() == "sm_75" ? 75 : 86;
    if (attribute == cudaDevAttrComputeCapabilityMajor)
      *value = capability / 10;
    else if (attribute == cudaDevAttrComputeCapabilityMinor)
      *value = capability % 10;
    else
      fault("unknown attribute ", attribute);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return serve(__func__, [&] {
    *stream = new CUstream_st;
    streams.insert(*stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return serve(__func__, [&] {
    if (!streams.erase(stream))
      fault(stream, " is not a live stream");
    delete stream;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return serve(__func__, [&] {
    checkStream(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  return serve(__func__, [&] {
    uint64_t address = bytes ? GlobalMemory::get().allocate(bytes) : 0;
    *pointer = reinterpret_cast<void *>(address);
    return address || !bytes ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFree(void *pointer) {
  return serve(__func__, [&] {
    if (pointer)
      GlobalMemory::get().release(addressOf(pointer));
    return cudaSuccess;
  });
}

/// The host's view of one side of a copy.
static void *resolve(const void *pointer, size_t bytes, bool isDevice,
                     Access access) {
  GlobalMemory &memory = GlobalMemory::get();
  if (isDevice)
    return memory.access(addressOf(pointer), bytes, access);
  if (memory.covers(addressOf(pointer)))
    fault(pointer, " is device memory, where the host's is expected");
  return const_cast<void *>(pointer);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  return serve(__func__, [&] {
    checkStream(stream);
    if (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToHost)
      fault("unknown kind of copy ", kind);
    bool uploads = kind == cudaMemcpyHostToDevice;
    if (bytes)
      std::memcpy(resolve(to, bytes, uploads, Access::Write),
                  resolve(from, bytes, !uploads, Access::Read), bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes,
                            cudaStream_t stream) {
  return serve(__func__, [&] {
    checkStream(stream);
    if (bytes)
      std::memset(resolve(to, bytes, true, Access::Write), value, bytes);
    return cudaSuccess;
  });
}
