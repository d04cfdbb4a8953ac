// Learns the cases of an enum. One that is stored as an integer shows its names
// when the op is printed; one that is a dialect's attribute lists them when its
// parser meets a wrong name.

#include "Enums.h"

#include "Diagnostics.h"
#include "OpSignature.h"
#include "StandIn.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/CodeComplete.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <map>
#include <mutex>

using namespace mlir;
using namespace fuse::drr;

/// Cases from this number on are not looked for.
constexpr int64_t numberLimit = 256;
/// How many ways to type a stand-in are tried.
constexpr size_t maxTypings = 4096;

SmallVector<StringRef> fuse::drr::splitFlags(StringRef name) {
  SmallVector<StringRef> flags;
  llvm::SplitString(name, flags, ",| ");
  return flags;
}

Attribute Enum::find(StringRef name, MLIRContext *context) const {
  if (!numbers.empty()) {
    auto found = llvm::find(names, name);
    return found == names.end() ? Attribute()
                                : Builder(context).getI64IntegerAttr(
                                      numbers[found - names.begin()]);
  }
  if (names.empty() || !llvm::all_of(splitFlags(name), [&](StringRef flag) {
        return llvm::is_contained(names, flag);
      }))
    return {};
  DiagnosticCapture silence(context);
  return parseAttribute(prefix + name.str() + suffix, context);
}

Datum Enum::spell(const Datum &stored) const {
  auto found = llvm::find(numbers, stored.as<int64_t>());
  return found == numbers.end()
             ? stored
             : Datum::of<StringRef>(names[found - numbers.begin()]);
}

/// Looks for types that make the op valid, since a printer may rely on that.
/// Every operand alike comes first, which is the common case.
static bool makeValid(Operation *op) {
  SmallVector<Type> types = getSampleTypes(op->getContext());
  types.push_back(MemRefType::get({}, IntegerType::get(op->getContext(), 32)));
  // Casts need a second width.
  types.append({Float16Type::get(op->getContext()),
                IntegerType::get(op->getContext(), 64)});
  DiagnosticCapture silence(op->getContext());
  for (bool areAlike : {true, false}) {
    for (size_t typing : llvm::seq(maxTypings)) {
      auto takeType = [&] {
        return types[std::exchange(typing, typing / types.size()) %
                     types.size()];
      };
      for (Value operand : op->getOperands())
        operand.setType(areAlike && operand != op->getOperand(0)
                            ? op->getOperand(0).getType()
                            : takeType());
      for (Value result : op->getResults())
        result.setType(takeType());
      if (typing != 0)
        break;
      if (succeeded(op->getName().verifyInvariants(op)))
        return true;
    }
  }
  return false;
}

/// The words in the op's own syntax, without the names of values.
static llvm::StringSet<> printWords(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
  SmallVector<StringRef> tokens;
  llvm::SplitString(text, tokens, " ,:=\"<>()[]{}|");
  llvm::StringSet<> words;
  for (StringRef token : tokens)
    if (llvm::isAlpha(token.front()) || token.front() == '_')
      words.insert(token);
  return words;
}

/// A case's name is the one word that no other case prints.
static Enum learnFromPrinter(const OpInfo &info, const AttrInfo &attr) {
  if (!info.name.hasTrait<OpTrait::ZeroRegions>() ||
      !info.name.hasTrait<OpTrait::ZeroSuccessors>() ||
      info.results.numSegments)
    return {};
  Builder builder(attr.name.getContext());
  unsigned numSegments = info.operands.numSegments;
  StandIn standIn(info, builder.getF32Type(),
                  numSegments ? numSegments : countOperands(info).least,
                  countResults(info).least);
  if (numSegments)
    standIn.op->setAttr(info.operands.segmentsName,
                        builder.getDenseI32ArrayAttr(Segments(numSegments, 1)));
  auto set = [&](int64_t number) {
    return info.setAttribute(standIn.op, attr, Datum::of(number));
  };
  // An attribute that takes a number this large is a quantity.
  if (set(numberLimit - 1))
    return {};
  auto numbers = llvm::filter_to_vector(llvm::seq(numberLimit), set);
  if (numbers.size() < 2 || !set(numbers[1]) ||
      !standIn.setRequiredAttributes() || !makeValid(standIn.op))
    return {};

  SmallVector<llvm::StringSet<>, 0> prints;
  llvm::StringMap<unsigned> counts;
  for (int64_t number : numbers) {
    set(number);
    for (StringRef word : prints.emplace_back(printWords(standIn.op)).keys())
      ++counts[word];
  }
  Enum learnt;
  for (auto [number, words] : llvm::zip_equal(numbers, prints)) {
    SmallVector<StringRef> own;
    llvm::copy_if(words.keys(), std::back_inserter(own),
                  [&](StringRef word) { return counts[word] == 1; });
    if (own.size() != 1)
      continue;
    learnt.names.push_back(own.front().str());
    learnt.numbers.push_back(number);
  }
  return learnt;
}

namespace {

/// Takes what the parser would offer an editor at one place.
struct KeywordCollector final : AsmParserCodeCompleteContext {
  explicit KeywordCollector(SMLoc loc) : AsmParserCodeCompleteContext(loc) {}

  void completeExpectedTokens(ArrayRef<StringRef> tokens, bool) override {
    for (StringRef token : tokens)
      keywords.push_back(token.str());
  }
  void completeDialectName(StringRef) override {}
  void completeOperationName(StringRef) override {}
  void appendSSAValueCompletion(StringRef, std::string) override {}
  void appendBlockCompletion(StringRef) override {}
  void completeAttribute(const llvm::StringMap<Attribute> &) override {}
  void
  completeDialectAttributeOrAlias(const llvm::StringMap<Attribute> &) override {
  }
  void completeType(const llvm::StringMap<Type> &) override {}
  void completeDialectTypeOrAlias(const llvm::StringMap<Type> &) override {}

  std::vector<std::string> keywords;
};

} // namespace

/// `start` is such as "#arith<".
static std::vector<std::string> getMnemonics(StringRef start,
                                             MLIRContext *context) {
  std::string text = ("#alias = " + start).str();
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), SMLoc());
  KeywordCollector collector(SMLoc::getFromPointer(StringRef(text).end()));
  DiagnosticCapture silence(context);
  Block block;
  (void)parseAsmSourceFile(sources, &block, ParserConfig(context),
                           /*asmState=*/nullptr, &collector);
  return std::move(collector.keywords);
}

/// Reads "... to be one of: a, b" or "expected one of [a, b] for ...".
static std::vector<std::string> getExpectedNames(const Enum &syntax,
                                                 MLIRContext *context) {
  DiagnosticCapture capture(context);
  parseAttribute(syntax.prefix + "no_such_case" + syntax.suffix, context);
  StringRef list =
      capture.getMessage().split("one of").second.ltrim(": [").split(']').first;
  SmallVector<StringRef> names = splitFlags(list);
  return {names.begin(), names.end()};
}

/// Finds the dialect's enum that the op accepts.
static Enum learnFromParser(const OpInfo &info, const AttrInfo &attr,
                            StringRef dialect) {
  MLIRContext *context = attr.name.getContext();
  OwningOpRef<Operation *> blank =
      info.create(UnknownLoc::get(context), {}, {});
  auto accepts = [&](Attribute value) {
    return info.setAttribute(*blank, attr, Datum::of(value, value));
  };
  // Whatever takes an arbitrary attribute takes every enum.
  Attribute arbitrary = UnknownLoc::get(context);
  if (accepts(arbitrary) || accepts(ArrayAttr::get(context, arbitrary)))
    return {};
  std::string start = ("#" + dialect + "<").str();
  for (const std::string &mnemonic : getMnemonics(start, context)) {
    for (auto [open, close] : {std::pair("<", ">>"), std::pair(" ", ">")}) {
      Enum learnt{.prefix = start + mnemonic + open, .suffix = close};
      learnt.names = getExpectedNames(learnt, context);
      for (const std::string &name : learnt.names) {
        Attribute value = learnt.find(name, context);
        if (!value)
          continue;
        learnt.isList = accepts(ArrayAttr::get(context, value));
        if (learnt.isList || accepts(value))
          return learnt;
      }
    }
  }
  return {};
}

static Enum learn(const OpInfo &info, const AttrInfo &attr) {
  // Most attributes that rules compare with a string are strings.
  OwningOpRef<Operation *> blank =
      info.create(UnknownLoc::get(attr.name.getContext()), {}, {});
  if (info.setAttribute(*blank, attr, Datum::of<StringRef>("no such case")))
    return {};
  Enum learnt = learnFromPrinter(info, attr);
  // A default shows an enum that is borrowed from another dialect.
  if (learnt.names.empty() && attr.defaultValue)
    learnt = learnFromParser(info, attr,
                             attr.defaultValue.getDialect().getNamespace());
  if (learnt.names.empty())
    learnt = learnFromParser(info, attr, info.name.getDialectNamespace());
  return learnt;
}

const Enum &fuse::drr::getEnum(const OpInfo &info, const AttrInfo &attr) {
  // The cases belong to the op's C++ class, and so hold in every context.
  static std::mutex mutex;
  static std::map<std::pair<const void *, std::string>, Enum> known;
  std::scoped_lock lock(mutex);
  auto [entry, isNew] = known.try_emplace(
      {info.name.getTypeID().getAsOpaquePointer(), attr.name.str()});
  if (isNew)
    entry->second = learn(info, attr);
  return entry->second;
}
