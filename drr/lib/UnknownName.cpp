// Reports a name that C++ asked a match for in vain.

#include "UnknownName.h"

#include "Diagnostics.h"
#include "Expansion.h"
#include "Spelling.h"

using namespace mlir;
using namespace fuse::drr;

LogicalResult fuse::drr::catchUnknownName(MLIRContext *context,
                                          function_ref<void()> body) {
  try {
    body();
    return success();
  } catch (const UnknownName &fault) {
    InFlightDiagnostic error =
        ErrorReporter(context, fault.file).error(fault.loc);
    error << "rule '" << fault.rule << "' ";
    if (fault.isComputed)
      return error << "computes '" << fault.name
                   << "', so a lambda must take it as an argument";
    SmallVector<StringRef> known;
    for (StringRef name : fault.known)
      if (!name.empty() && !name.contains(hiddenMark) &&
          !name.starts_with("%") && !name.ends_with(roundSuffix))
        known.push_back(name);
    llvm::sort(known);
    llvm::erase(known, fault.name);
    return error << "has no " << fault.what << " '" << fault.name << "'"
                 << suggest(fault.name, known);
  }
}
