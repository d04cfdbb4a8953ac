// Spells a rule's parts, and the values that they take, as rule text does.

#ifndef FUSE_DRR_PRINT_H
#define FUSE_DRR_PRINT_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

std::string toString(const Expr &expr);
/// Such as "[*B, K] of f32"; empty if nothing is stated.
std::string toString(const TypeSpec &type);
std::string toString(const Datum &datum);

} // namespace fuse::drr

#endif // FUSE_DRR_PRINT_H
