//===- MainFunction.cpp - The function that an importer fills -------------===//

#include "MainFunction.h"

#include "fuse/Dialect/PdOps.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

func::FuncOp fuse::addMain(ModuleOp module) {
  auto b = OpBuilder::atBlockEnd(module.getBody());
  return func::FuncOp::create(b, b.getUnknownLoc(), "main",
                              b.getFunctionType({}, {}));
}

void fuse::finishMain(func::FuncOp function, ArrayRef<StringRef> argumentNames,
                      const NamedResults &results, ArrayRef<Dim> assumptions) {
  Block &body = function.front();
  auto b = OpBuilder::atBlockEnd(&body);
  auto end = func::ReturnOp::create(
      b, function.getLoc(), llvm::to_vector(llvm::make_second_range(results)));
  function.setFunctionType(
      b.getFunctionType(body.getArgumentTypes(), end.getOperandTypes()));
  auto getAttributes = [&](StringRef name) {
    return b.getDictionaryAttr(
        b.getNamedAttr(nameAttrName, b.getStringAttr(name)));
  };
  function.setAllArgAttrs(llvm::map_to_vector(argumentNames, getAttributes));
  function.setAllResultAttrs(
      llvm::map_to_vector(llvm::make_first_range(results), getAttributes));
  if (!assumptions.empty())
    function->setAttr(assumptionsAttrName,
                      DimsAttr::get(b.getContext(), assumptions));

  // Folding leaves the shape arithmetic behind.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}
