//===- Api.cpp - The entry points of the C ABI ----------------------------===//

#include "common/Checks.h"
#include "common/Context.h"
#include "common/Failure.h"
#include "common/Views.h"

using namespace fuse::kernels;

static thread_local std::string lastError;

/// Turns whatever `body` throws into a status.
template <typename Body>
static FuseStatus guard(Body body) {
  try {
    body();
    return FUSE_OK;
  } catch (const fuse::runtime::Error &error) {
    lastError = error.what();
    return error.getStatus();
  } catch (const std::bad_alloc &) {
    lastError = "out of memory";
    return FUSE_OUT_OF_MEMORY;
  } catch (const std::exception &error) {
    lastError = error.what();
    return FUSE_DEVICE_ERROR;
  }
}

template <typename T>
static T &dereference(T *pointer, const char *name) {
  if (!pointer)
    reject(name, " is null");
  return *pointer;
}

template <typename Args>
static void call(FuseContext *context, const Args *args,
                 void (Backend::*kernel)(const Args &)) {
  Backend &backend = *dereference(context, "context").backend;
  checkArguments(dereference(args, "args"));
  if (!isEmpty(args->out))
    (backend.*kernel)(*args);
}

const char *fuseLastError(void) { return lastError.c_str(); }

FuseStatus fuseContextCreate(const FuseContextOptions *options,
                             FuseContext **context) {
  return guard([&] {
    FuseContext *&result = dereference(context, "context");
    result = new FuseContext(dereference(options, "options"));
  });
}

void fuseContextDestroy(FuseContext *context) { delete context; }

FuseStatus fusePackMatrix(FuseContext *context, const FuseView *matrix,
                          FusePackedMatrix **packed) {
  return guard([&] {
    FusePackedMatrix *&result = dereference(packed, "packed");
    result = dereference(context, "context")
                 .pack(dereference(matrix, "matrix"))
                 .release();
  });
}

void fusePackedMatrixDestroy(FusePackedMatrix *packed) { delete packed; }

FuseStatus fuseGemm(FuseContext *context, const FuseGemmArgs *args) {
  return guard([&] {
    const FusePackedMatrix *packed = dereference(args, "args").packedB;
    if (packed &&
        packed->origin.device != dereference(context, "context").device)
      reject("gemm: packedB was packed for another device");
    call(context, args, &Backend::gemm);
  });
}

FuseStatus fuseAttention(FuseContext *context, const FuseAttentionArgs *args) {
  return guard([&] { call(context, args, &Backend::attention); });
}

FuseStatus fuseLayerNorm(FuseContext *context, const FuseLayerNormArgs *args) {
  return guard([&] { call(context, args, &Backend::layerNorm); });
}
