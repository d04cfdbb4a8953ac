//===- Context.cpp - A device and its backend -----------------------------===//

#include "common/Context.h"

#include "common/Checks.h"
#include "common/Failure.h"
#include "cpu/CpuBackend.h"

#include <dlfcn.h>
#include <filesystem>

using namespace fuse::kernels;

/// Loads the CUDA library from this library's folder. It stays loaded, since
/// packed matrices and errors may outlive their context.
static std::unique_ptr<Backend>
createCudaBackend(const FuseContextOptions &options) {
  Dl_info self;
  dladdr(reinterpret_cast<void *>(&createCudaBackend), &self);
  auto path = std::filesystem::path(self.dli_fname)
                  .replace_filename("libFuseKernelsCuda.so");
  if (!std::filesystem::exists(path))
    fail(FUSE_DEVICE_ERROR,
         "this build of Fuse has no CUDA support: ", path.string(),
         " does not exist");
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *create = library ? dlsym(library, "fuseCreateCudaBackend") : nullptr;
  if (!create)
    fail(FUSE_DEVICE_ERROR, "cannot load the CUDA kernels: ", dlerror());
  return std::unique_ptr<Backend>(
      reinterpret_cast<decltype(&fuseCreateCudaBackend)>(create)(&options));
}

FuseContext::FuseContext(const FuseContextOptions &options)
    : device(options.device) {
  // OpenMP ends the process if it cannot start a thread.
  constexpr int maxThreads = 1024;
  if (options.threads < 0 || options.threads > maxThreads)
    reject("the number of threads is ", options.threads, ", expected 0 to ",
           maxThreads);
  if (device == FUSE_CPU)
    backend = cpu::createBackend(options.threads);
  else if (device == FUSE_CUDA)
    backend = createCudaBackend(options);
  else
    reject("unknown device ", +device);
}

std::unique_ptr<FusePackedMatrix> FuseContext::pack(const FuseView &matrix) {
  checkMatrixToPack(matrix);
  std::unique_ptr<FusePackedMatrix> packed = backend->pack(matrix);
  packed->origin = {device, matrix.type, matrix.sizes[0], matrix.sizes[1]};
  return packed;
}
