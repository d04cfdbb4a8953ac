//===- PlanBuilder.cpp - From kernel calls and linalg to a launch plan ----===//

#include "fuse/Lowering/Plan.h"

#include "CodeGen.h"
#include "Loops.h"
#include "Plan.pb.h"
#include "Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "fuse/runtime/ElementType.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;
using plan::Buffer;
using plan::Size;

static FuseElementType getRuntimeType(Type type) {
  if (type.isInteger(1))
    return FUSE_BOOL;
  if (type.isBF16())
    return FUSE_BF16;
  StringRef kind = isa<FloatType>(type)       ? "float"
                   : type.isUnsignedInteger() ? "uint"
                                              : "int";
  std::string name = (kind + Twine(type.getIntOrFloatBitWidth())).str();
  const auto &infos = runtime::elementInfos;
  return static_cast<FuseElementType>(
      std::ranges::find(infos, name, &runtime::ElementInfo::name) -
      infos.begin());
}

static FuseElementType getRuntimeType(Value tensor) {
  return getRuntimeType(getElementType(tensor));
}

/// Spells `margin >= 0` with no negative term: "seq <= 512".
static std::string describeCheck(const Dim &margin) {
  Dim low = (0 - margin).getPositiveTerms();
  return low.str() + " <= " + (margin + low).str();
}

namespace {
class PlanBuilder {
public:
  PlanBuilder(func::FuncOp function, Weights &weights, FuseDevice device)
      : function(function), weights(weights), device(device),
        constants(findConstants(function.front())),
        code(ModuleOp::create(function.getLoc())) {}

  llvm::Expected<runtime::Image> build();

private:
  uint32_t addSize(Size::Kind kind, int64_t value, uint32_t lhs = 0,
                   uint32_t rhs = 0);
  uint32_t addSize(const DimAtom &atom);
  uint32_t addSize(const Dim &dim);

  uint32_t addBuffer(Value tensor, Buffer::Kind kind);
  uint32_t getBuffer(Value base);
  void setView(plan::View &view, Value tensor);
  void setTensor(plan::Tensor &tensor, Value value, StringRef name,
                 Buffer::Kind kind);
  llvm::Error addInterface();
  llvm::Error addParameter(ParameterOp op);
  void addConstant(ConstantOp op);
  void addRandomState(RandomStateOp op);

  plan::Step &addStep(Operation *op);
  void setMaskStep(plan::MaskStep &step, CallOp op, size_t index);
  void addCall(CallOp op);
  void addGenerated(Operation *generic);
  void setFault(plan::View &view, StringRef message);

  func::FuncOp function;
  Weights &weights;
  FuseDevice device;
  DenseSet<Value> constants;

  plan::Plan plan;
  runtime::Image image;
  DenseMap<Value, uint32_t> buffers;
  std::optional<uint32_t> faultBuffer, randomStateBuffer;
  std::map<std::tuple<Size::Kind, int64_t, uint32_t, uint32_t>, uint32_t> sizes;
  llvm::StringMap<int64_t> symbols;
  /// Why a size cannot be computed from the inputs, if one cannot.
  std::string sizeError;
  OwningOpRef<ModuleOp> code;
  /// The index of each function in `code`, by its text.
  llvm::StringMap<uint32_t> functions;
};
} // namespace

uint32_t PlanBuilder::addSize(Size::Kind kind, int64_t value, uint32_t lhs,
                              uint32_t rhs) {
  auto [entry, isNew] =
      sizes.try_emplace({kind, value, lhs, rhs}, plan.sizes_size());
  if (isNew) {
    Size &size = *plan.add_sizes();
    size.set_kind(kind);
    size.set_value(value);
    size.set_lhs(lhs);
    size.set_rhs(rhs);
  }
  return entry->second;
}

uint32_t PlanBuilder::addSize(const DimAtom &atom) {
  if (atom.kind == DimAtom::Kind::Symbol) {
    if (!symbols.contains(atom.name))
      sizeError = "size " + atom.text + " is not a dimension of any input";
    return addSize(Size::SYMBOL, symbols.lookup(atom.name));
  }
  uint32_t lhs = addSize(atom.lhs), rhs = addSize(atom.rhs);
  return addSize(atom.kind == DimAtom::Kind::Min ? Size::MIN
                                                 : Size::FLOOR_DIVIDE,
                 0, lhs, rhs);
}

uint32_t PlanBuilder::addSize(const Dim &dim) {
  if (dim.isUnknown())
    sizeError = "a size is unknown, or does not fit 64 bits";
  std::optional<uint32_t> sum;
  for (const Dim::Term &term : dim.getTerms()) {
    std::optional<uint32_t> product;
    if (term.coefficient != 1 || term.factors.empty())
      product = addSize(Size::CONSTANT, term.coefficient);
    for (const auto &atom : term.factors) {
      uint32_t factor = addSize(*atom);
      product = product ? addSize(Size::MULTIPLY, 0, *product, factor) : factor;
    }
    sum = sum ? addSize(Size::ADD, 0, *sum, *product) : product;
  }
  return sum ? *sum : addSize(Size::CONSTANT, 0);
}

uint32_t PlanBuilder::addBuffer(Value tensor, Buffer::Kind kind) {
  Buffer &buffer = *plan.add_buffers();
  buffer.set_kind(kind);
  buffer.set_size(addSize(getNumElements(getShape(tensor)) *
                          runtime::elementInfos[getRuntimeType(tensor)].bytes));
  return buffers[tensor] = plan.buffers_size() - 1;
}

uint32_t PlanBuilder::getBuffer(Value base) {
  if (auto found = buffers.find(base); found != buffers.end())
    return found->second;
  return addBuffer(base, constants.contains(base) ? Buffer::CONSTANT
                                                  : Buffer::TEMPORARY);
}

void PlanBuilder::setView(plan::View &view, Value tensor) {
  Layout layout = Layout::of(tensor);
  view.set_buffer(getBuffer(layout.base));
  view.set_type(getRuntimeType(tensor));
  view.set_offset(addSize(layout.offset));
  for (auto [size, stride] : llvm::zip(layout.sizes, layout.strides)) {
    view.add_sizes(addSize(size));
    view.add_strides(addSize(stride));
  }
}

void PlanBuilder::setTensor(plan::Tensor &tensor, Value value, StringRef name,
                            Buffer::Kind kind) {
  tensor.set_name(name.str());
  tensor.set_type(getRuntimeType(value));
  for (const Dim &size : getShape(value))
    tensor.add_sizes(addSize(size));
  tensor.set_buffer(addBuffer(Layout::of(value).base, kind));
}

llvm::Error PlanBuilder::addInterface() {
  for (Value input : function.getArguments())
    for (const Dim &size : getShape(input))
      if (std::optional<StringRef> symbol = size.getSymbol();
          symbol && symbols.try_emplace(*symbol, symbols.size()).second)
        plan.add_symbols(symbol->str());
  auto getName = [](StringAttr name, StringRef stem, size_t index) {
    return name ? name.str() : (stem + Twine(index)).str();
  };
  for (auto [index, input] : llvm::enumerate(function.getArguments())) {
    auto name = function.getArgAttrOfType<StringAttr>(index, nameAttrName);
    setTensor(*plan.add_inputs(), input, getName(name, "input", index),
              Buffer::INPUT);
  }
  llvm::StringSet<> outputNames;
  for (auto [index, output] :
       llvm::enumerate(function.front().getTerminator()->getOperands())) {
    auto name = function.getResultAttrOfType<StringAttr>(index, nameAttrName);
    plan::Tensor &tensor = *plan.add_outputs();
    setTensor(tensor, output, getName(name, "output", index), Buffer::OUTPUT);
    if (!outputNames.insert(tensor.name()).second)
      return createStringError("two outputs are named '" + tensor.name() + "'");
  }
  if (auto assumed = function->getAttrOfType<DimsAttr>(assumptionsAttrName)) {
    for (const Dim &margin : assumed.getValues()) {
      plan::Check &check = *plan.add_checks();
      check.set_size(addSize(margin));
      check.set_text(describeCheck(margin));
    }
  }
  return llvm::Error::success();
}

llvm::Error PlanBuilder::addParameter(ParameterOp op) {
  StringRef name = op.getParameterName();
  const Weight *weight = weights.lookup(name);
  if (!weight)
    return createStringError("the weights have no tensor '" + name + "'" +
                             (weights.empty() ? "; give --weights FILE" : ""));
  if (weight->type != op.getType())
    return createStringError(
        llvm::formatv("weight '{0}' is {1}, but the model expects {2}", name,
                      weight->type, op.getType()));
  addBuffer(op, Buffer::WEIGHT);
  image.weights.emplace_back(weight->bytes);
  return llvm::Error::success();
}

void PlanBuilder::addConstant(ConstantOp op) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  std::string bytes;
  if (elements.getElementType().isInteger(1)) {
    llvm::append_range(bytes, elements.getValues<bool>());
  } else {
    // A splat stores its element once.
    for (int64_t i = elements.isSplat() ? elements.size() : 1; i > 0; --i)
      llvm::append_range(bytes, elements.getRawData());
  }
  addBuffer(op, Buffer::WEIGHT);
  image.weights.emplace_back(weights.copy(bytes));
}

void PlanBuilder::addRandomState(RandomStateOp op) {
  if (!randomStateBuffer)
    randomStateBuffer = addBuffer(op, Buffer::RANDOM_STATE);
  buffers[op] = *randomStateBuffer;
}

plan::Step &PlanBuilder::addStep(Operation *op) {
  return constants.contains(op->getResult(0)) ? *plan.add_init()
                                              : *plan.add_steps();
}

void PlanBuilder::setMaskStep(plan::MaskStep &step, CallOp op, size_t index) {
  for (auto [name, value] :
       llvm::zip(op.getFields().getAsValueRange<StringAttr>(), op.getInputs()))
    for (auto [field, getView] :
         {std::pair("value", &plan::MaskStep::mutable_value),
          std::pair("addend", &plan::MaskStep::mutable_addend),
          std::pair("condition", &plan::MaskStep::mutable_condition)})
      if (name == field + std::to_string(index))
        setView(*(step.*getView)(), value);
  auto members =
      cast<DictionaryAttr>(op.getOptions().getAs<ArrayAttr>("steps")[index]);
  step.set_op(members.getAs<IntegerAttr>("op").getInt());
  step.set_round_to(
      getRuntimeType(members.getAs<TypeAttr>("roundTo").getValue()));
  step.set_negated(members.contains("negated"));
  if (auto constant = members.getAs<FloatAttr>("constant"))
    step.set_constant(static_cast<float>(constant.getValueAsDouble()));
  if (auto first = members.getAs<DimAttr>("first"))
    step.set_first(addSize(first.getValue()));
  if (auto last = members.getAs<DimAttr>("last"))
    step.set_last(addSize(last.getValue()));
}

void PlanBuilder::addCall(CallOp op) {
  SmallVector<Value> values = op.getInputs();
  llvm::append_range(values, op.getResults());
  auto setViews = [&](auto *call, auto... fields) {
    for (auto [name, value] :
         llvm::zip(op.getFields().getAsValueRange<StringAttr>(), values))
      for (auto [field, getView] : {fields...})
        if (name == field)
          setView(*(call->*getView)(), value);
  };
  auto field = [](StringRef name, auto getView) {
    return std::pair(name, getView);
  };
  DictionaryAttr options = op.getOptions();
  auto getFloat = [&](StringRef name) {
    return static_cast<float>(
        options.getAs<FloatAttr>(name).getValueAsDouble());
  };

  plan::Step &step = addStep(op);
  if (op.getKernel() == "gemm") {
    using Call = plan::Gemm;
    Call *call = step.mutable_gemm();
    setViews(call, field("a", &Call::mutable_a), field("b", &Call::mutable_b),
             field("bias", &Call::mutable_bias),
             field("out", &Call::mutable_out));
    call->set_activation(options.getAs<IntegerAttr>("activation").getInt());
  } else if (op.getKernel() == "attention") {
    using Call = plan::Attention;
    Call *call = step.mutable_attention();
    setViews(call, field("q", &Call::mutable_q), field("k", &Call::mutable_k),
             field("v", &Call::mutable_v), field("out", &Call::mutable_out));
    for (size_t index : llvm::seq(options.getAs<ArrayAttr>("steps").size()))
      setMaskStep(*call->add_steps(), op, index);
    call->set_scale(getFloat("scale"));
    call->set_nan_guard(options.getAs<BoolAttr>("nanGuard").getValue());
  } else {
    using Call = plan::LayerNorm;
    Call *call = step.mutable_layer_norm();
    setViews(call, field("x", &Call::mutable_x),
             field("residual", &Call::mutable_residual),
             field("scale", &Call::mutable_scale),
             field("shift", &Call::mutable_shift),
             field("out", &Call::mutable_out), field("sum", &Call::mutable_sum),
             field("bias", &Call::mutable_bias));
    call->set_rms(options.contains("rms"));
    call->set_epsilon(getFloat("epsilon"));
  }
}

void PlanBuilder::setFault(plan::View &view, StringRef message) {
  if (!faultBuffer) {
    faultBuffer = plan.buffers_size();
    plan.add_buffers()->set_kind(Buffer::FAULTS);
  }
  view.set_buffer(*faultBuffer);
  view.set_type(FUSE_I32);
  view.set_offset(addSize(Dim(plan.faults_size())));
  plan.add_faults(message.str());
  plan.mutable_buffers(static_cast<int>(*faultBuffer))
      ->set_size(addSize(Dim(plan.faults_size()) * sizeof(int32_t)));
}

void PlanBuilder::addGenerated(Operation *generic) {
  LoopFunction loops = emitLoops(generic, /*oneElement=*/device == FUSE_CUDA);
  std::string text;
  llvm::raw_string_ostream stream(text);
  loops.function->print(stream, OpPrintingFlags().printGenericOpForm());
  auto [entry, isNew] = functions.try_emplace(text, functions.size());
  if (isNew) {
    plan.add_functions("generated" + std::to_string(entry->second));
    loops.function->setName(*plan.functions().rbegin());
    code->push_back(loops.function.release());
  }

  plan::Generated &call = *addStep(generic).mutable_generated();
  call.set_function(entry->second);
  for (auto [tensor, fault] : loops.pointers) {
    if (tensor)
      setView(*call.add_pointers(), tensor);
    else
      setFault(*call.add_pointers(), fault);
  }
  for (const Dim &scalar : loops.scalars)
    call.add_scalars(addSize(scalar));
  call.set_count(addSize(loops.count));
  call.set_cost(addSize(loops.cost));
}

llvm::Expected<runtime::Image> PlanBuilder::build() {
  plan.set_device(device);
  plan.set_target(getTarget(device));
  if (llvm::Error error = addInterface())
    return error;
  // The other ops describe operands of these.
  for (Operation &op : function.front()) {
    if (auto parameter = dyn_cast<ParameterOp>(op)) {
      if (llvm::Error error = addParameter(parameter))
        return error;
    } else if (auto constant = dyn_cast<ConstantOp>(op)) {
      addConstant(constant);
    } else if (auto state = dyn_cast<RandomStateOp>(op)) {
      addRandomState(state);
    } else if (auto call = dyn_cast<CallOp>(op)) {
      addCall(call);
    } else if (hasLoops(&op)) {
      addGenerated(&op);
    }
  }
  if (!sizeError.empty())
    return createStringError(sizeError);

  if (!functions.empty())
    if (llvm::Error error =
            compileLoops(*code, device).moveInto(*plan.mutable_code()))
      return error;
  image.plan = plan.SerializeAsString();
  return std::move(image);
}

llvm::Expected<runtime::Image>
fuse::buildImage(func::FuncOp function, std::shared_ptr<Weights> weights,
                 FuseDevice device) {
  auto image = PlanBuilder(function, *weights, device).build();
  if (image)
    image->storage = std::move(weights);
  return image;
}
