// What the engine learns of the upstream dialects' enums.

#include "Fixture.h"

using namespace mlir;
using namespace fuse::drr;

using EnumTest = RuleTest;

/// Learning runs printers on stand-in ops and parsers on wrong names, and each
/// must survive that.
TEST_F(EnumTest, EveryUpstreamAttributeCanBeProbed) {
  context.loadAllAvailableDialects();
  for (RegisteredOperationName op : context.getRegisteredOperations()) {
    RuleSet rules(&context);
    std::string attributes;
    for (StringAttr name : op.getAttributeNames())
      attributes += (attributes.empty() ? "" : ", ") + name.str() + " = \"?\"";
    if (!attributes.empty())
      (void)rules.addText(("rule R { source { " + op.getStringRef() + "() {" +
                           attributes + "} } result {} }")
                              .str(),
                          "test.drr");
  }
  for (const char *fact : {
           R"('arith.cmpi' has no case '?'; it is one of "eq", "ne", "slt")",
           R"('llvm.fcmp' has no case '?'; it is one of "_false", "oeq")",
           R"('index.cmp' has no case '?'; it is one of "eq", "ne")",
           R"('gpu.thread_id' has no case '?'; it is one of "x", "y", "z")",
           R"('math.exp' has no case '?'; it is one of "none", "reassoc")",
           R"('memref.atomic_rmw' has no case '?'; it is one of "addf")",
           R"('vector.reduction' has no case '?'; it is one of "add")",
           R"('dim' of 'tensor.concat' is a number, not a string)",
       })
    EXPECT_TRUE(StringRef(errors).contains(fact)) << fact;
}
