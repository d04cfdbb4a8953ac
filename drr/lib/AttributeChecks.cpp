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

static bool isSpread(const Expr &expr) { return expr.kind == Kind::Spread; }

namespace {

/// A term that an expression may pass on unchanged, inside `depth` lists. The
/// depth is negative if only an item of the term is passed on.
struct Leaf {
  Expr *expr;
  int depth;
};

/// The attribute of a source op that lies `depth` lists deep in some value.
struct Holder {
  const OpInfo *info;
  AttrInfo attr;
  int depth;
};

} // namespace

/// `indices` are yet to be applied, from the last. A computed one is empty.
static void collectLeaves(Expr &expr, SmallVectorImpl<Leaf> &leaves,
                          int depth = 0,
                          SmallVector<std::optional<int64_t>, 2> indices = {}) {
  if (expr.kind == Kind::Conditional || expr.kind == Kind::Coalesce) {
    for (Expr &branch : MutableArrayRef(expr.operands).take_back(2))
      collectLeaves(branch, leaves, depth, indices);
  } else if (expr.kind == Kind::Index) {
    indices.push_back(expr.operands[1].literal.as<int64_t>());
    collectLeaves(expr.operands[0], leaves, depth, indices);
  } else if (expr.kind == Kind::Call && expr.text == "slice" &&
             !expr.operands.empty()) {
    if (!indices.empty())
      indices.back().reset();
    collectLeaves(expr.operands[0], leaves, depth, indices);
  } else if (expr.kind == Kind::Spread) {
    indices.emplace_back();
    collectLeaves(expr.operands[0], leaves, depth, indices);
  } else if (expr.kind == Kind::List) {
    MutableArrayRef<Expr> items = expr.operands;
    if (indices.empty())
      ++depth;
    else if (std::optional<int64_t> index = indices.pop_back_val();
             index >= 0 && index < std::ssize(items) &&
             llvm::none_of(items, isSpread))
      items = items.slice(*index, 1);
    for (Expr &item : items)
      collectLeaves(item, leaves, depth, indices);
  } else {
    leaves.push_back({&expr, depth - static_cast<int>(indices.size())});
  }
}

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
    if (!isString(value))
      resolveInnerNames(value);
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

  /// Takes a string that stands for the attribute, or for an item of it.
  void checkName(Expr &name, bool isItem) {
    Datum text = getExample(name);
    if (!accepts(isItem ? Datum::of<Datum::List>(text) : text))
      resolveName(name, isItem);
  }

  /// Returns null unless this is an enum that does not read as its names.
  const Enum *getStoredEnum() {
    const Enum &cases = getEnum(info, attr);
    return cases.names.empty() ||
                   arena.read(cases.find(cases.names.front(), context))
                       .getIf<StringRef>()
               ? nullptr
               : &cases;
  }

private:
  /// For the strings that a computed value may pick.
  void resolveInnerNames(Expr &value) {
    SmallVector<Leaf> leaves;
    collectLeaves(value, leaves);
    for (auto [leaf, depth] : leaves) {
      bool isOwnItem =
          value.kind == Kind::List &&
          llvm::is_contained(llvm::make_pointer_range(value.operands), leaf);
      if (isString(*leaf) && !isOwnItem &&
          (depth == 0 || (depth == 1 && !getEnum(info, attr).names.empty())))
        checkName(*leaf, /*isItem=*/depth == 1);
    }
  }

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
               << (suggestion.empty()
                       ? "; it is " + describe(cases) + describeUnnamed(cases)
                       : suggestion);
  }

  /// A printer leaves out the default case, whose name thus stays unknown.
  std::string describeUnnamed(const Enum &cases) {
    auto number = dyn_cast_if_present<IntegerAttr>(attr.defaultValue);
    if (!number || llvm::is_contained(cases.numbers, number.getInt()))
      return "";
    return ", or " + std::to_string(number.getInt()) +
           " for the default, whose name its dialect does not tell";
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
    else if (!kinds.empty() && !takesOnlyFewNumbers())
      error << "is " << llvm::join(kinds, " or ") << ", not "
            << (isItem ? "a list" : "a string");
    else
      error << "cannot be \"" << text.text
            << "\", as its dialect tells no names for it; write it as MLIR "
               "stores it, such as "
            << (kinds.empty() ? "'#dialect.attr<...>'" : "a number");
  }

  /// The mark of an enum that is stored as an integer.
  bool takesOnlyFewNumbers() {
    return accepts(Datum::of<int64_t>(1)) &&
           !accepts(Datum::of<int64_t>(127)) &&
           !accepts(Datum::of<int64_t>(64));
  }

  const OpInfo &info;
  const AttrInfo &attr;
  bool isRead;
  ErrorReporter &errors;
  MLIRContext *context;
  OwningOpRef<Operation *> blank;
  DatumArena arena;
};

/// Resolves the strings that a comparison may hold against an attribute.
class ComparisonResolver {
public:
  ComparisonResolver(CompiledRule &rule, ErrorReporter &errors)
      : errors(errors) {
    for (const SourceOp &op : rule.source) {
      if (!op.info || !op.info->name.isRegistered())
        continue;
      for (auto [attr, pattern] : op.attributes)
        addHolders(*pattern, {&*op.info, attr, 0});
    }
  }

  void resolve(Expr &lhs, Expr &rhs) {
    auto isPlainList = [](const Expr &expr) {
      return expr.kind == Kind::List && llvm::none_of(expr.operands, isSpread);
    };
    if (isPlainList(lhs) && isPlainList(rhs) &&
        lhs.operands.size() == rhs.operands.size()) {
      for (auto [left, right] : llvm::zip_equal(lhs.operands, rhs.operands))
        resolve(left, right);
      return;
    }
    SmallVector<Leaf> leaves;
    collectLeaves(lhs, leaves);
    size_t numLeft = leaves.size();
    collectLeaves(rhs, leaves);
    if (llvm::none_of(leaves, [](Leaf leaf) { return isString(*leaf.expr); }))
      return;
    for (Leaf leaf : leaves) {
      if (const Enum *cases = getStoredEnum(leaf)) {
        if (checkUnmixed(leaves, leaf, *cases))
          checkNames(leaves, leaf);
        return;
      }
    }
    if (numLeft == 1)
      checkNames(leaves, leaves.front());
    if (leaves.size() - numLeft == 1)
      checkNames(leaves, leaves.back());
  }

private:
  void addHolders(const Expr &pattern, Holder holder) {
    if (pattern.kind == Kind::Variable)
      holders.try_emplace(pattern.text, holder);
    if (pattern.kind != Kind::List && !isSpread(pattern))
      return;
    holder.depth += isSpread(pattern) ? 1 : -1;
    for (const Expr &item : pattern.operands)
      addHolders(item, holder);
  }

  const Holder *findHolder(Leaf leaf) const {
    auto found = leaf.expr->kind == Kind::Variable
                     ? holders.find(leaf.expr->text)
                     : holders.end();
    return found == holders.end() ? nullptr : &found->second;
  }

  AttributeChecker makeChecker(const Holder &holder) {
    return {*holder.info, holder.attr, /*isRead=*/true, errors};
  }

  const Enum *getStoredEnum(Leaf leaf) {
    const Holder *holder = findHolder(leaf);
    return holder ? makeChecker(*holder).getStoredEnum() : nullptr;
  }

  /// A name becomes one value, so all that it may meet must be of one enum.
  bool checkUnmixed(ArrayRef<Leaf> leaves, Leaf variable, const Enum &cases) {
    for (Leaf leaf : leaves) {
      if (leaf.expr->kind != Kind::Variable && leaf.expr->kind != Kind::Call)
        continue;
      const Enum *other = getStoredEnum(leaf);
      if (other && other->names == cases.names &&
          other->numbers == cases.numbers && other->prefix == cases.prefix)
        continue;
      errors.error(leaf.expr->loc)
          << "a string here may be compared with the enum "
          << toString(*variable.expr) << " or with " << toString(*leaf.expr)
          << "; compare each on its own";
      return false;
    }
    return true;
  }

  void checkNames(ArrayRef<Leaf> leaves, Leaf variable) {
    const Holder *holder = findHolder(variable);
    if (!holder)
      return;
    AttributeChecker checker = makeChecker(*holder);
    for (auto [leaf, depth] : leaves)
      if (int inside = depth - variable.depth - holder->depth;
          isString(*leaf) && (inside == 0 || inside == 1))
        checker.checkName(*leaf, /*isItem=*/inside == 1);
  }

  ErrorReporter &errors;
  llvm::StringMap<Holder> holders;
};

} // namespace

void fuse::drr::resolveAttribute(Expr &value, const OpInfo &info,
                                 const AttrInfo &attr, bool isSource,
                                 ErrorReporter &errors) {
  if (info.name.isRegistered())
    AttributeChecker(info, attr, isSource, errors).check(value);
}

void fuse::drr::resolveComparisons(CompiledRule &rule, ErrorReporter &errors) {
  ComparisonResolver resolver(rule, errors);
  forEachExprOfRule(rule.form, [&](Expr &root) {
    walkExpr(root, [&](Expr &expr) {
      if (expr.kind == Kind::Equal || expr.kind == Kind::NotEqual)
        resolver.resolve(expr.operands[0], expr.operands[1]);
    });
  });
}
