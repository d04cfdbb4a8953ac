//===- OutputFiles.cpp - Writes files whole or not at all -----------------===//

#include "fuse/Driver/OutputFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <fcntl.h>

using namespace llvm;
namespace fs = sys::fs;

namespace {
struct FileStream : raw_fd_ostream {
  using raw_fd_ostream::raw_fd_ostream;

  /// Weights are written a quarter faster into blocks that are allocated at
  /// once. If this fails, the writes allocate them or report why they cannot.
  void reserveExtraSpace(uint64_t size) override {
    (void)fallocate(get_fd(), FALLOC_FL_KEEP_SIZE, tell(), size);
  }
};
} // namespace

static std::error_code writeTo(StringRef path, const fuse::OutputFile &file) {
  std::error_code code;
  FileStream stream(path, code);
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
  std::vector<std::pair<std::string, std::string>> moves;
  scope_exit removeLeftovers([&] {
    for (auto &[from, to] : moves)
      fs::remove(from);
  });

  for (const OutputFile &file : files) {
    std::string target = file.path;
    // A device or a pipe must be written in place, and a folder fails here.
    if (target != "-" && (!fs::exists(target) || fs::is_regular_file(target))) {
      // A link stays, and the file that it points to is replaced.
      SmallString<128> real, temporary;
      if (fs::real_path(file.path, real))
        real = file.path;
      // Its own name may be too long to take a suffix.
      temporary = sys::path::parent_path(real);
      sys::path::append(temporary,
                        formatv("fuse-{0}-{1}.tmp",
                                sys::Process::getProcessId(), moves.size()));
      target = std::string(temporary);
      sys::RemoveFileOnSignal(target);
      moves.emplace_back(target, real);
    }
    if (std::error_code code = writeTo(target, file))
      return refuse(file.path, code);
  }
  for (auto &[from, to] : moves)
    if (std::error_code code = fs::rename(from, to))
      return refuse(to, code);
  return Error::success();
}
