//===- OutputFiles.cpp - Writes files whole or not at all -----------------===//

#include "fuse/Driver/OutputFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

using namespace llvm;
namespace fs = sys::fs;

static std::error_code writeTo(StringRef path, const fuse::OutputFile &file) {
  std::error_code code;
  raw_fd_ostream stream(path, code);
  if (code)
    return code;
  file.write(stream);
  stream.flush();
  code = stream.error();
  stream.clear_error();
  return code;
}

Error fuse::writeFiles(ArrayRef<OutputFile> files) {
  auto refuse = [](StringRef path, std::error_code code) {
    return createStringError("cannot write '" + path + "': " + code.message());
  };
  std::vector<std::pair<std::string, StringRef>> moves;
  scope_exit removeLeftovers([&] {
    for (auto &[from, to] : moves)
      fs::remove(from);
  });

  for (const OutputFile &file : files) {
    std::string target = file.path;
    // A device or a pipe must be written in place, and a folder fails here.
    if (target != "-" && (!fs::exists(target) || fs::is_regular_file(target))) {
      target += "." + std::to_string(sys::Process::getProcessId()) + ".tmp";
      sys::RemoveFileOnSignal(target);
      moves.emplace_back(target, file.path);
    }
    if (std::error_code code = writeTo(target, file))
      return refuse(file.path, code);
  }
  for (auto &[from, to] : moves)
    if (std::error_code code = fs::rename(from, to))
      return refuse(to, code);
  return Error::success();
}
