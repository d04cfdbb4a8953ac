//===- FuseOps.td - What kernel selection leaves beside linalg ------------===//

#ifndef FUSE_DIALECT_FUSEOPS_TD
#define FUSE_DIALECT_FUSEOPS_TD

include "fuse/Dialect/PdBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"

def Fuse_Dialect : Dialect {
  let name = "fuse";
  let cppNamespace = "::fuse";
  let summary = "Kernel calls on explicit views, with symbolic sizes";
  let dependentDialects = ["::fuse::pd::PdDialect"];
}

class Fuse_Op<string mnemonic, list<Trait> traits = []>
    : Op<Fuse_Dialect, mnemonic, !listconcat([Pure], traits)>;

def Fuse_EmptyOp : Fuse_Op<"empty"> {
  let summary = "A destination, whose type gives its size";
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Fuse_SizeOp : Fuse_Op<"size"> {
  let summary = "The value of a symbolic size";
  let arguments = (ins Pd_DimAttr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
}

def Fuse_RandomStateOp : Fuse_Op<"random_state"> {
  let summary = "The seed and the step, which the runtime gives to each run";
  let results = (outs StaticShapeTensorOf<[I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Fuse_ViewOp : Fuse_Op<"view", [AllElementTypesMatch<["base", "result"]>]> {
  let summary = "Reads a tensor through an offset and strides, without a copy";
  let description = [{
    Element `i` of the result is element `offset + sum(i * strides)` of `base`
    in row-major order.
  }];
  let arguments = (ins AnyRankedTensor:$base, Pd_DimAttr:$offset,
                       Pd_DimsAttr:$strides);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $base `offset` $offset `strides` $strides attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Fuse_CallOp : Fuse_Op<"call",
    [AttrSizedOperandSegments, DestinationStyleOpInterface]> {
  let summary = "Runs one kernel of the C ABI";
  let description = [{
    `fields` names the field of the kernel's argument struct that each operand
    fills, inputs first. `options` holds the struct's scalar fields.
  }];
  let arguments = (ins StrAttr:$kernel, StrArrayAttr:$fields,
                       Variadic<AnyRankedTensor>:$inputs,
                       Variadic<AnyRankedTensor>:$outputs,
                       DictionaryAttr:$options);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel $fields $options `ins` `(` $inputs `)` `outs` `(` $outputs `)`
    attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }
  }];
}

#endif // FUSE_DIALECT_FUSEOPS_TD
