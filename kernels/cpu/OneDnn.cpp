//===- OneDnn.cpp - Matrix products by oneDNN 2 or 3 ----------------------===//

#include "cpu/OneDnn.h"

#include "common/Failure.h"

#include <dnnl.hpp>
#include <omp.h>

namespace fuse::kernels::cpu {

using Layout = dnnl::memory::desc;
using Descriptor = dnnl::matmul::primitive_desc;

/// Never destroyed, since a host may keep a context in a static variable.
static const dnnl::engine &getEngine() {
  static const auto *engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

/// Calls into oneDNN, which takes its number of threads from the caller's
/// OpenMP setting.
template <typename Body>
static auto withThreads(int threads, const Body &body) {
  struct Restorer {
    int previous = omp_get_max_threads();
    ~Restorer() { omp_set_num_threads(previous); }
  } restorer;
  omp_set_num_threads(threads);
  try {
    return body();
  } catch (const dnnl::error &error) {
    fail(error.status == dnnl_out_of_memory ? FUSE_OUT_OF_MEMORY
                                            : FUSE_DEVICE_ERROR,
         "oneDNN: ", error.what());
  }
}

static dnnl::memory::data_type getDataType(FuseElementType type) {
  return type == FUSE_BF16 ? dnnl::memory::data_type::bf16
                           : dnnl::memory::data_type::f32;
}

static Layout describe(FuseElementType type, int64_t rows, int64_t columns,
                       MatrixLayout layout) {
  dnnl::memory::dims strides = {layout.leadingStride, 1};
  if (layout.columnMajor)
    std::swap(strides[0], strides[1]);
  return {{rows, columns}, getDataType(type), strides};
}

static Layout describeDense(FuseElementType type, int64_t rows,
                            int64_t columns) {
  return describe(type, rows, columns, {/*columnMajor=*/false, columns});
}

#if DNNL_VERSION_MAJOR >= 3
static Descriptor describeMatmul(const Layout &a, const Layout &b,
                                 const Layout &bias, const Layout &out,
                                 const dnnl::primitive_attr &attributes) {
  return {getEngine(), a, b, bias, out, attributes};
}

static void append(dnnl::post_ops &ops, dnnl::algorithm algorithm) {
  ops.append_eltwise(algorithm, /*alpha=*/0, /*beta=*/0);
}
#else
static Descriptor describeMatmul(const Layout &a, const Layout &b,
                                 const Layout &bias, const Layout &out,
                                 const dnnl::primitive_attr &attributes) {
  return {dnnl::matmul::desc(a, b, bias, out), attributes, getEngine()};
}

static void append(dnnl::post_ops &ops, dnnl::algorithm algorithm) {
  ops.append_eltwise(/*scale=*/1, algorithm, /*alpha=*/0, /*beta=*/0);
}
#endif

/// What oneDNN chooses for a typical m. Its code accepts that for every m.
static Layout getPackedLayout(FuseElementType type, int64_t k, int64_t n) {
  constexpr int64_t m = 128;
  Layout any({k, n}, getDataType(type), dnnl::memory::format_tag::any);
  return withThreads(1, [&] {
    return describeMatmul(describeDense(type, m, k), any, Layout(),
                          describeDense(type, m, n), dnnl::primitive_attr())
        .weights_desc();
  });
}

static dnnl::primitive_attr getAttributes(FuseActivation activation) {
  dnnl::post_ops ops;
  if (activation == FUSE_ACTIVATION_GELU_ERF)
    append(ops, dnnl::algorithm::eltwise_gelu_erf);
  else if (activation == FUSE_ACTIVATION_GELU_TANH)
    append(ops, dnnl::algorithm::eltwise_gelu_tanh);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(ops);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

static dnnl::memory wrap(const Layout &layout, const void *data) {
  return {layout, getEngine(), const_cast<void *>(data)};
}

FuseElementType getComputeType(FuseElementType type) {
  // The bits of an instruction set include those of the sets that it extends.
  auto needed = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  auto present = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  return type == FUSE_BF16 && (present & needed) == needed ? type : FUSE_F32;
}

Allocation packForMatmul(FuseElementType type, int64_t k, int64_t n,
                         MatrixLayout layout, const void *data, int threads) {
  return withThreads(threads, [&] {
    Layout packedLayout = getPackedLayout(type, k, n);
    Allocation packed = allocateHost(packedLayout.get_size());
    dnnl::memory from = wrap(describe(type, k, n, layout), data);
    dnnl::memory to = wrap(packedLayout, packed.get());
    dnnl::stream stream(getEngine());
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return packed;
  });
}

struct Matmul::Impl {
  int threads;
  Layout a, b, bias, out, scratch;
  dnnl::matmul primitive;
};

Matmul::Matmul(const MatmulShape &shape) : impl(std::make_unique<Impl>()) {
  impl->threads = shape.threads;
  withThreads(shape.threads, [&] {
    impl->a = describe(shape.type, shape.m, shape.k, shape.a);
    impl->b = shape.b ? describe(shape.type, shape.k, shape.n, *shape.b)
                      : getPackedLayout(shape.type, shape.k, shape.n);
    if (shape.hasBias)
      impl->bias = describeDense(shape.type, 1, shape.n);
    impl->out = describeDense(shape.type, shape.m, shape.n);
    Descriptor descriptor =
        describeMatmul(impl->a, impl->b, impl->bias, impl->out,
                       getAttributes(shape.activation));
    impl->scratch = descriptor.scratchpad_desc();
    impl->primitive = dnnl::matmul(descriptor);
  });
}

Matmul::~Matmul() = default;

int64_t Matmul::getScratchBytes() const { return impl->scratch.get_size(); }

void Matmul::run(const void *a, const void *b, const void *bias, void *out,
                 void *scratch) const {
  withThreads(impl->threads, [&] {
    dnnl::stream stream(getEngine());
    impl->primitive.execute(
        stream,
        {{DNNL_ARG_SRC, wrap(impl->a, a)},
         {DNNL_ARG_WEIGHTS, wrap(impl->b, b)},
         {DNNL_ARG_BIAS, bias ? wrap(impl->bias, bias) : dnnl::memory()},
         {DNNL_ARG_DST, wrap(impl->out, out)},
         {DNNL_ARG_SCRATCHPAD, wrap(impl->scratch, scratch)}});
    stream.wait();
  });
}

} // namespace fuse::kernels::cpu
