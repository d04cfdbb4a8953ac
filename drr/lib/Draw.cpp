// Draws rules for Graphviz. Ops are boxes, and data flows down to the values
// that the rule replaces, which have one colour on both sides.

#include "Print.h"
#include "fuse/drr/Describe.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

#include <set>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

constexpr StringLiteral inputStyle = "shape=ellipse";
constexpr StringLiteral constantStyle = "shape=plaintext";
constexpr StringLiteral replacedStyle =
    "shape=ellipse, style=filled, fillcolor=\"#ffe9a8\"";

/// Gives `label="..."`. Graphviz reads both `\` escapes and `&` entities there.
static std::string makeLabel(StringRef text) {
  std::string label = "label=\"";
  for (char c :
       llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text)) {
    if (c == '"' || c == '\\')
      label += {'\\', c};
    else if (c == '&')
      label += "&amp;";
    else if (c == '\n')
      label += "\\n";
    else
      label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return label + '"';
}

static bool isNamed(const ValueRef &value) {
  return value.expr.kind == Kind::Name;
}

static llvm::StringSet<> getDefinedNames(ArrayRef<Statement> statements) {
  llvm::StringSet<> names;
  for (const Statement &statement : statements)
    for (const ValueRef &result : statement.results)
      if (isNamed(result))
        names.insert(result.expr.text);
  return names;
}

namespace {

class SideDrawing {
public:
  using Side = std::vector<Statement> Rule::*;

  SideDrawing(const RuleSummary &summary, const Rule &rule, Side side,
              unsigned &numNodes, raw_ostream &stream)
      : summary(summary), rule(rule), side(side), numNodes(numNodes),
        stream(stream) {}

  void draw(StringRef title) {
    stream << "    subgraph cluster_" << numNodes++ << " {\n      "
           << makeLabel(title) << "; fontsize=12; style=rounded;\n";

    for (const Statement &statement : rule.*side)
      for (const ValueRef &value :
           llvm::concat<const ValueRef>(statement.results, statement.operands))
        if (std::string type = toString(value.type);
            isNamed(value) && !type.empty())
          types.try_emplace(value.expr.text, type);

    SmallVector<unsigned> nodes;
    for (const Statement &statement : rule.*side)
      nodes.push_back(drawStatement(statement));
    for (auto [statement, node] : llvm::zip_equal(rule.*side, nodes))
      if (!statement.op.empty())
        for (auto [index, operand] : llvm::enumerate(statement.operands))
          drawRead(operand, node,
                   statement.operands.size() > 1 ? std::to_string(index + 1)
                                                 : "");
    drawReplacedValues();
    stream << "    }\n";
  }

private:
  unsigned addNode(StringRef label, const Twine &style) {
    stream << "      n" << numNodes << " [" << makeLabel(label) << ", " << style
           << "];\n";
    return numNodes++;
  }

  std::string describe(const ValueRef &value) const {
    std::string type =
        isNamed(value) ? types.lookup(value.expr.text) : toString(value.type);
    return toString(value.expr) + (type.empty() ? "" : ": " + type);
  }

  bool isInEveryVariant(const Statement &statement) const {
    return llvm::all_of(summary.variants, [&](const Rule *variant) {
      return llvm::any_of(variant->*side, [&](const Statement &other) {
        return other.op == statement.op &&
               other.loc.line == statement.loc.line &&
               other.loc.column == statement.loc.column;
      });
    });
  }

  /// A forward has no node of its own, and gives that of its operand.
  unsigned drawStatement(const Statement &statement) {
    unsigned node = 0;
    if (!statement.op.empty()) {
      std::string label = (statement.keep ? "keep " : "") + statement.op;
      for (const NamedExpr &attribute : statement.attributes)
        label += "\n" + attribute.name + " = " + toString(attribute.value);
      node =
          addNode(label, Twine("shape=box, style=\"filled") +
                             (isInEveryVariant(statement) ? "" : ",dashed") +
                             "\", fillcolor=\"" +
                             (statement.keep ? "#eeeeee" : "#d9e8fb") + "\"");
    } else {
      node = getOrigin(statement.operands.front()).node;
    }
    for (const ValueRef &result : statement.results)
      if (isNamed(result))
        origins[result.expr.text] = {node, /*showsName=*/false};
    return node;
  }

  struct Origin {
    unsigned node;
    bool showsName;
  };

  Origin getOrigin(const ValueRef &value) {
    if (!isNamed(value))
      return {addNode(describe(value), value.expr.kind == Kind::Wildcard
                                           ? inputStyle
                                           : constantStyle),
              true};
    auto [entry, isNew] = origins.try_emplace(value.expr.text);
    if (isNew)
      entry->second = {addNode(describe(value), inputStyle), true};
    return entry->second;
  }

  void drawRead(const ValueRef &operand, unsigned reader, StringRef position) {
    if (operand.expr.isNone())
      return;
    Origin origin = getOrigin(operand);
    SmallVector<std::string> parts;
    if (!position.empty())
      parts.push_back(("(" + position + ")").str());
    if (!origin.showsName)
      parts.push_back(describe(operand));
    stream << "      n" << origin.node << " -> n" << reader << " ["
           << makeLabel(" " + llvm::join(parts, " ") + "  ") << "];\n";
  }

  void drawReplacedValues() {
    llvm::StringSet<> source = getDefinedNames(rule.source),
                      result = getDefinedNames(rule.result);
    for (const Statement &statement : rule.*side) {
      for (const ValueRef &value : statement.results) {
        if (!source.contains(value.expr.text) ||
            !result.contains(value.expr.text))
          continue;
        unsigned node = addNode(describe(value), replacedStyle);
        stream << "      n" << getOrigin(value).node << " -> n" << node
               << ";\n";
      }
    }
  }

  const RuleSummary &summary;
  const Rule &rule;
  Side side;
  unsigned &numNodes;
  raw_ostream &stream;
  llvm::StringMap<Origin> origins;
  llvm::StringMap<std::string> types;
};

} // namespace

/// A statement or a constraint, by its place in the text and its op.
using Part = std::tuple<unsigned, unsigned, StringRef>;

static std::set<Part> getParts(const Rule &rule) {
  std::set<Part> parts;
  for (const Statement &statement :
       llvm::concat<const Statement>(rule.source, rule.result))
    parts.emplace(statement.loc.line, statement.loc.column, statement.op);
  for (const Expr &constraint : rule.constraints)
    parts.emplace(constraint.loc.line, constraint.loc.column, "");
  return parts;
}

/// The fullest variant, and then whichever shows the most that is still unseen.
static SmallVector<const Rule *> chooseVariants(const RuleSummary &summary) {
  SmallVector<const Rule *> chosen = {&summary.getFullest()};
  auto unseen = llvm::map_to_vector(
      summary.variants, [](const Rule *variant) { return getParts(*variant); });
  while (true) {
    for (const Part &part : getParts(*chosen.back()))
      for (std::set<Part> &parts : unseen)
        parts.erase(part);
    auto *best = std::ranges::max_element(unseen, {}, std::ranges::size);
    if (best->empty())
      return chosen;
    chosen.push_back(summary.variants[best - unseen.begin()]);
  }
}

static std::string getTitle(const RuleSummary &summary, const Rule &rule) {
  std::string title = rule.name;
  if (!rule.variant.empty())
    title += " (" + rule.variant + ")";
  if (rule.errorBound)
    title += ", approximate " + toString(Datum::of(*rule.errorBound));
  if (summary.variants.size() > 1)
    title += "\none of " + std::to_string(summary.variants.size()) +
             " variants; some lack the dashed ops";
  if (rule.rounds)
    title += "\nrepeats; drawn with the least number of rounds, " +
             std::to_string(rule.rounds->least);
  return title;
}

static void drawVariant(const RuleSummary &summary, const Rule &rule,
                        unsigned &numNodes, raw_ostream &stream) {
  stream << "  subgraph cluster_" << numNodes++ << " {\n    "
         << makeLabel(getTitle(summary, rule)) << ";\n";
  std::string title = "source";
  for (const Expr &constraint : rule.constraints)
    title += "\nwhere " + toString(constraint);
  // Dot lays nested clusters out from right to left.
  SideDrawing(summary, rule, &Rule::result, numNodes, stream).draw("result");
  SideDrawing(summary, rule, &Rule::source, numNodes, stream).draw(title);
  stream << "  }\n";
}

void fuse::drr::printGraph(ArrayRef<RuleSummary> rules, raw_ostream &stream) {
  stream << "digraph rules {\n"
            "  fontname=Helvetica; color=gray60; ranksep=0.3;\n"
            "  node [fontname=Helvetica, fontsize=11, height=0.3];\n"
            "  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n";
  unsigned numNodes = 0;
  for (const RuleSummary &summary : rules)
    for (const Rule *variant : chooseVariants(summary))
      drawVariant(summary, *variant, numNodes, stream);
  stream << "}\n";
}
