//===- DimTest.cpp - Symbolic sizes against plain integers ----------------===//

#include "fuse/Dialect/PdAttributes.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/MathExtras.h"

#include <gtest/gtest.h>

#include <random>

using namespace fuse::pd;

namespace fuse::pd {
static std::ostream &operator<<(std::ostream &stream, const Dim &dim) {
  return stream << dim.str();
}
} // namespace fuse::pd

namespace {

/// The last two print in quotes.
constexpr std::array<llvm::StringLiteral, 4> names = {"a", "b", "min",
                                                      "s0 // \"2\""};
constexpr int numTrials = 2000;
using Point = std::array<int64_t, names.size()>;

/// A Dim, and the same computation on integers.
struct Expression {
  Dim dim;
  std::function<int64_t(const Point &)> compute;
};

int64_t evaluate(const Dim &dim, const Point &point) {
  EXPECT_FALSE(dim.isUnknown());
  int64_t sum = 0;
  for (const Dim::Term &term : dim.getTerms()) {
    int64_t product = term.coefficient;
    for (const auto &atom : term.factors) {
      if (atom->kind == DimAtom::Kind::Symbol) {
        product *= point[llvm::find(names, atom->name) - names.begin()];
        continue;
      }
      int64_t lhs = evaluate(atom->lhs, point);
      int64_t rhs = evaluate(atom->rhs, point);
      product *= atom->kind == DimAtom::Kind::Min
                     ? std::min(lhs, rhs)
                     : llvm::divideFloorSigned(lhs, rhs);
    }
    sum += product;
  }
  return sum;
}

class DimTest : public testing::Test {
protected:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  /// Proofs are tightest where symbols are 1.
  Point pickPoint() {
    Point point;
    for (int64_t &value : point)
      value = pick(0, 1) ? pick(1, 2) : pick(1, 20);
    return point;
  }

  Expression pickLeaf() {
    if (pick(0, 2) == 0) {
      int64_t value = pick(-4, 6);
      return {value, [=](const Point &) { return value; }};
    }
    int64_t index = pick(0, names.size() - 1);
    return {Dim::symbol(names[index]),
            [=](const Point &point) { return point[index]; }};
  }

  Expression pickExpression(int64_t depth) {
    if (depth == 0)
      return pickLeaf();
    Expression lhs = pickExpression(depth - 1);
    Expression rhs = pickExpression(pick(0, depth - 1));
    auto join = [&](Dim dim, auto combine) -> Expression {
      return {std::move(dim), [=](const Point &point) {
                return combine(lhs.compute(point), rhs.compute(point));
              }};
    };
    switch (pick(0, 5)) {
    case 0:
      return join(lhs.dim + rhs.dim, std::plus());
    case 1:
      return join(lhs.dim - rhs.dim, std::minus());
    case 2:
      return join(lhs.dim * rhs.dim, std::multiplies());
    case 3:
      return join(Dim::min(lhs.dim, rhs.dim), std::ranges::min);
    case 4:
      return join(Dim::max(lhs.dim, rhs.dim), std::ranges::max);
    default:
      // An odd divisor is never zero, and may have either sign.
      return join(Dim::floorDiv(lhs.dim, 2 * rhs.dim + 1),
                  [](int64_t a, int64_t b) {
                    return llvm::divideFloorSigned(a, 2 * b + 1);
                  });
    }
  }

  Dim pickDim() { return pickExpression(pick(0, 2)).dim; }

  std::mt19937_64 random{1};
  const Dim a = Dim::symbol("a"), b = Dim::symbol("b");
};

TEST_F(DimTest, ArithmeticAgreesWithIntegers) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Expression expression = pickExpression(pick(1, 3));
    Point point = pickPoint();
    ASSERT_EQ(evaluate(expression.dim, point), expression.compute(point))
        << expression.dim;
  }
}

TEST_F(DimTest, EqualPolynomialsHaveOneForm) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Dim x = pickDim(), y = pickDim(), z = pickDim();
    ASSERT_EQ(x * (y + z), z * x + y * x);
    ASSERT_EQ(hash_value(x * (y + z)), hash_value(z * x + y * x));
    ASSERT_EQ(x + y - x, y);
    ASSERT_EQ(Dim::min(x, y), Dim::min(y, x));
  }
}

TEST_F(DimTest, WhatIsAtLeastProvesHolds) {
  int proved = 0;
  for (int trial = 0; trial < numTrials; ++trial) {
    Dim x = pickDim(), y = pickDim();
    if (!x.isAtLeast(y))
      continue;
    ++proved;
    for (int sample = 0; sample < 30; ++sample) {
      Point point = pickPoint();
      ASSERT_GE(evaluate(x, point), evaluate(y, point)) << x << " >= " << y;
    }
  }
  EXPECT_GT(proved, numTrials / 20);
  EXPECT_TRUE((a * b + 1).isAtLeast(a + b));
  EXPECT_TRUE(Dim::floorDiv(a + 1, 2).isAtLeast(1));
  EXPECT_FALSE(Dim::floorDiv(a, 2).isAtLeast(1));
}

TEST_F(DimTest, DivideExactlyUndoesMultiplication) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Dim x = pickDim(), y = pickDim();
    ASSERT_EQ((x * y).divideExactly(y),
              y == 0 ? std::nullopt : std::optional(x));
    if (std::optional<Dim> quotient = x.divideExactly(y)) {
      ASSERT_EQ(*quotient * y, x);
    }
  }
}

TEST_F(DimTest, SubstitutionAgreesWithEvaluation) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Expression outer = pickExpression(2), inner = pickExpression(1);
    int64_t index = pick(0, names.size() - 1);
    Point point = pickPoint(), moved = point;
    moved[index] = inner.compute(point);
    if (moved[index] < 1)
      continue;
    ASSERT_EQ(evaluate(outer.dim.substitute(names[index], inner.dim), point),
              outer.compute(moved))
        << outer.dim << " with " << inner.dim;
  }
}

TEST_F(DimTest, ParsesWhatItPrints) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<PdDialect>();
  std::vector<Dim> dims = {Dim::unknown(), INT64_MIN, INT64_MAX,
                           b + INT64_MIN * a};
  for (int trial = 0; trial < numTrials; ++trial)
    dims.push_back(pickExpression(pick(0, 3)).dim);
  for (const Dim &dim : dims)
    ASSERT_EQ(mlir::parseAttribute("#pd.dim<" + dim.str() + ">", &context),
              DimAttr::get(&context, dim))
        << dim;
}

TEST_F(DimTest, OverflowIsUnknownAndProvesNothing) {
  for (const Dim &dim : {Dim(INT64_MAX) + 1, a * INT64_MAX * 2,
                         Dim::floorDiv(INT64_MIN, -1), Dim::floorDiv(a, 0)}) {
    EXPECT_TRUE(dim.isUnknown()) << dim;
    EXPECT_FALSE(dim.isAtLeast(dim));
    EXPECT_FALSE(a.isAtLeast(dim));
    EXPECT_EQ(dim.divideExactly(1), std::nullopt);
  }
}

/// Neither loop would end if each level doubled the work or the text.
TEST_F(DimTest, DeepNestingStaysCheap) {
  Dim halved = a, largest = a;
  for (int level = 0; level < 60; ++level) {
    halved = Dim::floorDiv(halved + 1, 2);
    largest = Dim::max(largest, Dim::symbol("s" + std::to_string(level)));
  }
  EXPECT_TRUE(halved.isAtLeast(1));
  EXPECT_TRUE(largest.isUnknown());
}

} // namespace
