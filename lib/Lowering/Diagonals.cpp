//===- Diagonals.cpp - Sees triangles and bands in a mask -----------------===//

#include "Diagonals.h"

#include "fuse/Dialect/PdOps.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using Band = MaskExpr::Band;

/// A mask whose tree of ops is larger stays as it is.
constexpr int maxOps = 512;

static bool isView(Operation *op) {
  return isa_and_present<ReshapeOp, ExpandOp, SliceOp, TransposeOp>(op);
}

TypedAttr fuse::findSplat(Value value) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto full = value.getDefiningOp<FullOp>();
  return full ? full.getElement() : TypedAttr();
}

static std::optional<bool> findTruth(Value value) {
  auto element = dyn_cast_if_present<BoolAttr>(findSplat(value));
  return element ? std::optional(element.getValue()) : std::nullopt;
}

namespace {

/// Query or key `i` reads index `i + offset` of this axis of a value.
struct Track {
  std::optional<int64_t> axis;
  Dim offset;
};

/// A value, and how the scores read it.
struct Read {
  Value value;
  Track query, key;
};

/// perQuery * query + perKey * key + constant
struct Position {
  Position plus(const Position &other, const Dim &factor) const {
    return {perQuery + other.perQuery * factor, perKey + other.perKey * factor,
            constant + other.constant * factor};
  }
  bool isFixed() const { return perQuery == 0 && perKey == 0; }

  Dim perQuery, perKey, constant;
};

class Analysis {
public:
  explicit Analysis(ArrayRef<Dim> scores)
      : numQueries(scores.end()[-2]), numKeys(scores.back()) {}

  std::optional<MaskExpr> run(const Read &read);

private:
  std::optional<Position> findPosition(const Read &read);
  std::optional<Position> findOperandPosition(const Read &read, unsigned index);
  std::optional<Band> findBand(const Read &read);
  std::optional<Band> findWhereNotPositive(const Position &position) const;

  Dim numQueries, numKeys;
  int budget = maxOps;
};

} // namespace

static Track broadcastTrack(Track track, int64_t rank, ArrayRef<Dim> operand) {
  int64_t axis = track.axis.value_or(-1) - rank + std::ssize(operand);
  if (!track.axis || axis < 0 || operand[axis] == 1)
    return {};
  return {axis, track.offset};
}

/// Returns nothing if no one axis of the operand stands for the result's.
static std::optional<Track> follow(Track track, Operation *op, unsigned index) {
  if (!track.axis)
    return track;
  int64_t axis = *track.axis;
  Shape from = getShape(op->getOperand(index)), to = getShape(op->getResult(0));
  if (op->hasTrait<ElementwiseTrait>() || isa<ExpandOp>(op))
    return broadcastTrack(track, std::ssize(to), from);
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return Track{transpose.getPerm()[axis], track.offset};
  if (auto slice = dyn_cast<SliceOp>(op); slice && slice.getSteps()[axis] == 1)
    return Track{axis, track.offset + slice.getStarts().getValues()[axis]};
  if (auto concat = dyn_cast<ConcatOp>(op)) {
    if (normalizeAxis(concat.getAxis(), std::ssize(to)) == axis)
      for (Value earlier : concat.getInputs().take_front(index))
        track.offset = track.offset - getShape(earlier)[axis];
    return track;
  }
  if (isa<ReshapeOp>(op)) {
    Dim stride = getNumElements(ArrayRef(to).drop_front(axis + 1));
    for (int64_t source : llvm::seq(std::ssize(from)))
      if (from[source] == to[axis] &&
          getNumElements(ArrayRef(from).drop_front(source + 1)) == stride)
        return Track{source, track.offset};
  }
  return std::nullopt;
}

static std::optional<Read> follow(const Read &read, unsigned index) {
  Operation *op = read.value.getDefiningOp();
  std::optional<Track> query = follow(read.query, op, index);
  std::optional<Track> key = follow(read.key, op, index);
  if (!query || !key)
    return std::nullopt;
  return Read{op->getOperand(index), *query, *key};
}

/// For a list that counts along its one axis: `first + step * index`.
static std::optional<Position> count(const Read &read, const Dim &first,
                                     const Dim &step) {
  Shape shape = getShape(read.value);
  Dim size = getNumElements(shape);
  if (size == 1)
    return Position{0, 0, first};
  if (read.query.axis && shape[*read.query.axis] == size)
    return Position{step, 0, first + step * read.query.offset};
  if (read.key.axis && shape[*read.key.axis] == size)
    return Position{0, step, first + step * read.key.offset};
  return std::nullopt;
}

static std::optional<Position> countConstant(const Read &read, ConstantOp op) {
  Shape items;
  for (const APInt &item : op.getValue().getValues<APInt>())
    items.push_back(item.getSExtValue());
  for (auto [index, item] : llvm::enumerate(items))
    if (item != items.front() + static_cast<int64_t>(index))
      return std::nullopt;
  return items.empty() ? std::nullopt : count(read, items.front(), 1);
}

std::optional<Position> Analysis::findOperandPosition(const Read &read,
                                                      unsigned index) {
  std::optional<Read> operand = follow(read, index);
  return operand ? findPosition(*operand) : std::nullopt;
}

std::optional<Position> Analysis::findPosition(const Read &read) {
  Operation *op = read.value.getDefiningOp();
  // A narrower type could wrap, and a float could round.
  Type element = getElementType(read.value);
  if (!op || --budget < 0 ||
      !(element.isSignlessInteger(32) || element.isSignlessInteger(64)))
    return std::nullopt;
  if (auto full = dyn_cast<FullOp>(op)) {
    int64_t value = cast<IntegerAttr>(full.getElement()).getInt();
    return llvm::isInt<24>(value) ? std::optional(Position{0, 0, value})
                                  : std::nullopt;
  }
  if (auto sizes = dyn_cast<SizesOp>(op);
      sizes && sizes.getValues().getDims().size() == 1)
    return Position{0, 0, sizes.getValues().getValues().front()};
  if (isa<ArangeOp>(op))
    return count(read, 0, 1);
  if (auto constant = dyn_cast<ConstantOp>(op))
    return countConstant(read, constant);
  if (isView(op) || isa<CastOp>(op))
    return findOperandPosition(read, 0);
  if (!isa<AddOp, SubtractOp, MultiplyOp>(op))
    return std::nullopt;

  std::optional<Position> lhs = findOperandPosition(read, 0);
  std::optional<Position> rhs = findOperandPosition(read, 1);
  if (!lhs || !rhs)
    return std::nullopt;
  if (!isa<MultiplyOp>(op))
    return lhs->plus(*rhs, isa<AddOp>(op) ? 1 : -1);
  if (lhs->isFixed())
    std::swap(lhs, rhs);
  return rhs->isFixed() ? std::optional(Position().plus(*lhs, rhs->constant))
                        : std::nullopt;
}

std::optional<Band>
Analysis::findWhereNotPositive(const Position &position) const {
  if (position.constant.isUnknown())
    return std::nullopt;
  if (position.perKey == 1 && position.perQuery == -1)
    return Band{.last = 0 - position.constant};
  if (position.perKey == -1 && position.perQuery == 1)
    return Band{.after = position.constant - 1};

  // Exports also hold tests that all positions pass, such as query >= 0.
  auto holdsAtCorners = [&](function_ref<bool(const Dim &)> test) {
    for (const Dim &query : {Dim(0), numQueries - 1})
      for (const Dim &key : {Dim(0), numKeys - 1})
        if (!test(position.perQuery * query + position.perKey * key +
                  position.constant))
          return false;
    return true;
  };
  if (holdsAtCorners([](const Dim &x) { return Dim(0).isAtLeast(x); }))
    return Band{};
  if (holdsAtCorners([](const Dim &x) { return x.isAtLeast(1); }))
    return Band{.isInverted = true};
  return std::nullopt;
}

/// For bands that are open on opposite sides.
static std::optional<Band> intersect(std::optional<Band> lhs,
                                     std::optional<Band> rhs) {
  if (lhs && lhs->last)
    std::swap(lhs, rhs);
  if (!lhs || !rhs || !lhs->after || !rhs->last)
    return std::nullopt;
  return Band{lhs->after, rhs->last};
}

std::optional<Band> Analysis::findBand(const Read &read) {
  Operation *op = read.value.getDefiningOp();
  if (!isa<LessThanOp, LessEqualOp, EqualOp>(op))
    return std::nullopt;
  std::optional<Read> lhs = follow(read, 0), rhs = follow(read, 1);
  // `a < |b|` is the opposite of `|b| <= a`.
  bool isInverted = !isa<EqualOp>(op) && rhs->value.getDefiningOp<AbsOp>();
  if (isInverted)
    std::swap(lhs, rhs);
  bool isDistance = !isa<EqualOp>(op) && lhs->value.getDefiningOp<AbsOp>();
  std::optional<Position> low =
      isDistance ? findOperandPosition(*lhs, 0) : findPosition(*lhs);
  std::optional<Position> high = findPosition(*rhs);
  if (!low || !high)
    return std::nullopt;
  if (isa<LessThanOp>(op) != isInverted)
    high->constant = high->constant - 1;

  std::optional<Band> band = findWhereNotPositive(low->plus(*high, -1));
  if (isa<EqualOp>(op))
    return intersect(band, findWhereNotPositive(high->plus(*low, -1)));
  if (isDistance)
    band = intersect(
        band, findWhereNotPositive(Position().plus(low->plus(*high, 1), -1)));
  if (band)
    band->isInverted ^= isInverted;
  return band;
}

std::optional<MaskExpr> Analysis::run(const Read &read) {
  MaskExpr expr{read.value, read.query.axis};
  Operation *op = read.value.getDefiningOp();
  if (!expr.queryAxis || isa_and_present<FullOp>(op))
    return expr;
  if (!op || op->getNumOperands() == 0 || --budget < 0)
    return std::nullopt;
  expr.band = findBand(read);
  if (expr.band)
    return expr;
  if (auto concat = dyn_cast<ConcatOp>(op);
      concat &&
      normalizeAxis(concat.getAxis(), getRank(concat)) == expr.queryAxis)
    return std::nullopt;
  for (unsigned index : llvm::seq(op->getNumOperands())) {
    std::optional<Read> operand = follow(read, index);
    std::optional<MaskExpr> part = operand ? run(*operand) : std::nullopt;
    if (!part)
      return std::nullopt;
    expr.operands.push_back(std::move(*part));
  }
  return expr;
}

std::optional<MaskExpr> MaskExpr::analyze(Value mask, ArrayRef<Dim> scores) {
  int64_t rank = std::ssize(scores);
  Shape shape = getShape(mask);
  return Analysis(scores).run({mask, broadcastTrack({rank - 2}, rank, shape),
                               broadcastTrack({rank - 1}, rank, shape)});
}

void MaskExpr::collectCuts(Shape &cuts) const {
  if (band)
    for (const std::optional<Dim> &cut : {band->after, band->last})
      if (cut && !llvm::is_contained(cuts, *cut))
        cuts.push_back(*cut);
  for (const MaskExpr &operand : operands)
    operand.collectCuts(cuts);
}

static Value buildTruth(LocBuilder &b, bool truth) {
  return FullOp::create(b, RankedTensorType::get({}, b.getI1Type()),
                        b.getI64IntegerAttr(truth));
}

/// What a logical op gives if a constant operand decides that, or else null.
static Value fold(LocBuilder &b, Operation *op, ValueRange operands) {
  std::optional<bool> first = findTruth(operands.front());
  if (first && isa<WhereOp>(op))
    return operands[*first ? 1 : 2];
  if (first && isa<LogicalNotOp>(op))
    return buildTruth(b, !*first);
  if (isa<LogicalAndOp, LogicalOrOp>(op))
    for (unsigned index : {0, 1})
      if (std::optional<bool> truth = findTruth(operands[index]))
        return operands[*truth == isa<LogicalOrOp>(op) ? index : 1 - index];
  return {};
}

Value MaskExpr::buildRow(LocBuilder &b, ArrayRef<Dim> passed) const {
  if (!queryAxis)
    return value;
  Shape shape = getShape(value);
  shape[*queryAxis] = 1;
  Type type = getTensorType(shape, getElementType(value));
  if (band) {
    bool isInside = (!band->after || llvm::is_contained(passed, band->after)) &&
                    (!band->last || !llvm::is_contained(passed, band->last));
    return ExpandOp::create(b, type,
                            buildTruth(b, isInside != band->isInverted));
  }

  Operation *op = value.getDefiningOp();
  auto rows = llvm::map_to_vector(operands, [&](const MaskExpr &operand) {
    return operand.buildRow(b, passed);
  });
  if (Value folded = rows.empty() ? Value() : fold(b, op, rows))
    return ExpandOp::create(b, type, folded);
  Operation *row = b.clone(*op);
  row->setOperands(rows);
  row->getResult(0).setType(type);
  if (auto slice = dyn_cast<SliceOp>(row)) {
    Shape starts = slice.getStarts().getValues();
    starts[*queryAxis] = 0;
    slice.setStartsAttr(DimsAttr::get(b.getContext(), starts));
  }
  return row->getResult(0);
}
