// A dialect in which a test may make up ops.
//
// Any `mock` op exists, with any operands, results and attributes. It has side
// effects if it carries a `ring_id` other than -1, as Paddle's collectives do,
// and is pure otherwise. `mock.add` and `mock.multiply` are commutative, and
// have one result and no attributes. Only they are erased when unused, since
// MLIR takes any unregistered op for a possible terminator.

#ifndef FUSE_TEST_DRR_MOCK_MOCKDIALECT_H
#define FUSE_TEST_DRR_MOCK_MOCKDIALECT_H

#include "mlir/IR/DialectRegistry.h"

namespace fuse::mock {

void registerMockDialect(mlir::DialectRegistry &registry);

} // namespace fuse::mock

#endif // FUSE_TEST_DRR_MOCK_MOCKDIALECT_H
