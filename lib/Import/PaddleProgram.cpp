//===- PaddleProgram.cpp - Reads the JSON of Paddle's PIR -----------------===//

#include "PaddleProgram.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace fuse;
using llvm::createStringError;
namespace json = llvm::json;

static constexpr int64_t newestVersion = 4;

SmallVector<PaddleElementType, 10>
fuse::getPaddleElementTypes(MLIRContext &context) {
  Builder b(&context);
  return {{"0.t_bool", 0, b.getI1Type()},
          {"0.t_i16", 1, b.getI16Type()},
          {"0.t_i32", 2, b.getI32Type()},
          {"0.t_i64", 3, b.getI64Type()},
          {"0.t_f16", 4, b.getF16Type()},
          {"0.t_f32", 5, b.getF32Type()},
          {"0.t_f64", 6, b.getF64Type()},
          {"0.t_ui8", 20, b.getIntegerType(8, /*isSigned=*/false)},
          {"0.t_i8", 21, b.getI8Type()},
          {"0.t_bf16", 22, b.getBF16Type()}};
}

/// These give null, or nothing, for a part that is missing.
static const json::Value &at(const json::Value &value, StringRef key) {
  static const json::Value null = nullptr;
  const json::Object *object = value.getAsObject();
  const json::Value *found = object ? object->get(key) : nullptr;
  return found ? *found : null;
}

static ArrayRef<json::Value> getElements(const json::Value &value) {
  const json::Array *array = value.getAsArray();
  return array ? ArrayRef(array->data(), array->size())
               : ArrayRef<json::Value>();
}

static const json::Value &at(const json::Value &value, size_t index) {
  ArrayRef<json::Value> elements = getElements(value);
  return index < elements.size() ? elements[index] : at(nullptr, "");
}

static StringRef getKind(const json::Value &value) {
  return at(value, "#").getAsString().value_or("");
}

static json::Value unwrapAttribute(const json::Value &attribute) {
  const json::Value &data = at(attribute, "D");
  if (std::optional<StringRef> special = at(attribute, "VD").getAsString())
    return *special == "INF"    ? HUGE_VAL
           : *special == "-INF" ? -HUGE_VAL
                                : std::nan("");
  if (getKind(attribute) == "0.a_array")
    return json::Array(llvm::map_range(getElements(data), unwrapAttribute));
  return getKind(attribute) == "1.a_scalar" ? at(data, 1) : data;
}

static json::Object unwrapAttributes(const json::Value &list) {
  json::Object attributes;
  for (const json::Value &entry : getElements(list))
    if (std::optional<StringRef> name = at(entry, "N").getAsString())
      attributes[name->str()] = unwrapAttribute(at(entry, "AT"));
  return attributes;
}

static std::string expandName(StringRef name) {
  static constexpr std::array dialects = {"builtin", "pd_op", "cf", "custom_op",
                                          "pd_dist"};
  auto [prefix, rest] = name.split('.');
  size_t dialect = 0;
  if (prefix.getAsInteger(10, dialect) || dialect >= dialects.size())
    return name.str();
  return (Twine(dialects[dialect]) + "." + rest).str();
}

/// Also those in its regions, where the ids of inner values do no harm.
static bool addOperands(const json::Value &op, std::vector<int64_t> &ids) {
  for (const json::Value &operand : getElements(at(op, "I"))) {
    std::optional<int64_t> id = at(operand, "%").getAsInteger();
    if (!id)
      return false;
    ids.push_back(*id);
  }
  for (const json::Value &region : getElements(at(op, "regions")))
    for (const json::Value &block : getElements(at(region, "blocks")))
      for (const json::Value &inner : getElements(at(block, "ops")))
        if (!addOperands(inner, ids))
          return false;
  return true;
}

static bool addResult(const json::Value &result,
                      ArrayRef<PaddleElementType> elementTypes, PaddleOp &op) {
  std::optional<int64_t> id = at(result, "%").getAsInteger();
  const json::Value &type = at(result, "TT");
  if (!id)
    return false;
  op.results.push_back({*id, {}});
  for (const json::Value &member : getKind(type) == "0.t_vec"
                                       ? getElements(at(type, "D"))
                                       : ArrayRef(type)) {
    PaddleTensorType &tensor = op.results.back().types.emplace_back();
    if (getKind(member) != "0.t_dtensor")
      continue;
    const json::Value &data = at(member, "D");
    json::Path::Root root;
    if (!fromJSON(at(data, 1), tensor.dims, root))
      return false;
    for (const PaddleElementType &known : elementTypes)
      if (known.name == getKind(at(data, 0)))
        tensor.elementType = known.type;
  }
  return true;
}

static bool parseOp(const json::Value &source,
                    ArrayRef<PaddleElementType> elementTypes, PaddleOp &op) {
  // A parameter has a short form, with positional attributes and no lists.
  if (getKind(source) == "p") {
    op.name = "builtin.parameter";
    op.attributes["name"] = at(at(source, "A"), 3);
    op.isStored = true;
    if (!addResult(at(source, "O"), elementTypes, op))
      return false;
  } else {
    op.name = expandName(getKind(source));
    op.attributes = unwrapAttributes(at(source, "A"));
    for (const json::Value &result : getElements(at(source, "O")))
      if (!addResult(result, elementTypes, op))
        return false;
    op.isStored =
        op.name == "pd_op.data" &&
        at(unwrapAttributes(at(source, "OA"))["persistable"], 0) == true;
  }
  if (op.isStored || op.name == "pd_op.data" || op.name == "pd_op.feed")
    return op.attributes.getString("name") && op.results.size() == 1 &&
           op.results[0].types.size() == 1;
  return !op.name.empty() && addOperands(source, op.operands);
}

llvm::Expected<std::vector<PaddleOp>>
fuse::parsePaddleProgram(StringRef text, MLIRContext &context) {
  text.consume_front("\xEF\xBB\xBF");
  llvm::Expected<json::Value> root = json::parse(text);
  if (!root)
    return createStringError(
        "is not the JSON that Paddle 3 saves a program as: " +
        toString(root.takeError()));
  const json::Value &code = at(*root, "base_code");
  const json::Value &ops = at(
      at(at(at(at(at(*root, "program"), "regions"), 0), "blocks"), 0), "ops");
  std::optional<int64_t> version = at(code, "version").getAsInteger();
  if (at(code, "magic") != "pir" || !version || !ops.getAsArray())
    return createStringError("is JSON, but not a Paddle program");
  if (*version < 1 || *version > newestVersion)
    return createStringError("has format version " + Twine(*version) +
                             ", but Fuse reads 1 to " + Twine(newestVersion));

  auto elementTypes = getPaddleElementTypes(context);
  std::vector<PaddleOp> parsed;
  for (auto [index, op] : llvm::enumerate(getElements(ops)))
    if (!parseOp(op, elementTypes, parsed.emplace_back()))
      return createStringError("op " + Twine(index) + " is malformed");
  return parsed;
}
