// Draws rules for Graphviz. Ops are boxes, and data flows down to the values
// that the rule replaces, which have one colour on both sides.

#include "Print.h"
#include "fuse/drr/Describe.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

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

  SideDrawing(const RuleSummary &summary, Side side, unsigned &numNodes,
              raw_ostream &stream)
      : summary(summary), side(side), numNodes(numNodes), stream(stream) {}

  void draw(StringRef title) {
    const Rule &rule = summary.getFullest();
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
    drawReplacedValues(rule);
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

  void drawReplacedValues(const Rule &rule) {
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
  Side side;
  unsigned &numNodes;
  raw_ostream &stream;
  llvm::StringMap<Origin> origins;
  llvm::StringMap<std::string> types;
};

} // namespace

static std::string getTitle(const RuleSummary &summary) {
  const Rule &rule = summary.getFullest();
  std::string title = rule.name;
  if (rule.errorBound)
    title += ", approximate " + toString(Datum::of(*rule.errorBound));
  if (summary.variants.size() > 1)
    title += "\nthe fullest of " + std::to_string(summary.variants.size()) +
             " variants; others lack the dashed ops";
  if (rule.rounds)
    title += "\nrepeats; drawn with the least number of rounds, " +
             std::to_string(rule.rounds->least);
  return title;
}

void fuse::drr::printGraph(ArrayRef<RuleSummary> rules, raw_ostream &stream) {
  stream << "digraph rules {\n"
            "  fontname=Helvetica; color=gray60; ranksep=0.3;\n"
            "  node [fontname=Helvetica, fontsize=11, height=0.3];\n"
            "  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n";
  unsigned numNodes = 0;
  for (const RuleSummary &summary : rules) {
    stream << "  subgraph cluster_" << numNodes++ << " {\n    "
           << makeLabel(getTitle(summary)) << ";\n";
    std::string title = "source";
    for (const Expr &constraint : summary.getFullest().constraints)
      title += "\nwhere " + toString(constraint);
    // Dot lays nested clusters out from right to left.
    SideDrawing(summary, &Rule::result, numNodes, stream).draw("result");
    SideDrawing(summary, &Rule::source, numNodes, stream).draw(title);
    stream << "  }\n";
  }
  stream << "}\n";
}
