//===- AttentionFixture.cpp - Attention, op by op -------------------------===//

#include "AttentionFixture.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace fuse::test {

/// Heads inside or outside the sequence, with or without gaps.
static Tensor makeHeads(FuseElementType type, const Index &sizes) {
  Layout layout{std::vector<int>(sizes.size()),
                randomInt(0, 1) * randomInt(1, 8)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (randomInt(0, 1))
    std::swap(layout.order.end()[-3], layout.order.end()[-2]);
  return {type, sizes, layout};
}

static FuseView getView(const std::optional<Tensor> &tensor) {
  return tensor ? tensor->view : FuseView{};
}

Index Shape::afterBatch(Index sizes) const {
  sizes.insert(sizes.begin(), batch);
  if (outer)
    sizes.insert(sizes.begin(), outer);
  return sizes;
}

Step &Step::inBand(int64_t first, int64_t last) {
  options.banded = true;
  options.first = first;
  options.last = last;
  return *this;
}

float Step::apply(float score, const Index &index) const {
  int64_t distance = index.back() - index.end()[-2];
  if ((options.banded &&
       (distance < options.first || distance > options.last)) ||
      (condition && (condition->at(index) != 0) == (options.negated != 0)))
    return score;
  float x = options.constant;
  if (value) {
    x = value->at(index);
    if (addend)
      x += static_cast<float>(addend->at(index));
    x = roundTo(options.roundTo, x);
  }
  if (options.op <= FUSE_MASK_SUBTRACT && x == 0)
    return score;
  bool hasNan = std::isnan(score) || std::isnan(x);
  float results[] = {score + x,
                     score - x,
                     score * x,
                     score / x,
                     hasNan ? NAN : std::max(score, x),
                     hasNan ? NAN : std::min(score, x),
                     x,
                     std::tanh(score),
                     score};
  return roundTo(options.roundTo, results[options.op]);
}

Problem::Problem(FuseElementType type, Shape s)
    : shape(s),
      q(makeHeads(type, s.afterBatch({s.queries, s.heads, s.headSize}))),
      k(makeHeads(type, s.afterBatch({s.keys, s.groups, s.headSize}))),
      v(makeHeads(type, s.afterBatch({s.keys, s.groups, s.valueSize}))),
      scale(2 / std::sqrt(s.headSize + 1.0)) {
  for (Tensor *tensor : {&q, &k, &v})
    tensor->fillRandom();
}

Tensor Problem::makeScores(FuseElementType type, const Layout &layout) const {
  return {type, shape.afterBatch({shape.heads, shape.queries, shape.keys}),
          layout};
}

Tensor Problem::makeOutput() const {
  return makeHeads(q.view.type, shape.afterBatch({shape.queries, shape.heads,
                                                  shape.valueSize}));
}

Tensor &Problem::addBias(const Layout &layout) {
  return bias.emplace(makeScores(q.view.type, layout));
}

Step &Problem::addStep(FuseMaskOp op, float constant, FuseElementType roundTo) {
  return steps.emplace_back(
      Step{{.op = op, .constant = constant, .roundTo = roundTo}});
}

void Problem::makeProductsExact() {
  for (Tensor *tensor : {&q, &k})
    tensor->fill([](const Index &) { return randomInt(-16, 16) / 16.0; });
}

FuseAttentionArgs Problem::getArgs(const Tensor &out,
                                   std::vector<FuseMaskStep> &storage) const {
  for (const Step &step : steps) {
    FuseMaskStep &added = storage.emplace_back(step.options);
    added.value = getView(step.value);
    added.addend = getView(step.addend);
    added.condition = getView(step.condition);
  }
  return {q.view,        k.view,         v.view,
          getView(bias), out.view,       scale,
          nanGuard,      storage.data(), static_cast<int32_t>(storage.size())};
}

std::vector<double> Problem::getWeights(Index row) const {
  Index key = row, position = row;
  key.end()[-2] /= shape.heads / shape.groups;
  std::swap(position.end()[-3], position.end()[-2]);

  std::vector<double> weights;
  double maximum = -INFINITY, sum = 0;
  for (int64_t j = 0; j < shape.keys; ++j) {
    double product = 0;
    position.back() = key.end()[-3] = j;
    for (int64_t i = 0; i < shape.headSize; ++i) {
      row.back() = key.back() = i;
      product += q.at(row) * k.at(key);
    }
    float score = product * scale;
    if (bias)
      score += static_cast<float>(bias->at(position));
    for (const Step &step : steps)
      score = step.apply(score, position);
    weights.push_back(score);
    maximum = std::max<double>(maximum, score);
  }
  if (nanGuard &&
      std::count(weights.begin(), weights.end(), -INFINITY) == shape.keys)
    return std::vector<double>(shape.keys, 0);
  for (double &weight : weights)
    sum += weight = std::exp(weight - maximum);
  if (nanGuard && std::isnan(sum))
    return {};
  for (double &weight : weights)
    weight /= sum;
  return weights;
}

double AttentionFixture::getLowest() const {
  return type == FUSE_F16 ? -65504 : type == FUSE_BF16 ? -0x1.fep127 : -FLT_MAX;
}

void AttentionFixture::check(const Problem &problem) {
  const Shape &shape = problem.shape;
  Tensor out = problem.makeOutput();
  std::vector<FuseMaskStep> steps;
  FuseAttentionArgs args = problem.getArgs(out, steps);
  ASSERT_OK(fuseAttention(getContext(), &args));

  std::vector<double> weights;
  ASSERT_TRUE(out.matches([&](Index index) {
    if (index.back() == 0)
      weights = problem.getWeights(index);
    index.end()[-2] /= shape.heads / shape.groups;
    double sum = 0, magnitude = 0;
    for (size_t key = 0; key < weights.size(); ++key) {
      index.end()[-3] = key;
      double term = weights[key] * problem.v.at(index);
      sum += term;
      magnitude += std::abs(term);
    }
    // The weights may be rounded to the type, and the result is.
    return Expected{sum, (4e-6 + 2 * getRoundoff()) * magnitude};
  })) << shape.keys
      << " keys of size " << shape.headSize << ", guard " << problem.nanGuard;
}

void AttentionFixture::checkWithAndWithoutGuard(Problem &problem) {
  for (bool nanGuard : {false, true}) {
    problem.nanGuard = nanGuard;
    check(problem);
  }
}

} // namespace fuse::test
