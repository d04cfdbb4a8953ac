//===- PaddleWeights.cpp - Reads a .pdiparams file ------------------------===//
//
// The file has a record for each stored value, sorted by name. It holds neither
// the names nor a count, so only the types show whether it fits a program.
//
//===----------------------------------------------------------------------===//

#include "PaddleProgram.h"

#include "PaddleTensor.pb.h"
#include "fuse/Dialect/Shape.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;

static llvm::Error refusePickle(StringRef path) {
  return createStringError("'" + path +
                           "' holds pickled weights, which Fuse never loads; "
                           "save the model with paddle.jit.save, or a training "
                           "program with examples/save_paddle_training.py");
}

static std::string describe(ArrayRef<int64_t> dims, Type elementType) {
  std::string text;
  llvm::raw_string_ostream(text)
      << elementType << ' ' << toString(Shape(dims.begin(), dims.end()));
  return text;
}

/// Takes one record off the front of `rest`.
static llvm::Expected<Weight> readRecord(StringRef &rest,
                                         const PaddleTensorType &expected) {
  llvm::DataExtractor data(rest, /*IsLittleEndian=*/true, /*AddressSize=*/0);
  llvm::DataExtractor::Cursor cursor(0);
  uint32_t versions = data.getU32(cursor);
  // Levels of detail give the lengths of sequences, which no op here reads.
  for (uint64_t levels = data.getU64(cursor); levels && !versions && cursor;
       --levels)
    data.skip(cursor, data.getU64(cursor));
  versions |= data.getU32(cursor);
  StringRef message = data.getBytes(cursor, data.getU32(cursor));
  bool isCut = errorToBool(cursor.takeError());
  paddle::TensorDescription description;
  if (versions ||
      (!isCut && (!description.ParsePartialFromString(message.str()) ||
                  !description.IsInitialized())))
    return createStringError("has a damaged header");
  if (isCut)
    return createStringError(rest.empty() ? "is missing" : "is cut short");

  auto types = getPaddleElementTypes(*expected.elementType.getContext());
  const auto *type = std::ranges::find(types, description.data_type(),
                                       &PaddleElementType::code);
  if (type == types.end())
    return createStringError("has unknown type " +
                             Twine(description.data_type()));
  std::vector<int64_t> dims(description.dims().begin(),
                            description.dims().end());
  if (type->type != expected.elementType || dims != expected.dims)
    return createStringError("is " + describe(dims, type->type) +
                             ", but the program needs " +
                             describe(expected.dims, expected.elementType));

  uint64_t length = llvm::divideCeil(type->type.getIntOrFloatBitWidth(), 8);
  for (uint64_t size : dims)
    length = llvm::SaturatingMultiply(length, size);
  StringRef bytes = rest.substr(cursor.tell(), length);
  if (bytes.size() < length)
    return createStringError("is cut short");
  rest = rest.drop_front(cursor.tell() + length);
  return Weight::get(dims, type->type, bytes);
}

llvm::Expected<PaddleWeights> fuse::readPaddleWeights(StringRef programPath,
                                                      ArrayRef<PaddleOp> ops,
                                                      Weights &files) {
  std::map<StringRef, const PaddleTensorType *> stored;
  for (const PaddleOp &op : ops)
    if (op.isStored)
      stored[*op.attributes.getString("name")] = &op.results[0].types[0];
  PaddleWeights weights;
  if (stored.empty())
    return weights;

  SmallString<128> path = programPath, pickle = programPath;
  llvm::sys::path::replace_extension(path, "pdiparams");
  llvm::sys::path::replace_extension(pickle, "pdparams");
  if (!llvm::sys::fs::exists(path) && llvm::sys::fs::exists(pickle))
    return refusePickle(pickle);
  llvm::Expected<StringRef> rest = files.mapFile(path);
  if (!rest)
    return rest.takeError();
  if (rest->starts_with("\x80"))
    return refusePickle(path);

  auto refuse = [&](const Twine &why) {
    return createStringError(
        "'" + path + "' is damaged, or belongs to another program: " + why);
  };
  for (auto [name, type] : stored) {
    if (!type->elementType)
      return createStringError("parameter '" + name +
                               "' has an unsupported type");
    llvm::Expected<Weight> weight = readRecord(*rest, *type);
    if (!weight)
      return refuse("parameter '" + name + "' " + toString(weight.takeError()));
    weights[name.str()] = *weight;
  }
  if (!rest->empty())
    return refuse(Twine(rest->size()) + " bytes follow the last parameter");
  return weights;
}
