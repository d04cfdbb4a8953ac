//===- PdAttributes.cpp - Symbolic sizes as attributes --------------------===//

#include "fuse/Dialect/PdAttributes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuse::pd;

#define GET_ATTRDEF_CLASSES
#include "fuse/Dialect/PdAttributes.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "fuse/Dialect/PdTypes.cpp.inc"

void PdDialect::registerAttributesAndTypes() {
  addTypes<MaskType>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "fuse/Dialect/PdAttributes.cpp.inc"
      >();
}

static constexpr int maxNesting = 64;

static ParseResult parseSum(AsmParser &parser, Dim &dim, int depth);

static ParseResult parseFactor(AsmParser &parser, Dim &dim, int depth) {
  if (depth > maxNesting)
    return parser.emitError(parser.getCurrentLocation())
           << "a size may nest at most " << maxNesting << " levels";
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseSum(parser, dim, depth + 1) || parser.parseRParen());
  if (succeeded(parser.parseOptionalQuestion())) {
    dim = Dim::unknown();
    return success();
  }
  int64_t value = 0;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(value);
      parsed.has_value()) {
    dim = value;
    return *parsed;
  }
  for (auto [keyword, combine] :
       {std::pair("floordiv", &Dim::floorDiv), std::pair("min", &Dim::min)}) {
    if (failed(parser.parseOptionalKeyword(keyword)))
      continue;
    Dim rhs;
    if (parser.parseLParen() || parseSum(parser, dim, depth + 1) ||
        parser.parseComma() || parseSum(parser, rhs, depth + 1) ||
        parser.parseRParen())
      return failure();
    dim = combine(dim, rhs);
    return success();
  }
  std::string name;
  if (failed(parser.parseOptionalKeywordOrString(&name)))
    return parser.emitError(parser.getCurrentLocation(), "expected a size");
  dim = Dim::symbol(name);
  return success();
}

static ParseResult parseSum(AsmParser &parser, Dim &dim, int depth) {
  dim = 0;
  bool negative = succeeded(parser.parseOptionalMinus());
  do {
    Dim product = negative ? -1 : 1;
    do {
      Dim factor;
      if (parseFactor(parser, factor, depth))
        return failure();
      product = product * factor;
    } while (succeeded(parser.parseOptionalStar()));
    dim = dim + product;
    negative = succeeded(parser.parseOptionalMinus());
  } while (negative || succeeded(parser.parseOptionalPlus()));
  return success();
}

const Dim &DimAttr::getValue() const { return getImpl()->value; }

Attribute DimAttr::parse(AsmParser &parser, Type) {
  Dim dim;
  if (parser.parseLess() || parseSum(parser, dim, 0) || parser.parseGreater())
    return {};
  return get(parser.getContext(), dim);
}

void DimAttr::print(AsmPrinter &printer) const {
  printer << '<' << getValue().str() << '>';
}

DimsAttr DimsAttr::get(MLIRContext *context, ArrayRef<Dim> values) {
  return get(context, llvm::map_to_vector(values, [&](const Dim &dim) {
               return DimAttr::get(context, dim);
             }));
}

Shape DimsAttr::getValues() const {
  return llvm::map_to_vector<4>(getDims(),
                                [](DimAttr dim) { return dim.getValue(); });
}

Attribute DimsAttr::parse(AsmParser &parser, Type) {
  Shape dims;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseSum(parser, dims.emplace_back(), 0);
      }))
    return {};
  return get(parser.getContext(), dims);
}

void DimsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getDims(), printer,
                        [&](DimAttr dim) { printer << dim.getValue().str(); });
  printer << '>';
}

LogicalResult
DimsAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                         function_ref<InFlightDiagnostic()> emitError) const {
  if (getDims().size() != shape.size())
    return emitError() << "#pd.dims has " << getDims().size()
                       << " sizes, but the tensor has rank " << shape.size();
  bool symbolic = false;
  for (auto [index, attr, size] : llvm::enumerate(getDims(), shape)) {
    const Dim &dim = attr.getValue();
    if (dim.getConstant().value_or(ShapedType::kDynamic) != size)
      return emitError() << "dimension " << index << " is " << dim.str()
                         << " in #pd.dims, but "
                         << (ShapedType::isDynamic(size) ? "?"
                                                         : std::to_string(size))
                         << " in the tensor type";
    symbolic |= !dim.getConstant() && !dim.isUnknown();
  }
  // Otherwise one type would have two spellings.
  if (!symbolic)
    return emitError() << "#pd.dims names no symbol; leave it out";
  return success();
}
