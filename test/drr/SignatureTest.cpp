// What the checks at load learn about upstream ops.

#include "Fixture.h"

using namespace mlir;
using namespace fuse::drr;

using SignatureTest = RuleTest;

/// The checks run verifiers on stand-in ops, and each must survive that.
TEST_F(SignatureTest, EveryUpstreamOpCanBeProbed) {
  context.loadAllAvailableDialects();
  RuleSet rules(&context);
  for (RegisteredOperationName op : context.getRegisteredOperations())
    (void)rules.addText(("rule R { source { y = " + op.getStringRef() +
                         "(a, b, c, d, e, f, g, h, i, none) } result {} }")
                            .str(),
                        "test.drr");
  for (const char *fact :
       {"'arith.cmpf' requires the attribute 'predicate'",
        "'tosa.transpose' requires the attribute 'perms'",
        "'arith.addf' has 2 operand(s), not 9",
        "'math.sincos' has 2 result(s), not 1",
        "'tensor.extract_slice' has at most 4 operand(s), not 10; only a "
        "variadic operand that comes first"})
    EXPECT_TRUE(StringRef(errors).contains(fact)) << fact;
  for (const char *slander :
       {"requires the attribute 'fastmath'", "'memref.alloc' has at most",
        "'tensor.concat' has at most"})
    EXPECT_FALSE(StringRef(errors).contains(slander)) << slander;
}
