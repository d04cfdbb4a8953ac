//===- RuntimeKernels.cpp - libcudart: loading and launching kernels ------===//

#include "device/Grid.h"
#include "device/Module.h"
#include "libraries/Library.h"

#include <fatbinary_section.h>

#include <cstring>
#include <cxxabi.h>
#include <list>
#include <memory>

using namespace fuse::sim;

/// The limits of compute capability 8.6, which are the lowest from 8.0 on.
constexpr uint64_t defaultSharedBytes = 48 * 1024, maxSharedBytes = 99 * 1024;

/// A library from cudaLibraryLoadData, or a fat binary that nvcc registered.
struct CUlib_st {
  const __fatBinC_Wrapper_t *fatBinary = nullptr;
  std::optional<Module> module;
  std::list<CUkern_st> kernels;
};

struct CUkern_st {
  CUlib_st &library;
  std::string name;
  std::optional<Kernel> decoded;
  std::optional<uint64_t> dynamicSharedLimit;
};

/// By handle, and by the host function that nvcc made.
static auto &liveKernels = *new std::map<const void *, CUkern_st *>;

/// NVIDIA does not document this format; it is what nvcc 13 writes. After the
/// header come entries, each with its own header and then its contents.
static std::string findPtx(const __fatBinC_Wrapper_t &wrapper) {
  struct Header {
    uint32_t magic;
    uint16_t version, headerBytes;
    uint64_t contentBytes;
  };
  struct Entry {
    uint16_t kind, version;
    uint32_t headerBytes;
    uint64_t contentBytes;
  };
  constexpr uint16_t ptxKind = 1;

  auto *start = reinterpret_cast<const char *>(wrapper.data);
  Header header;
  std::memcpy(&header, start, sizeof(header));
  if (wrapper.magic != FATBINC_MAGIC || header.magic != 0xba55ed50)
    fault("unknown format of fat binary");
  for (uint64_t offset = 0; offset < header.contentBytes;) {
    const char *at = start + header.headerBytes + offset;
    Entry entry;
    std::memcpy(&entry, at, sizeof(entry));
    at += entry.headerBytes;
    if (entry.kind == ptxKind)
      return {at, strnlen(at, entry.contentBytes)};
    offset += entry.headerBytes + entry.contentBytes;
  }
  fault("the fat binary holds no PTX");
}

static CUkern_st &findKernel(const void *function) {
  auto found = liveKernels.find(function);
  if (found == liveKernels.end())
    fault(function, " is not a loaded kernel");
  return *found->second;
}

static const Kernel &decode(CUkern_st &kernel) {
  CUlib_st &library = kernel.library;
  if (!library.module)
    library.module.emplace(findPtx(*library.fatBinary));
  if (!kernel.decoded)
    kernel.decoded = library.module->decodeKernel(kernel.name);
  return *kernel.decoded;
}

static std::string demangle(const std::string &name) {
  if (!name.starts_with("_Z"))
    return name;
  std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : name;
}

static void launch(CUkern_st &handle, dim3 grid, dim3 block, void **arguments,
                   size_t sharedBytes) {
  const Kernel &kernel = decode(handle);
  if (!grid.x || grid.x > INT32_MAX || !grid.y || grid.y > 65535 || !grid.z ||
      grid.z > 65535)
    fault("invalid grid of ", grid.x, " x ", grid.y, " x ", grid.z, " blocks");
  uint64_t threads = uint64_t(block.x) * block.y * block.z;
  if (!threads || threads > kernel.maxThreads || block.z > 64)
    fault("invalid block of ", block.x, " x ", block.y, " x ", block.z,
          " threads");
  uint64_t limit = handle.dynamicSharedLimit
                       ? kernel.sharedBytes + *handle.dynamicSharedLimit
                       : defaultSharedBytes;
  if (kernel.sharedBytes + sharedBytes > std::min(limit, maxSharedBytes))
    fault("too much shared memory: ", kernel.sharedBytes + sharedBytes,
          " bytes");
  if (uint64_t products =
          runGrid(kernel, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                  arguments, sharedBytes))
    trace("mma " + std::to_string(products));
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block,
                             void **arguments, size_t sharedBytes,
                             cudaStream_t stream) {
  return serve(__func__, [&] {
    checkStream(stream);
    CUkern_st &kernel = findKernel(function);
    std::string name = demangle(kernel.name);
    trace("launch " + name);
    try {
      launch(kernel, grid, block, arguments, sharedBytes);
    } catch (const Fault &cause) {
      fault(cause.what(), "\n  in kernel ", name);
    }
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void *function,
                                 cudaFuncAttribute attribute, int value) {
  return serve(__func__, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
      fault("unknown attribute ", attribute);
    if (uint64_t(value) > maxSharedBytes)
      fault("too much shared memory: ", value, " bytes");
    findKernel(function).dynamicSharedLimit = value;
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *loaded, const void *code,
                                cudaJitOption *, void **, unsigned jitOptions,
                                cudaLibraryOption *, void **,
                                unsigned libraryOptions) {
  return serve(__func__, [&] {
    if (jitOptions || libraryOptions)
      fault("options are not simulated");
    auto library = std::make_unique<CUlib_st>();
    try {
      library->module.emplace(static_cast<const char *>(code));
    } catch (const Fault &cause) {
      // A program must survive damaged code, as it would with a real driver.
      std::fprintf(stderr, "simulated CUDA device: %s\n", cause.what());
      return cudaErrorInvalidPtx;
    }
    *loaded = library.release();
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library,
                                 const char *name) {
  return serve(__func__, [&] {
    if (!library->module->hasKernel(name))
      return cudaErrorSymbolNotFound;
    *kernel = &library->kernels.emplace_back(*library, name);
    liveKernels[*kernel] = *kernel;
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return serve(__func__, [&] {
    std::erase_if(liveKernels, [&](const auto &entry) {
      return &entry.second->library == library;
    });
    delete library;
    return cudaSuccess;
  });
}

// The functions that nvcc's own host code calls. Their names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void **__cudaRegisterFatBinary(void *wrapper) {
  return reinterpret_cast<void **>(
      new CUlib_st{static_cast<const __fatBinC_Wrapper_t *>(wrapper)});
}

void __cudaRegisterFunction(void **handle, const char *hostFunction, char *,
                            const char *name, int, uint3 *, uint3 *, dim3 *,
                            dim3 *, int *) {
  serve(__func__, [&] {
    auto &library = *reinterpret_cast<CUlib_st *>(handle);
    liveKernels[hostFunction] = &library.kernels.emplace_back(library, name);
  });
}

void __cudaRegisterFatBinaryEnd(void **) {}

void __cudaUnregisterFatBinary(void **handle) {
  cudaLibraryUnload(reinterpret_cast<CUlib_st *>(handle));
}

// nvcc links these into every object, for <<<>>> and managed variables. Fuse
// uses neither.
#define FUSE_NOT_SIMULATED(NAME)                                               \
  void NAME() { stopRun(#NAME, Fault("this function is not simulated")); }
FUSE_NOT_SIMULATED(__cudaGetKernel)
FUSE_NOT_SIMULATED(__cudaInitModule)
FUSE_NOT_SIMULATED(__cudaLaunchKernel)
FUSE_NOT_SIMULATED(__cudaPopCallConfiguration)

} // extern "C"
// NOLINTEND(readability-identifier-naming)
