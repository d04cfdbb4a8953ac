//===- ToLLVM.cpp - Loop functions as LLVM IR -----------------------------===//

#include "CodeGen.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/IR/Module.h"

using namespace mlir;

/// Writes out what LLVM would otherwise leave to slow or missing library calls.
static LogicalResult expandArithmetic(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathAlgebraicSimplificationPatterns(patterns);
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return llvm::is_contained({math::ExpOp::getOperationName(),
                               math::ErfOp::getOperationName(),
                               math::TanhOp::getOperationName()},
                              name);
  });
  arith::populateExpandBFloat16Patterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  return applyPatternsGreedily(module, std::move(patterns));
}

static void callMathLibrary(ModuleOp module, StringRef prefix) {
  IRRewriter rewriter(module.getContext());
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    if (!isa<math::CosOp, math::ErfOp, math::ExpOp, math::LogOp, math::Log1pOp,
             math::PowFOp, arith::RemFOp, math::SinOp, math::TanhOp>(op))
      return;
    StringRef stem = isa<math::PowFOp>(op)    ? "pow"
                     : isa<arith::RemFOp>(op) ? "fmod"
                                              : op->getName().stripDialect();
    std::string name =
        (prefix + stem + (op->getResult(0).getType().isF32() ? "f" : "")).str();
    auto callee = symbols.lookup<func::FuncOp>(name);
    if (!callee) {
      callee =
          func::FuncOp::create(op->getLoc(), name,
                               rewriter.getFunctionType(op->getOperandTypes(),
                                                        op->getResultTypes()));
      callee.setPrivate();
      symbols.insert(callee, module.getBody()->begin());
    }
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<func::CallOp>(op, callee, op->getOperands());
  });
}

llvm::Expected<std::unique_ptr<llvm::Module>>
fuse::translateLoops(ModuleOp module, StringRef mathPrefix,
                     llvm::LLVMContext &context) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  PassManager passes(module.getContext());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertMathToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createReconcileUnrealizedCastsPass());

  if (succeeded(expandArithmetic(module))) {
    callMathLibrary(module, mathPrefix);
    if (succeeded(passes.run(module)))
      if (auto translated = translateModuleToLLVMIR(module, context))
        return translated;
  }
  return llvm::createStringError("cannot lower the generated loops to LLVM");
}
