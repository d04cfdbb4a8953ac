//===- SharedObject.cpp - Generated code for the CPU ----------------------===//

#include "cpu/SharedObject.h"

#include "common/Failure.h"
#include "common/File.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>
#include <vector>

namespace fuse::kernels::cpu {

/// dlopen returns an earlier library of the same path, and descriptors' numbers
/// are reused. So each path spells a new number, in parts that change nothing.
static std::string getUniquePath(const File &file) {
  static std::atomic<uint64_t> loads;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++loads; bits; bits /= 2)
    path += bits % 2 ? "./" : "/";
  return path + std::to_string(file.descriptor);
}

static void *openLibrary(std::string_view bytes) {
  File file(memfd_create("fuse-code", MFD_CLOEXEC));
  while (!bytes.empty()) {
    ssize_t written = file.descriptor < 0
                          ? -1
                          : write(file.descriptor, bytes.data(), bytes.size());
    if (written < 0)
      fail(FUSE_DEVICE_ERROR,
           "cannot store the generated code: ", std::strerror(errno));
    bytes.remove_prefix(written);
  }
  void *library = dlopen(getUniquePath(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(FUSE_DEVICE_ERROR, "cannot load the generated code: ", dlerror());
  return library;
}

namespace {

class SharedObject final : public Code {
public:
  SharedObject(std::string_view bytes, std::span<const std::string> names,
               Team &team)
      : library(openLibrary(bytes), dlclose), team(team) {
    for (const std::string &name : names) {
      void *function = dlsym(library.get(), name.c_str());
      if (!function)
        reject("the generated code has no function '", name, "'");
      functions.push_back(reinterpret_cast<Function>(function));
    }
  }

  void launch(size_t function, const Launch &launch) override {
    Job job{launch.count, std::max<double>(launch.cost, 1)};
    team.run(job, [&](Share share) {
      functions[function](launch.pointers.data(), launch.scalars.data(),
                          share.begin, share.end);
    });
  }

private:
  using Function = void (*)(void *const *, const int64_t *, int64_t, int64_t);

  std::unique_ptr<void, int (*)(void *)> library;
  std::vector<Function> functions;
  Team &team;
};

} // namespace

std::unique_ptr<Code> loadSharedObject(std::string_view bytes,
                                       std::span<const std::string> functions,
                                       Team &team) {
  return std::make_unique<SharedObject>(bytes, functions, team);
}

} // namespace fuse::kernels::cpu
