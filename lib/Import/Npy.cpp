//===- Npy.cpp - Tensors as NumPy files -----------------------------------===//
//
// A file is the magic string, two version bytes, the header's length (16 bits
// in version 1, and 32 later), a Python dictionary, and the elements.
//
//===----------------------------------------------------------------------===//

#include "fuse/Import/Npy.h"

#include "fuse/runtime/ElementType.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace fuse;

static constexpr StringLiteral magic = "\x93NUMPY";
/// Indexed by FuseElementType.
static constexpr std::array<StringLiteral, FUSE_BOOL + 1> typeCodes = {
    "f4", "f2", "V2", "f8", "i1", "i2", "i4",
    "i8", "u1", "u2", "u4", "u8", "b1"};

static std::optional<StringRef> findField(StringRef header, StringRef key,
                                          StringRef valuePattern) {
  SmallVector<StringRef> groups;
  if (!Regex(("'" + key + "': *" + valuePattern).str()).match(header, &groups))
    return std::nullopt;
  return groups[1];
}

static void copyFromColumnMajor(StringRef data, int64_t width,
                                NpyArray &array) {
  int64_t count = std::ssize(data) / width;
  for (int64_t from = 0; from < count; ++from) {
    int64_t to = 0, rest = from;
    for (int64_t size : array.sizes) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&array.bytes[to * width], &data.data()[from * width], width);
  }
}

static Expected<NpyArray> parseNpy(StringRef file) {
  if (!file.consume_front(magic) || file.size() < 6)
    return createStringError("is not a .npy file");
  bool isShort = file.front() == 1;
  const char *length = file.data() + 2;
  StringRef rest = file.drop_front(isShort ? 4 : 6);
  StringRef header =
      rest.take_front(isShort ? support::endian::read16le(length)
                              : support::endian::read32le(length));
  StringRef data = rest.drop_front(header.size());

  auto descr = findField(header, "descr", "'?([^']+)");
  auto order = findField(header, "fortran_order", "(True|False)");
  auto shape = findField(header, "shape", R"(\(([0-9, ]*)\))");
  if (!descr || !order || !shape)
    return createStringError("has a damaged header");
  const auto *code = find(typeCodes, descr->drop_front());
  if (code == typeCodes.end())
    return createStringError("has unsupported element type '" + *descr + "'");

  NpyArray array = {static_cast<FuseElementType>(code - typeCodes.begin())};
  int64_t width = runtime::elementInfos[array.type].bytes, expected = width;
  SmallVector<StringRef> sizes;
  SplitString(*shape, sizes, ", ");
  for (StringRef size : sizes)
    if (size.getAsInteger(10, array.sizes.emplace_back()) ||
        MulOverflow(expected, array.sizes.back(), expected))
      return createStringError("has a shape that is too large");
  if (expected != std::ssize(data))
    return createStringError("has " + Twine(data.size()) + " bytes of data, " +
                             "but its shape needs " + Twine(expected));

  array.bytes.assign(data.begin(), data.end());
  if (*order == "True")
    copyFromColumnMajor(data, width, array);
  if (descr->front() == '>')
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += width)
      std::reverse(at, at + width);
  return array;
}

Expected<NpyArray> fuse::readNpy(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read '" + path +
                             "': " + file.getError().message());
  Expected<NpyArray> array = parseNpy((*file)->getBuffer());
  if (!array)
    return createStringError("'" + path + "' " + toString(array.takeError()));
  return array;
}

void fuse::writeNpy(const runtime::HostTensor &tensor, raw_ostream &stream) {
  int64_t bytes = runtime::elementInfos[tensor.type].bytes;
  std::string header = "{'descr': '<" + typeCodes[tensor.type].str() +
                       "', 'fortran_order': False, 'shape': (";
  for (int64_t size : tensor.sizes) {
    header += std::to_string(size) + ",";
    bytes *= size;
  }
  header += ")}";
  // The header ends in a line break, and the elements start at a multiple
  // of 64.
  size_t fixed = magic.size() + 4 + 1;
  header.resize(alignTo(fixed + header.size(), 64) - fixed, ' ');
  stream << magic << '\1' << '\0';
  support::endian::write<uint16_t>(stream, header.size() + 1,
                                   endianness::little);
  stream << header << '\n';
  stream.write(static_cast<const char *>(tensor.data), bytes);
}

std::string fuse::getNpyFileName(StringRef tensorName) {
  std::string name;
  for (char c : tensorName)
    name += c == '/' || c == '%' || !c ? "%" + toHex(StringRef(&c, 1))
                                       : std::string(1, c);
  return name + ".npy";
}
