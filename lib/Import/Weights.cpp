//===- Weights.cpp - The bytes behind pd.parameter ------------------------===//
//
// A safetensors file is a little-endian 64-bit length, a JSON header of that
// length, and the tensors' bytes with no gaps.
//
//===----------------------------------------------------------------------===//

#include "fuse/Import/Weights.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace fuse;
using llvm::createStringError;
namespace json = llvm::json;

static constexpr StringLiteral metadataKey = "__metadata__";

static int64_t getElementBytes(Type type) {
  return llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
}

static auto getDtypes(MLIRContext *context) {
  Builder b(context);
  return std::to_array<std::pair<StringRef, Type>>(
      {{"F16", b.getF16Type()},
       {"BF16", b.getBF16Type()},
       {"F32", b.getF32Type()},
       {"F64", b.getF64Type()},
       {"I8", b.getI8Type()},
       {"I16", b.getI16Type()},
       {"I32", b.getI32Type()},
       {"I64", b.getI64Type()},
       {"U8", b.getIntegerType(8, /*isSigned=*/false)},
       {"U16", b.getIntegerType(16, /*isSigned=*/false)},
       {"U32", b.getIntegerType(32, /*isSigned=*/false)},
       {"U64", b.getIntegerType(64, /*isSigned=*/false)},
       {"BOOL", b.getI1Type()}});
}

llvm::Expected<Weight> Weight::get(ArrayRef<int64_t> shape, Type elementType,
                                   StringRef bytes) {
  int64_t expected = getElementBytes(elementType);
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(expected, size, expected))
      return createStringError("has an invalid shape");
  if (expected != std::ssize(bytes))
    return createStringError("has " + Twine(bytes.size()) +
                             " bytes, but its shape needs " + Twine(expected));
  return Weight{RankedTensorType::get(shape, elementType), bytes};
}

bool Weight::operator==(const Weight &other) const {
  // Mapped bytes are not read if they are the same ones.
  return type == other.type &&
         (bytes.data() == other.bytes.data() || bytes == other.bytes);
}

llvm::Expected<StringRef> Weights::mapFile(const Twine &path) {
  std::unique_ptr<llvm::MemoryBuffer> &file = files[path.str()];
  if (!file) {
    auto opened = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                              /*RequiresNullTerminator=*/false);
    if (!opened)
      return createStringError("cannot read '" + path +
                               "': " + opened.getError().message());
    file = std::move(*opened);
  }
  return file->getBuffer();
}

llvm::Error Weights::checkOutput(StringRef path) const {
  for (StringRef file : files.keys())
    if (llvm::sys::fs::equivalent(file, path))
      return createStringError("-o would overwrite the model's file '" + file +
                               "'");
  return llvm::Error::success();
}

StringRef Weights::copy(StringRef bytes) {
  return copies.emplace_back(llvm::MemoryBuffer::getMemBufferCopy(bytes))
      ->getBuffer();
}

std::string Weights::add(StringRef name, Weight weight) {
  std::string key = json::isUTF8(name) ? name.str() : json::fixUTF8(name);
  while (key == metadataKey ||
         entries.try_emplace(key, weight).first->second != weight)
    key += '_';
  return key;
}

const Weight *Weights::lookup(StringRef name) const {
  auto found = entries.find(name);
  return found == entries.end() ? nullptr : &found->second;
}

llvm::Error Weights::readSafetensors(StringRef path, MLIRContext &context) {
  llvm::Expected<StringRef> file = mapFile(path);
  if (!file)
    return file.takeError();
  auto damaged = [&](const Twine &why) {
    return createStringError("'" + path +
                             "' is not a whole safetensors file: " + why);
  };
  StringRef rest = file->substr(sizeof(uint64_t));
  uint64_t length =
      rest.empty() ? 1 : llvm::support::endian::read64le(file->data());
  if (length > rest.size())
    return damaged("its header is cut short");
  llvm::Expected<json::Value> header = json::parse(rest.take_front(length));
  if (!header)
    return damaged(toString(header.takeError()));
  if (!header->getAsObject())
    return damaged("its header is not a JSON object");
  StringRef data = rest.drop_front(length);

  auto dtypes = getDtypes(&context);
  for (auto &[key, description] : *header->getAsObject()) {
    StringRef name = key;
    if (name == metadataKey)
      continue;
    std::string dtype;
    std::vector<int64_t> shape;
    std::vector<uint64_t> range;
    json::Path::Root root;
    json::ObjectMapper fields(description, root);
    if (!fields || !fields.map("dtype", dtype) || !fields.map("shape", shape) ||
        !fields.map("data_offsets", range) || range.size() != 2)
      return damaged("'" + name + "' is not described as a tensor");
    const auto *type =
        std::ranges::find(dtypes, dtype, &std::pair<StringRef, Type>::first);
    if (type == dtypes.end())
      return createStringError("'" + name + "' in '" + path +
                               "' has unsupported type " + dtype);
    llvm::Expected<Weight> weight =
        Weight::get(shape, type->second, data.slice(range[0], range[1]));
    if (!weight)
      return damaged("'" + name + "' " + toString(weight.takeError()));
    entries[name] = *weight;
  }
  return llvm::Error::success();
}

void Weights::writeSafetensors(raw_ostream &stream) const {
  // With the widest elements first, every tensor is aligned.
  auto sorted = llvm::to_vector(llvm::make_pointer_range(entries));
  std::ranges::sort(sorted, {}, [](const auto *entry) {
    return std::pair(-getElementBytes(entry->second.type.getElementType()),
                     entry->getKey());
  });

  json::Object header;
  uint64_t offset = 0;
  for (const auto *entry : sorted) {
    auto [type, bytes] = entry->second;
    auto dtypes = getDtypes(type.getContext());
    StringRef dtype = std::ranges::find(dtypes, type.getElementType(),
                                        &std::pair<StringRef, Type>::second)
                          ->first;
    header[entry->getKey()] = json::Object{
        {"dtype", dtype},
        {"shape", json::Array(type.getShape())},
        {"data_offsets", json::Array{offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  std::string text = llvm::formatv("{0}", json::Value(std::move(header)));
  text.resize(llvm::alignTo(text.size(), sizeof(uint64_t)), ' ');

  llvm::support::endian::write<uint64_t>(stream, text.size(),
                                         llvm::endianness::little);
  stream << text;
  stream.reserveExtraSpace(offset);
  for (const auto *entry : sorted)
    stream << entry->second.bytes;
}
