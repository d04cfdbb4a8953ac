//===- PlanBuilder.h - Builds small plans for tests -------------*- C++ -*-===//

#ifndef FUSE_TEST_RUNTIME_PLANBUILDER_H
#define FUSE_TEST_RUNTIME_PLANBUILDER_H

#include "Plan.pb.h"
#include "fuse/runtime/ElementType.h"
#include "fuse/runtime/Program.h"

#include <deque>
#include <fstream>
#include <gmock/gmock.h>

namespace fuse::test {

using plan::Buffer;
using plan::Size;
using plan::View;
using runtime::HostTensor;
using runtime::Program;
using Floats = std::vector<float>;

/// The functions of TestCode.c.
enum Function { Increment, Gather, CopyScalars, GetAddress };

inline std::string readFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class PlanBuilder {
public:
  using Shape = std::vector<uint32_t>;

  explicit PlanBuilder(const char *codePath = TEST_CODE_1) {
#ifdef __x86_64__
    plan.set_target("x86-64");
#else
    plan.set_target("aarch64");
#endif
    plan.set_code(readFile(codePath));
    for (const char *name :
         {"increment", "gather", "copyScalars", "getAddress"})
      plan.add_functions(name);
  }

  uint32_t constant(int64_t value) {
    plan.add_sizes()->set_value(value);
    return plan.sizes_size() - 1;
  }

  uint32_t symbol(const char *name) {
    uint32_t size = constant(plan.symbols_size());
    plan.mutable_sizes(size)->set_kind(Size::SYMBOL);
    plan.add_symbols(name);
    return size;
  }

  uint32_t combine(Size::Kind kind, uint32_t lhs, uint32_t rhs) {
    Size &size = *plan.add_sizes();
    size.set_kind(kind);
    size.set_lhs(lhs);
    size.set_rhs(rhs);
    return plan.sizes_size() - 1;
  }

  /// A new buffer, and a contiguous view of all of it.
  View buffer(Buffer::Kind kind, const Shape &shape,
              FuseElementType type = FUSE_F32) {
    View view;
    view.set_buffer(plan.buffers_size());
    view.set_type(type);
    view.set_offset(constant(0));
    view.mutable_sizes()->Assign(shape.begin(), shape.end());
    view.mutable_strides()->Resize(shape.size(), 0);
    uint32_t count = constant(1);
    for (int i = shape.size() - 1; i >= 0; --i) {
      view.set_strides(i, count);
      count = combine(Size::MULTIPLY, count, shape[i]);
    }
    plan.add_buffers()->set_kind(kind);
    plan.mutable_buffers(view.buffer())
        ->set_size(combine(Size::MULTIPLY, count,
                           constant(runtime::elementInfos[type].bytes)));
    return view;
  }

  View input(const char *name, const Shape &shape,
             FuseElementType type = FUSE_F32) {
    return declare(*plan.add_inputs(), name,
                   buffer(Buffer::INPUT, shape, type));
  }

  View output(const char *name, const Shape &shape,
              FuseElementType type = FUSE_F32) {
    return declare(*plan.add_outputs(), name,
                   buffer(Buffer::OUTPUT, shape, type));
  }

  /// The bytes start `misalignment` past an aligned address.
  View weight(const Shape &shape, const Floats &values, int misalignment = 0) {
    size_t bytes = values.size() * sizeof(float);
    char *data =
        storage->emplace_back(misalignment + bytes).data() + misalignment;
    std::copy_n(reinterpret_cast<const char *>(values.data()), bytes, data);
    weights.emplace_back(data, bytes);
    return buffer(Buffer::WEIGHT, shape);
  }

  plan::Step &addStep() {
    return isInit ? *plan.add_init() : *plan.add_steps();
  }

  void call(Function function, const std::vector<View> &pointers,
            uint32_t count, const Shape &scalars = {}) {
    plan::Generated &call = *addStep().mutable_generated();
    call.set_function(function);
    call.mutable_pointers()->Add(pointers.begin(), pointers.end());
    call.mutable_scalars()->Add(scalars.begin(), scalars.end());
    call.set_count(count);
    call.set_cost(constant(1));
  }

  plan::Gemm &gemm(const View &a, const View &b, const View &out) {
    plan::Gemm &gemm = *addStep().mutable_gemm();
    *gemm.mutable_a() = a;
    *gemm.mutable_b() = b;
    *gemm.mutable_out() = out;
    return gemm;
  }

  runtime::Image getImage() const {
    return {plan.SerializeAsString(), weights, storage};
  }

  Program load() const { return Program(getImage(), /*threads=*/3); }

  plan::Plan plan;
  /// Whether new steps go to Plan.init.
  bool isInit = false;
  std::vector<std::string_view> weights;
  std::shared_ptr<std::deque<std::vector<char>>> storage =
      std::make_shared<std::deque<std::vector<char>>>();

private:
  static View declare(plan::Tensor &tensor, const char *name, View view) {
    tensor.set_name(name);
    tensor.set_type(view.type());
    *tensor.mutable_sizes() = view.sizes();
    tensor.set_buffer(view.buffer());
    return view;
  }
};

inline std::vector<HostTensor> run(Program &program,
                                   const std::vector<HostTensor> &inputs) {
  return program.run(inputs);
}

template <typename T = float>
std::vector<T> getValues(const HostTensor &tensor) {
  int64_t count = 1;
  for (int64_t size : tensor.sizes)
    count *= size;
  const auto *data = static_cast<const T *>(tensor.data);
  return {data, data + count};
}

inline void expectError(FuseStatus status, const std::string &message,
                        const std::function<void()> &body) {
  try {
    body();
    ADD_FAILURE() << "expected the error: " << message;
  } catch (const runtime::Error &error) {
    EXPECT_EQ(error.getStatus(), status) << error.what();
    EXPECT_THAT(error.what(), testing::HasSubstr(message));
  }
}

} // namespace fuse::test

#endif // FUSE_TEST_RUNTIME_PLANBUILDER_H
