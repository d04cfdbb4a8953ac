//===- Einsum.cpp - Einsum as transposes and matrix products --------------===//
//
// Dimensions are merged only where a product needs it, so rules see the same
// ops as in a model that was written with MatMul.
//
//===----------------------------------------------------------------------===//

#include "Einsum.h"

#include "Sizes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// A character for each dimension. Those of an ellipsis are numbered from its
/// end, with values below any letter's.
using Labels = std::string;
static constexpr size_t maxEllipsisRank = 32;

namespace {
struct Term {
  Value value;
  Labels labels;

  bool has(char label) const { return llvm::is_contained(labels, label); }
  Dim getSize(char label) const {
    return has(label) ? getShape(value)[labels.find(label)] : Dim(1);
  }
  Shape getSizes(const Labels &some) const {
    return llvm::map_to_vector<4>(some, [&](char c) { return getSize(c); });
  }
};

struct Equation {
  SmallVector<Term, 2> terms;
  Labels result;
};
} // namespace

static Labels select(const Labels &labels, function_ref<bool(char)> keeps) {
  Labels kept;
  llvm::copy_if(labels, std::back_inserter(kept), keeps);
  return kept;
}

static std::optional<Labels> parseLabels(StringRef text, size_t ellipsisRank) {
  auto [head, tail] = text.split("...");
  if (!llvm::all_of(head, llvm::isAlpha) ||
      !llvm::all_of(tail, llvm::isAlpha) || ellipsisRank > maxEllipsisRank)
    return std::nullopt;
  Labels labels = head.str();
  for (size_t i = text.contains("...") ? ellipsisRank : 0; i > 0; --i)
    labels += static_cast<char>(i);
  return labels + tail.str();
}

/// Transposes into `order`, which may also hold labels that the term lacks.
static Value arrange(GraphBuilder &b, const Term &term, const Labels &order) {
  SmallVector<int64_t> perm;
  for (char label : order)
    if (term.has(label))
      perm.push_back(term.labels.find(label));
  return b.transpose(term.value, perm);
}

/// Leaves one dimension for each label.
static void takeDiagonals(GraphBuilder &b, Term &term) {
  for (int64_t i = 0; i < std::ssize(term.labels) && !b.getError();) {
    int64_t first = term.labels.find(term.labels[i]);
    if (first == i) {
      ++i;
      continue;
    }
    Shape shape = getShape(term.value);
    const Dim &size = shape[i];
    b.requireEqual(shape[first], size);
    auto perm = llvm::to_vector(llvm::seq(std::ssize(shape)));
    std::rotate(perm.begin() + first + 1, perm.begin() + i,
                perm.begin() + i + 1);
    Value square =
        b.regroup(b.transpose(term.value, perm), first, 2, size * size);
    Value steps = b.infer<MultiplyOp>(b.positions(size), b.index(size + 1));
    term.value = b.infer<GatherOp>(square, steps, first);
    term.labels.erase(i, 1);
  }
}

static void sumAllBut(GraphBuilder &b, Term &term, const Labels &needed) {
  SmallVector<int64_t> axes;
  for (auto [axis, label] : llvm::enumerate(term.labels))
    if (!llvm::is_contained(needed, label))
      axes.push_back(axis);
  if (axes.empty())
    return;
  term.value = b.infer<SumOp>(term.value, axes, false);
  term.labels = select(term.labels,
                       [&](char c) { return llvm::is_contained(needed, c); });
}

/// Multiplies two terms, and sums over the labels that `needed` lacks.
static Term contract(GraphBuilder &b, Term x, Term y, const Labels &needed) {
  sumAllBut(b, x, needed + y.labels);
  sumAllBut(b, y, needed + x.labels);
  if (b.getError())
    return {};
  // A weight goes on the right, where kernels pack it.
  if (x.value.getDefiningOp<ParameterOp>() &&
      !y.value.getDefiningOp<ParameterOp>())
    std::swap(x, y);
  Labels kept; // In the order of `needed`, to save a transpose of the result.
  for (char label : needed)
    if (!llvm::is_contained(kept, label))
      kept += label;
  Labels batch = select(kept, [&](char c) { return x.has(c) && y.has(c); });
  Labels rows = select(kept, [&](char c) { return x.has(c) && !y.has(c); });
  Labels columns = select(kept, [&](char c) { return !x.has(c) && y.has(c); });
  Labels depth =
      select(x.labels, [&](char c) { return !llvm::is_contained(kept, c); });
  auto spread = [&](const Term &term, const Labels &order) {
    return b.reshape(arrange(b, term, order), term.getSizes(order));
  };

  auto broadcasts = [&](char c) {
    return (x.getSize(c) == 1) != (y.getSize(c) == 1);
  };
  if (depth.empty() || llvm::any_of(depth, broadcasts)) {
    Labels all = select(kept, [&](char c) { return x.has(c) || y.has(c); });
    all += depth;
    Value lhs = spread(x, all);
    Term product = {b.broadcasting<MultiplyOp>(lhs, spread(y, all)), all};
    sumAllBut(b, product, needed);
    return product;
  }
  for (char label : depth)
    b.requireEqual(x.getSize(label), y.getSize(label));
  Dim inner = getNumElements(x.getSizes(depth));

  // All rows but the last broadcast as batch dimensions, as grouped heads do.
  Labels leading = select(kept, [&](char c) {
    return x.has(c) && (rows.empty() || c != rows.back());
  });
  Labels row = rows.empty() ? "" : rows.substr(rows.size() - 1);
  Shape left = x.getSizes(leading), right;
  left.append({getNumElements(x.getSizes(row)), inner});
  if (!batch.empty())
    right = y.getSizes(leading);
  right.append({inner, getNumElements(y.getSizes(columns))});
  Value lhs = b.reshape(arrange(b, x, leading + row + depth), left);
  Value rhs = b.reshape(arrange(b, y, leading + depth + columns), right);
  Shape sizes = x.getSizes(row);
  sizes.append(y.getSizes(columns));
  return {b.regroup(b.matmul(lhs, rhs), leading.size(), 2, sizes),
          leading + row + columns};
}

/// The ellipsis, then the letters that occur once, in alphabetical order.
static std::string getImplicitOutput(StringRef inputs) {
  Labels letters = select(inputs.str(), [&](char c) {
    return llvm::isAlpha(c) && inputs.count(c) == 1;
  });
  llvm::sort(letters);
  return "..." + letters;
}

static std::optional<Equation> parse(GraphBuilder &b, std::string equation,
                                     ArrayRef<Value> operands) {
  llvm::erase(equation, ' ');
  auto refuse = [&] {
    b.fail("equation '" + equation + "' does not fit the inputs");
    return std::nullopt;
  };
  auto [inputs, output] = StringRef(equation).split("->");
  SmallVector<StringRef> texts;
  inputs.split(texts, ',');
  if (texts.size() != operands.size())
    return refuse();

  SmallVector<Term, 2> terms;
  size_t ellipsisRank = 0;
  Labels all;
  for (auto [text, value] : llvm::zip(texts, operands)) {
    size_t spare = getRank(value) - llvm::count_if(text, llvm::isAlpha);
    std::optional<Labels> labels = parseLabels(text, spare);
    if (!labels || std::ssize(*labels) != getRank(value))
      return refuse();
    ellipsisRank = std::max(ellipsisRank, spare);
    all += *labels;
    terms.push_back({value, *labels});
  }
  std::optional<Labels> result =
      parseLabels(inputs.size() < equation.size() ? output.str()
                                                  : getImplicitOutput(inputs),
                  ellipsisRank);
  if (!result || !llvm::all_of(*result, [&](char c) {
        return llvm::count(*result, c) == 1 && llvm::is_contained(all, c);
      }))
    return refuse();
  return Equation{terms, *result};
}

static Value evaluate(GraphBuilder &b, Equation equation) {
  auto &[terms, result] = equation;
  for (Term &term : terms)
    takeDiagonals(b, term);
  Term product = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = result;
    for (const Term &later : llvm::drop_begin(terms, next + 1))
      needed += later.labels;
    product = contract(b, product, terms[next], needed);
  }
  sumAllBut(b, product, result);
  return arrange(b, product, result);
}

Value fuse::buildEinsum(GraphBuilder &b, StringRef text,
                        ArrayRef<Value> operands) {
  std::optional<Equation> equation = parse(b, text.str(), operands);
  return equation ? evaluate(b, *equation) : Value();
}

Value fuse::buildEinsumGrad(GraphBuilder &b, StringRef text,
                            ArrayRef<Value> operands, size_t index,
                            Value outGrad) {
  std::optional<Equation> equation = parse(b, text.str(), operands);
  if (!equation)
    return {};
  auto &[terms, result] = *equation;
  Labels own = terms[index].labels;
  if (llvm::any_of(own, [&](char c) { return llvm::count(own, c) > 1; }))
    return b.fail("the gradient of a diagonal is not supported");
  if (std::ssize(result) != getRank(outGrad))
    return b.fail("the gradient does not fit equation '" + text + "'");

  // The operand and the result change places. Along a label that no other term
  // has, the gradient is the same everywhere.
  terms[index] = {outGrad, result};
  result = select(own, [&](char c) {
    return llvm::any_of(equation->terms,
                        [&](const Term &term) { return term.has(c); });
  });
  Term gradient = {evaluate(b, *equation), result};
  if (b.getError())
    return {};
  Shape sizes = gradient.getSizes(own), shape = getShape(operands[index]);
  Value spread = b.reshape(gradient.value, sizes);
  return sumTo(b, b.expand(spread, broadcast(sizes, shape).value_or(shape)),
               shape);
}
