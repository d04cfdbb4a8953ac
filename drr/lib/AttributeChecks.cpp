// Checks that literals suit the attributes that they are meant for, and turns
// the names of enum cases into what the op stores.

#include "AttributeChecks.h"

#include "Enums.h"
#include "Forms.h"
#include "Print.h"
#include "Spelling.h"
#include "StandIn.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

static StringRef describeKind(const Datum &datum) {
  if (datum.as<double>())
    return "a number";
  if (datum.getIf<bool>())
    return "a boolean";
  if (datum.getIf<StringRef>())
    return "a string";
  return datum.getIf<Datum::List>() ? "a list" : "a type";
}

static bool isString(const Expr &expr) { return expr.kind == Kind::String; }

namespace {

class AttributeChecker {
public:
  AttributeChecker(const OpInfo &info, const AttrInfo &attr, bool isRead,
                   ErrorReporter &errors)
      : info(info), attr(attr), isRead(isRead), errors(errors),
        context(errors.getContext()) {}

  void check(Expr &value) {
    if (value.kind == Kind::Conditional || value.kind == Kind::Coalesce) {
      for (Expr &branch : MutableArrayRef(value.operands).take_back(2))
        check(branch);
      return;
    }
    Datum datum = getExample(value);
    // A constant's value is converted to the constant's type.
    if (!datum.isValid() || (info.isConstant && !isString(value)) ||
        accepts(datum))
      return;
    if (isString(value))
      return resolveName(value, /*isItem=*/false);
    if (value.kind == Kind::List && llvm::any_of(value.operands, isString)) {
      for (Expr &item : llvm::make_filter_range(value.operands, isString))
        resolveName(item, /*isItem=*/true);
      return;
    }
    checkRefused(value, datum);
  }

private:
  /// The literal, or a list like it. Invalid if the value is computed.
  Datum getExample(const Expr &value) {
    switch (value.kind) {
    case Kind::String:
      return Datum::of(StringRef(value.text));
    case Kind::Literal:
      return value.isNone() || value.literal.as<Type>() == Type()
                 ? Datum()
                 : value.literal;
    case Kind::Attribute:
      return value.literal;
    case Kind::Negate:
      if (std::optional<double> number =
              getExample(value.operands.front()).as<double>())
        return Datum::of(-*number);
      return {};
    case Kind::List: {
      MutableArrayRef<Datum> items = arena.allocate(value.operands.size());
      for (auto [item, expr] : llvm::zip_equal(items, value.operands))
        if (item = getExample(expr); !item.isValid())
          item = Datum::of<int64_t>(1);
      return Datum::of<Datum::List>(items);
    }
    default:
      return {};
    }
  }

  bool accepts(const Datum &datum) {
    if (!blank)
      blank = info.create(UnknownLoc::get(context), {}, {});
    DiagnosticCapture silence(context);
    return info.setAttribute(*blank, attr, datum);
  }

  InFlightDiagnostic fail(const Expr &value) {
    return errors.error(value.loc)
           << "'" << attr.name.getValue() << "' of '" << info.name << "' ";
  }

  /// The kinds of literal that the op is seen to take.
  SmallVector<StringRef> getKinds() {
    SmallVector<StringRef> kinds;
    for (const Datum &sample : getSampleData(context))
      if (accepts(sample) && !llvm::is_contained(kinds, describeKind(sample)))
        kinds.push_back(describeKind(sample));
    return kinds;
  }

  static std::string describe(const Enum &cases) {
    return (cases.isList ? "a list of \"" : "one of \"") +
           llvm::join(cases.names, "\", \"") + '"';
  }

  /// A refusal may be for a bound or a length that the example happens to miss,
  /// so it takes more to prove the kind wrong.
  void checkRefused(const Expr &value, const Datum &datum) {
    if (const Enum &cases = getEnum(info, attr); !cases.names.empty()) {
      if (!cases.isList || value.kind != Kind::List)
        fail(value) << "is " << describe(cases) << ", not " << toString(value);
      return;
    }
    SmallVector<StringRef> kinds = getKinds();
    if (value.kind != Kind::Attribute && !kinds.empty() &&
        !llvm::is_contained(kinds, describeKind(datum)))
      fail(value) << "is " << llvm::join(kinds, " or ") << ", not "
                  << describeKind(datum);
  }

  /// Whether the adapter reads one of the cases as `name`.
  bool isAdapterName(const Enum &cases, StringRef name) {
    return llvm::any_of(cases.names, [&](StringRef each) {
      return arena.read(cases.find(each, context)).as<StringRef>() == name;
    });
  }

  void resolveName(Expr &name, bool isItem) {
    const Enum &cases = getEnum(info, attr);
    if (cases.names.empty())
      return checkString(name, isItem);
    if (isItem != cases.isList) {
      fail(name) << "is " << describe(cases) << ", not "
                 << (isItem ? "a list" : "a string");
      return;
    }
    if (Attribute value = cases.find(name.text, context))
      return setCase(name, value);
    if (isRead && isAdapterName(cases, name.text))
      return;
    StringRef wrong = name.text;
    for (StringRef flag : splitFlags(name.text))
      if (!llvm::is_contained(cases.names, flag))
        wrong = flag;
    std::string suggestion = suggest(
        wrong, SmallVector<StringRef>(cases.names.begin(), cases.names.end()));
    fail(name) << "has no case '" << wrong << "'"
               << (suggestion.empty() ? "; it is " + describe(cases)
                                      : suggestion);
  }

  /// Messages and drawings go on showing the name.
  static void setCase(Expr &name, Attribute value) {
    auto number = dyn_cast<IntegerAttr>(value);
    name.kind = number ? Kind::Literal : Kind::Attribute;
    name.literal =
        number ? Datum::of(number.getInt()) : Datum::of(value, value);
    name.text = '"' + name.text + '"';
  }

  /// For a string that the op refuses, and that names no known enum's case.
  void checkString(const Expr &text, bool isItem) {
    SmallVector<StringRef> kinds = getKinds();
    if (!isItem && llvm::is_contained(kinds, "a string"))
      return;
    if (isItem && accepts(Datum::of<Datum::List>(Datum::of<StringRef>(""))))
      return;
    // Only a match shows what an adapter calls its own attributes.
    if (isRead && info.adapter && kinds.empty())
      return;
    InFlightDiagnostic error = fail(text);
    if (isItem && llvm::is_contained(kinds, "a list"))
      error << "is a list, but not of strings";
    else if (!kinds.empty())
      error << "is " << llvm::join(kinds, " or ") << ", not "
            << (isItem ? "a list" : "a string");
    else
      error << "cannot be \"" << text.text
            << "\", as its dialect tells no names for it; write it as MLIR "
               "stores it, such as '#dialect.attr<...>'";
  }

  const OpInfo &info;
  const AttrInfo &attr;
  bool isRead;
  ErrorReporter &errors;
  MLIRContext *context;
  OwningOpRef<Operation *> blank;
  DatumArena arena;
};

} // namespace

void fuse::drr::resolveAttribute(Expr &value, const OpInfo &info,
                                 const AttrInfo &attr, bool isSource,
                                 ErrorReporter &errors) {
  if (info.name.isRegistered())
    AttributeChecker(info, attr, isSource, errors).check(value);
}

void fuse::drr::resolveComparisons(CompiledRule &rule, ErrorReporter &errors) {
  auto resolve = [&](const Expr &variable, Expr &other) {
    if (variable.kind != Kind::Variable || !isString(other))
      return;
    for (const SourceOp &op : rule.source)
      for (auto [attr, pattern] : op.attributes)
        if (pattern->kind == Kind::Variable && pattern->text == variable.text)
          return resolveAttribute(other, *op.info, attr, /*isSource=*/true,
                                  errors);
  };
  forEachExprOfRule(rule.form, [&](Expr &root) {
    walkExpr(root, [&](Expr &expr) {
      if (expr.kind != Kind::Equal && expr.kind != Kind::NotEqual)
        return;
      resolve(expr.operands[0], expr.operands[1]);
      resolve(expr.operands[1], expr.operands[0]);
    });
  });
}
