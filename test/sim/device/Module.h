//===- Module.h - PTX that is loaded on the device --------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_DEVICE_MODULE_H
#define FUSE_TEST_SIM_DEVICE_MODULE_H

#include "device/Scope.h"

#include <string>

namespace fuse::sim {

class Module {
public:
  /// Throws Fault if the text does not parse.
  explicit Module(std::string ptx);
  ~Module();

  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;

  bool hasKernel(std::string_view name) const;
  /// Faults on an unknown instruction anywhere in the kernel, reached or not.
  Kernel decodeKernel(std::string_view name) const;

private:
  void loadGlobal(const syntax::Variable &variable);

  std::string text;
  syntax::Module tree;
  Scope globals;
  std::vector<uint64_t> allocations;
};

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_MODULE_H
