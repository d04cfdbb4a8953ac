// An op made up to ask its verifier or its printer a question.

#include "StandIn.h"

#include "OpSignature.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace fuse::drr;

StandIn::StandIn(const OpInfo &info, Type type, size_t numOperands,
                 size_t numResults)
    : info(info), module(ModuleOp::create(UnknownLoc::get(type.getContext()))) {
  Block *body = module->getBody();
  while (body->getNumArguments() < numOperands)
    body->addArgument(type, module->getLoc());
  op = info.create(module->getLoc(), SmallVector<Type>(numResults, type),
                   body->getArguments());
  body->push_back(op);
}

bool StandIn::setRequiredAttributes() {
  SmallVector<Datum> samples = getSampleData(op->getContext());
  return llvm::all_of(getRequiredAttributes(info), [&](StringAttr name) {
    return op->hasAttr(name) || llvm::any_of(samples, [&](const Datum &sample) {
             return info.setAttribute(op, *info.findAttribute(name), sample);
           });
  });
}

SmallVector<Datum> fuse::drr::getSampleData(MLIRContext *context) {
  return {Datum::of<int64_t>(1),    Datum::of(0.5),
          Datum::of(false),         Datum::of<StringRef>(""),
          Datum::of(Datum::List()), Datum::of<Type>(Float32Type::get(context))};
}

SmallVector<Type> fuse::drr::getSampleTypes(MLIRContext *context) {
  Builder builder(context);
  SmallVector<Type> types;
  for (Type element : {Type(builder.getF32Type()), Type(builder.getI32Type()),
                       Type(builder.getI1Type())})
    types.append({RankedTensorType::get({1}, element), element,
                  MemRefType::get({1}, element),
                  VectorType::get({1}, element)});
  types.insert(types.begin() + 1, builder.getIndexType());
  return types;
}
