//===- Image.cpp - The program file ---------------------------------------===//
//
//   Header | each weight's length | plan | weights
//
// Integers are little-endian. Each weight starts at a multiple of
// `weightAlignment`, so that kernels read it straight from the mapped file.
//
//===----------------------------------------------------------------------===//

#include "common/Failure.h"
#include "common/File.h"
#include "fuse/runtime/Program.h"

#include <bit>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace fuse::runtime {

using kernels::reject;

namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x89"
                                   "FUSE\r\n\x1a";
/// Protobuf ignores the fields that it does not know, so each release that adds
/// one to the plan raises this, and older runtimes refuse its programs.
constexpr uint64_t formatVersion = 2;
constexpr size_t weightAlignment = 256;

/// Follows the magic.
struct Header {
  uint64_t version;
  uint64_t weightCount;
  uint64_t planBytes;
  /// Of the lengths and the plan, which holds code. The weights are left out,
  /// so that loading need not read them.
  uint64_t checksum;
};

/// 64-bit FNV-1a.
uint64_t getChecksum(std::string_view lengths, std::string_view plan) {
  uint64_t hash = 0xcbf29ce484222325;
  for (std::string_view bytes : {lengths, plan})
    for (unsigned char byte : bytes)
      hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

template <typename T>
std::string_view asBytes(const T *data, size_t count) {
  return {reinterpret_cast<const char *>(data), count * sizeof(T)};
}

size_t getPadding(size_t offset) { return -offset % weightAlignment; }

/// Sets `storage` to the owner of the bytes.
std::string_view mapFile(const std::string &path,
                         std::shared_ptr<const void> &storage) {
  kernels::File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status;
  if (file.descriptor < 0 || fstat(file.descriptor, &status))
    reject("cannot open '", path, "': ", std::strerror(errno));
  size_t size = status.st_size;
  if (!S_ISREG(status.st_mode) || size == 0)
    return {};
  void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (data == MAP_FAILED)
    reject("cannot map '", path, "': ", std::strerror(errno));
  storage.reset(data, [size](void *data) { munmap(data, size); });
  return {static_cast<const char *>(data), size};
}

} // namespace

void writeImage(const Image &image,
                const std::function<void(std::string_view)> &write) {
  std::vector<uint64_t> lengths;
  for (std::string_view weight : image.weights)
    lengths.push_back(weight.size());
  std::string_view table = asBytes(lengths.data(), lengths.size());
  Header header = {formatVersion, lengths.size(), image.plan.size(),
                   getChecksum(table, image.plan)};

  size_t offset = 0;
  auto append = [&](std::string_view bytes) {
    if (!bytes.empty())
      write(bytes);
    offset += bytes.size();
  };
  append(magic);
  append(asBytes(&header, 1));
  append(table);
  append(image.plan);
  for (std::string_view weight : image.weights) {
    append(std::string(getPadding(offset), 0));
    append(weight);
  }
}

bool isImage(std::string_view bytes) { return bytes.starts_with(magic); }

Image readImage(const std::string &path) {
  Image image;
  std::string_view file = mapFile(path, image.storage);
  if (!isImage(file))
    reject("'", path, "' is not a Fuse program");

  size_t offset = magic.size();
  auto take = [&](uint64_t count, size_t elementBytes = 1) {
    if (count > (file.size() - offset) / elementBytes)
      reject("'", path, "' is truncated or damaged");
    std::string_view bytes = file.substr(offset, count * elementBytes);
    offset += bytes.size();
    return bytes;
  };
  Header header;
  std::memcpy(&header, take(sizeof header).data(), sizeof header);
  if (header.version < 1 || header.version > formatVersion)
    reject("'", path, "' has format version ", header.version,
           ", expected 1 to ", formatVersion,
           "; update Fuse, or compile the model again");
  std::string_view table = take(header.weightCount, sizeof(uint64_t));
  image.plan = take(header.planBytes);
  if (header.checksum != getChecksum(table, image.plan))
    reject("'", path, "' is damaged: its checksum is wrong");

  for (size_t i = 0; i < table.size(); i += sizeof(uint64_t)) {
    uint64_t length;
    std::memcpy(&length, &table[i], sizeof length);
    take(getPadding(offset));
    image.weights.push_back(take(length));
  }
  if (offset != file.size())
    reject("'", path, "' is damaged: it goes on after its last weight");
  return image;
}

} // namespace fuse::runtime
