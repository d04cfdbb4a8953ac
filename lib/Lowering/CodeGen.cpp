//===- CodeGen.cpp - Compiles loop functions for a device -----------------===//

#include "CodeGen.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

std::string fuse::getTarget(FuseDevice device) {
  if (device == FUSE_CUDA)
    return "sm_80";
#if defined(__x86_64__)
  StringMap<bool> features = sys::getHostCPUFeatures();
  auto has = [&](ArrayRef<StringRef> names) {
    return all_of(names, [&](StringRef name) { return features.lookup(name); });
  };
  if (!has({"avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"}))
    return "x86-64";
  return has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"})
             ? "x86-64-v4"
             : "x86-64-v3";
#else
  return Triple(sys::getProcessTriple()).getArchName().str();
#endif
}

static Expected<std::unique_ptr<TargetMachine>>
createMachine(FuseDevice device) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
  Triple triple(device == FUSE_CUDA ? "nvptx64-nvidia-cuda"
                                    : sys::getProcessTriple());
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);
  std::string cpu =
      triple.isNVPTX() || triple.isX86() ? fuse::getTarget(device) : "generic";
  // Each op rounds on its own, as it does in the graph.
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, cpu, triple.isNVPTX() ? "+ptx70" : "", options, Reloc::PIC_));
}

/// Makes `loops` private, and gives its name to a new function.
static Function *createEntry(Function &loops, ArrayRef<Type *> parameters) {
  auto *type =
      FunctionType::get(Type::getVoidTy(loops.getContext()), parameters, false);
  Function *entry =
      Function::Create(type, Function::ExternalLinkage, "", loops.getParent());
  entry->takeName(&loops);
  loops.setLinkage(Function::PrivateLinkage);
  loops.addFnAttr(Attribute::AlwaysInline);
  return entry;
}

static void addCpuEntry(Function &loops) {
  IRBuilder<> b(loops.getContext());
  Function *entry = createEntry(
      loops, {b.getPtrTy(), b.getPtrTy(), b.getInt64Ty(), b.getInt64Ty()});
  entry->addFnAttr("prefer-vector-width", "512");
  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", entry));
  SmallVector<Value *> arguments = {entry->getArg(2), entry->getArg(3)};
  std::array<uint64_t, 2> used = {};
  for (Argument &parameter : drop_begin(loops.args(), 2)) {
    Type *type = parameter.getType();
    unsigned array = type->isPointerTy() ? 0 : 1;
    arguments.push_back(b.CreateLoad(
        type, b.CreateConstGEP1_64(type, entry->getArg(array), used[array]++)));
  }
  b.CreateCall(&loops, arguments);
  b.CreateRetVoid();
}

static void addCudaEntry(Function &loops) {
  IRBuilder<> b(loops.getContext());
  ArrayRef<Type *> own = loops.getFunctionType()->params().drop_front(2);
  size_t pointers = count(own, b.getPtrTy());
  SmallVector<Type *> parameters(pointers, b.getPtrTy());
  parameters.resize(own.size() + 1, b.getInt64Ty());
  Function *entry = createEntry(loops, parameters);
  entry->setCallingConv(CallingConv::PTX_Kernel);

  auto addBlock = [&] { return BasicBlock::Create(b.getContext(), "", entry); };
  b.SetInsertPoint(addBlock());
  auto read = [&](Intrinsic::ID id) {
    return b.CreateZExt(b.CreateIntrinsic(id, {}), b.getInt64Ty());
  };
  Value *block = read(Intrinsic::nvvm_read_ptx_sreg_ctaid_x);
  Value *first = b.CreateMul(block, read(Intrinsic::nvvm_read_ptx_sreg_ntid_x));
  Value *index = b.CreateAdd(first, read(Intrinsic::nvvm_read_ptx_sreg_tid_x));
  BasicBlock *work = addBlock(), *done = addBlock();
  Value *end = entry->getArg(own.size());
  b.CreateCondBr(b.CreateICmpSLT(index, end), work, done);

  b.SetInsertPoint(work);
  SmallVector<Value *> arguments = {index, end};
  std::array<size_t, 2> next = {0, pointers};
  for (Type *type : own)
    arguments.push_back(entry->getArg(next[type->isPointerTy() ? 0 : 1]++));
  b.CreateCall(&loops, arguments);
  b.CreateBr(done);
  b.SetInsertPoint(done);
  b.CreateRetVoid();
}

/// A math function that libdevice lacks fails here, not when the PTX loads.
static Error linkLibdevice(Module &module) {
  SmallVector<std::string> needed;
  for (Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      needed.push_back(function.getName().str());
  if (needed.empty())
    return Error::success();
  if (StringRef(FUSE_LIBDEVICE).empty())
    return createStringError("this build of Fuse has no CUDA");

  SMDiagnostic diagnostic;
  std::unique_ptr<Module> library =
      getLazyIRFileModule(FUSE_LIBDEVICE, diagnostic, module.getContext());
  if (!library)
    return createStringError(FUSE_LIBDEVICE ": " + diagnostic.getMessage());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link " FUSE_LIBDEVICE);
  for (StringRef name : needed)
    if (module.getFunction(name)->isDeclaration())
      return createStringError("libdevice has no " + name);
  for (Function &function : module)
    if (!function.isDeclaration() &&
        function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(Function::InternalLinkage);
  return Error::success();
}

static void optimize(Module &module, TargetMachine &machine) {
  // Unrolling and interleaving would cost more to compile than they save.
  PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine, tuning);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3)
      .run(module, modules);
}

/// The runtime has no LLVM, and loads code with the system's loader.
static Expected<std::string> linkSharedObject(StringRef object) {
  ErrorOr<std::string> linker = sys::findProgramByName("ld");
  if (!linker)
    return createStringError("cannot find the linker 'ld'; install binutils");
  SmallString<128> input, output;
  std::error_code code = sys::fs::createTemporaryFile("fuse", "o", input);
  FileRemover removeInput(input);
  if (!code)
    code = sys::fs::createTemporaryFile("fuse", "so", output);
  FileRemover removeOutput(output);
  if (code)
    return createStringError("cannot make a temporary file: " + code.message());
  if (Error error = writeToOutput(input, [&](raw_ostream &stream) {
        stream << object;
        return Error::success();
      }))
    return error;
  if (sys::ExecuteAndWait(*linker,
                          {*linker, "-shared", "-s", "-z", "defs", "-o", output,
                           input, "--as-needed", "-l:libm.so.6", "-l:libc.so.6",
                           "-l:libgcc_s.so.1"}))
    return createStringError("'" + *linker + "' failed on the generated code");
  auto linked = MemoryBuffer::getFile(output);
  if (!linked)
    return createFileError(output, linked.getError());
  return (*linked)->getBuffer().str();
}

Expected<std::string> fuse::compileLoops(mlir::ModuleOp loops,
                                         FuseDevice device) {
  bool isCuda = device == FUSE_CUDA;
  auto machine = createMachine(device);
  if (!machine)
    return machine.takeError();
  LLVMContext context;
  auto translated = translateLoops(loops, isCuda ? "__nv_" : "", context);
  if (!translated)
    return translated.takeError();
  Module &module = **translated;
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());

  for (Function *function : to_vector(make_pointer_range(module)))
    if (!function->isDeclaration())
      (isCuda ? addCudaEntry : addCpuEntry)(*function);
  if (isCuda)
    if (Error error = linkLibdevice(module))
      return error;
  optimize(module, **machine);

  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  if ((*machine)->addPassesToEmitFile(passes, stream, nullptr,
                                      isCuda ? CodeGenFileType::AssemblyFile
                                             : CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot emit code for " + getTarget(device));
  passes.run(module);
  if (isCuda)
    return std::string(code);
  return linkSharedObject(code);
}
