//===- Runner.cpp - Runs a model's file on a folder of tensors ------------===//

#include "fuse/Driver/Runner.h"

#include "fuse/Driver/OutputFiles.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <chrono>

using namespace llvm;
using namespace fuse;

static std::string getTensorPath(StringRef folder, StringRef name) {
  SmallString<128> path = folder;
  sys::path::append(path, getNpyFileName(name));
  return std::string(path);
}

double fuse::measureMilliseconds(runtime::Program &program,
                                 ArrayRef<runtime::HostTensor> inputs,
                                 unsigned count) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::chrono::duration<double, std::milli>> times;
  for (unsigned i = 0; i < count; ++i) {
    Clock::time_point start = Clock::now();
    program.run(inputs);
    times.emplace_back(Clock::now() - start);
  }
  sort(times);
  return (times[(count - 1) / 2] + times[count / 2]).count() / 2;
}

Expected<const NpyArray &> Runner::getInput(StringRef name) {
  if (auto found = arrays.find(name.str()); found != arrays.end())
    return found->second;
  Expected<NpyArray> array = readNpy(getTensorPath(inputFolder, name));
  if (!array)
    return createStringError("input '" + name +
                             "': " + toString(array.takeError()));
  return arrays[name.str()] = std::move(*array);
}

Error Runner::runImage(runtime::Image image) {
  program.emplace(std::move(image), threads);
  program->setRandomState({.seed = seed});
  inputs.clear();
  for (const std::string &name : program->getInputNames()) {
    Expected<const NpyArray &> array = getInput(name);
    if (!array)
      return array.takeError();
    inputs.push_back(array->getTensor());
  }
  outputs = program->run(inputs);
  return Error::success();
}

Error Runner::runModel(StringRef path, mlir::MLIRContext &context,
                       const CompileOptions &options) {
  bool canSpecialize = !Model::isMlirFile(path);
  std::string mismatch;
  auto isGiven = [&](StringRef name) {
    return sys::fs::exists(getTensorPath(inputFolder, name));
  };
  if (Expected<Model> model = Model::load(path, context, options, {isGiven})) {
    runtime::Image image;
    if (Error error = model->applyRules(options))
      return error;
    if (Error error = model->compile(options).moveInto(image))
      return error;
    try {
      return runImage(std::move(image));
    } catch (const runtime::Error &error) {
      if (!canSpecialize || error.getStatus() != FUSE_SHAPE_MISMATCH)
        throw;
      mismatch = error.what();
    }
  } else if (canSpecialize) {
    consumeError(model.takeError());
  } else {
    return model.takeError();
  }

  auto getShape = [&](StringRef name) -> Expected<std::vector<int64_t>> {
    Expected<const NpyArray &> array = getInput(name);
    if (!array)
      return array.takeError();
    return array->sizes;
  };
  Expected<runtime::Image> image =
      compileFile(path, context, options, {isGiven, getShape});
  if (image)
    return runImage(std::move(*image));
  if (mismatch.empty())
    return image.takeError();
  // The first failure speaks of the inputs, and this one of some node.
  consumeError(image.takeError());
  return createStringError(mismatch);
}

std::vector<std::string> Runner::getIgnoredFiles() const {
  StringSet<> known;
  for (StringRef name : concat<const std::string>(program->getInputNames(),
                                                  program->getOutputNames()))
    known.insert(getNpyFileName(name));
  std::vector<std::string> ignored;
  std::error_code code;
  for (sys::fs::directory_iterator entry(inputFolder, code), end;
       !code && entry != end; entry.increment(code)) {
    StringRef file = sys::path::filename(entry->path());
    if (file.ends_with(".npy") && !known.contains(file))
      ignored.push_back(file.str());
  }
  sort(ignored);
  return ignored;
}

double Runner::measure(unsigned count) {
  double median = measureMilliseconds(*program, inputs, count);
  outputs = program->run(inputs);
  return median;
}

Error Runner::writeOutputs(StringRef folder) const {
  if (std::error_code code = sys::fs::create_directories(folder))
    return createStringError("cannot make the folder '" + folder +
                             "': " + code.message());
  std::vector<OutputFile> files;
  for (auto [name, tensor] : zip(program->getOutputNames(), outputs))
    files.push_back({getTensorPath(folder, name),
                     [tensor](raw_ostream &out) { writeNpy(tensor, out); }});
  return writeFiles(files);
}
