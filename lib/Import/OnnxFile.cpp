//===- OnnxFile.cpp - An ONNX file, with weights left in place ------------===//

#include "OnnxFile.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/Path.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

using namespace mlir;
using namespace fuse;
using llvm::createStringError;
using onnx::TensorProto;

/// Merges `bytes` into `message`, except that each occurrence of `field` goes
/// to `visit`. Protobuf would copy that field's bytes, and they are the
/// weights.
static bool parseExcept(StringRef bytes, google::protobuf::MessageLite &message,
                        int field, function_ref<bool(StringRef)> visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(bytes.bytes_begin(),
                                               bytes.size());
  std::string rest;
  for (size_t start = 0; start < bytes.size();
       start = input.CurrentPosition()) {
    uint32_t tag = input.ReadTag();
    if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&input, tag))
        return false;
      rest += bytes.slice(start, input.CurrentPosition());
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length) ||
        !visit(bytes.substr(input.CurrentPosition() - length, length)))
      return false;
  }
  return message.MergeFromString(rest);
}

std::vector<std::string>
fuse::getNewerField(const google::protobuf::MessageLite &message, int field) {
  std::vector<std::string> values;
  std::unique_ptr<google::protobuf::MessageLite> rest(message.New());
  parseExcept(message.SerializeAsString(), *rest, field, [&](StringRef value) {
    values.push_back(value.str());
    return true;
  });
  return values;
}

bool OnnxFile::parse(StringRef bytes) {
  auto parseInitializer = [&](StringRef initializer) {
    TensorProto *tensor = model.mutable_graph()->add_initializer();
    return parseExcept(initializer, *tensor, TensorProto::kRawDataFieldNumber,
                       [&](StringRef data) {
                         rawData[tensor] = data;
                         return true;
                       });
  };
  return parseExcept(
      bytes, model, onnx::ModelProto::kGraphFieldNumber, [&](StringRef graph) {
        return parseExcept(graph, *model.mutable_graph(),
                           onnx::GraphProto::kInitializerFieldNumber,
                           parseInitializer);
      });
}

llvm::Error OnnxFile::read() {
  llvm::Expected<StringRef> bytes = weights.mapFile(path);
  if (!bytes)
    return bytes.takeError();
  if (bytes->size() > INT_MAX)
    return createStringError("'" + path + "' is over protobuf's limit of 2 " +
                             "GiB; save its weights as external data");
  if (!parse(*bytes) || !model.has_graph() || model.opset_import().empty())
    return createStringError("'" + path +
                             "' is truncated or is not an ONNX model");
  return llvm::Error::success();
}

llvm::Expected<Type> OnnxFile::getElementType(int64_t dataType) const {
  Builder b(&context);
  switch (dataType) {
  case TensorProto::FLOAT16:
    return b.getF16Type();
  case TensorProto::BFLOAT16:
    return b.getBF16Type();
  case TensorProto::FLOAT:
    return b.getF32Type();
  case TensorProto::DOUBLE:
    return b.getF64Type();
  case TensorProto::BOOL:
    return b.getI1Type();
  case TensorProto::INT8:
    return b.getI8Type();
  case TensorProto::INT16:
    return b.getI16Type();
  case TensorProto::INT32:
    return b.getI32Type();
  case TensorProto::INT64:
    return b.getI64Type();
  case TensorProto::UINT8:
    return b.getIntegerType(8, /*isSigned=*/false);
  case TensorProto::UINT16:
    return b.getIntegerType(16, /*isSigned=*/false);
  case TensorProto::UINT32:
    return b.getIntegerType(32, /*isSigned=*/false);
  case TensorProto::UINT64:
    return b.getIntegerType(64, /*isSigned=*/false);
  default:
    return createStringError("has unsupported ONNX element type " +
                             (TensorProto::DataType_IsValid(dataType)
                                  ? TensorProto::DataType_Name(dataType)
                                  : std::to_string(dataType)));
  }
}

llvm::Expected<StringRef>
OnnxFile::getExternalBytes(const TensorProto &tensor) const {
  namespace paths = llvm::sys::path;
  StringRef location;
  uint64_t offset = 0, length = StringRef::npos;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data()) {
    StringRef key = entry.key(), value = entry.value();
    if (key == "location")
      location = value;
    else if ((key == "offset" && value.getAsInteger(10, offset)) ||
             (key == "length" && value.getAsInteger(10, length)))
      return createStringError("has an invalid " + key + " '" + value + "'");
  }
  if (paths::is_absolute(location) ||
      std::find(paths::begin(location), paths::end(location), "..") !=
          paths::end(location))
    return createStringError("is stored in '" + location +
                             "', outside the model's folder");
  SmallString<128> file = paths::parent_path(path);
  paths::append(file, location);
  llvm::Expected<StringRef> bytes = weights.mapFile(file);
  if (!bytes)
    return createStringError("has no data: " + toString(bytes.takeError()));
  if (length != StringRef::npos && bytes->substr(offset).size() < length)
    return createStringError("lies past the end of '" + file +
                             "', which is truncated");
  return bytes->substr(offset, length);
}

StringRef OnnxFile::getInlineBytes(const TensorProto &tensor,
                                   Type elementType) const {
  if (auto found = rawData.find(&tensor); found != rawData.end())
    return found->second;
  // The typed fields widen narrow elements, whose bits are then the low bytes.
  size_t width = llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
  std::string bytes = tensor.raw_data();
  auto append = [&](const auto &values) {
    for (const auto &value : values)
      bytes.append(reinterpret_cast<const char *>(&value),
                   std::min(width, sizeof(value)));
  };
  append(tensor.float_data());
  append(tensor.double_data());
  append(tensor.int32_data());
  append(tensor.int64_data());
  append(tensor.uint64_data());
  return weights.copy(bytes);
}

llvm::Expected<Weight> OnnxFile::getWeight(const TensorProto &tensor) const {
  llvm::Expected<Type> type = getElementType(tensor.data_type());
  if (!type)
    return type.takeError();
  llvm::Expected<StringRef> bytes =
      tensor.data_location() == TensorProto::EXTERNAL
          ? getExternalBytes(tensor)
          : getInlineBytes(tensor, *type);
  if (!bytes)
    return bytes.takeError();
  return Weight::get(llvm::to_vector(tensor.dims()), *type, *bytes);
}
