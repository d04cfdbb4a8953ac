//===- PdBase.td - The pd dialect, its attributes and op classes ----------===//

#ifndef FUSE_DIALECT_PDBASE_TD
#define FUSE_DIALECT_PDBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/TensorEncoding.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Pd_Dialect : Dialect {
  let name = "pd";
  let cppNamespace = "::fuse::pd";
  let summary = "Paddle-like tensor ops with symbolic shapes";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{ void registerAttributesAndTypes(); }];
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

def Pd_DimAttr : AttrDef<Pd_Dialect, "Dim"> {
  let mnemonic = "dim";
  let summary = "a symbolic size";
  let description = [{
    An integer polynomial over symbols, such as `#pd.dim<past + 2 * seq>`, with
    `floordiv(a, b)` and `min(a, b)` as opaque terms.
  }];
  let parameters = (ins "::fuse::pd::Dim":$value);
  let genAccessors = 0;
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{ const Dim &getValue() const; }];
}

def Pd_DimsAttr : AttrDef<Pd_Dialect, "Dims",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "dims";
  let summary = "a list of symbolic sizes";
  let description = [{
    As a tensor's encoding it gives every dimension, as in
    `tensor<?x?x768xf32, #pd.dims<batch, past + seq, 768>>`.
  }];
  let parameters = (ins ArrayRefParameter<"DimAttr">:$dims);
  let hasCustomAssemblyFormat = 1;
  let builders = [AttrBuilder<(ins "::llvm::ArrayRef<Dim>":$values)>];
  let extraClassDeclaration = [{ Shape getValues() const; }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

defvar Pd_Floats = [F16, BF16, F32, F64];
defvar Pd_Integers = [I8, I16, I32, I64, UI8, UI16, UI32, UI64];

def Pd_MaskType : TypeDef<Pd_Dialect, "Mask"> {
  let mnemonic = "mask";
  let summary = "a list of mask steps";
}

def Pd_Tensor : RankedTensorOf<!listconcat(Pd_Floats, Pd_Integers, [I1]), [],
    "ranked tensor">;
def Pd_NumberTensor : RankedTensorOf<!listconcat(Pd_Floats, Pd_Integers), [],
    "ranked tensor">;
def Pd_FloatTensor : RankedTensorOf<Pd_Floats>;
// A tensor as a mask is short for the one step that adds it.
def Pd_Mask : AnyTypeOf<[Pd_FloatTensor, Pd_MaskType]>;
def Pd_BoolTensor : RankedTensorOf<[I1]>;
def Pd_IndexTensor : RankedTensorOf<[I32, I64]>;
class Pd_Static<Type tensor> : ConfinedType<tensor, [HasStaticShapePred],
    "statically shaped " # tensor.summary, "::mlir::RankedTensorType">;

//===----------------------------------------------------------------------===//
// Op classes
//===----------------------------------------------------------------------===//

class Pd_Op<string mnemonic, list<Trait> traits = []>
    : Op<Pd_Dialect, mnemonic, !listconcat([Pure], traits)> {
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

// An op whose result types follow from its operands and attributes. Its one
// function, `inferTypes`, serves both type inference and the verifier.
class Pd_InferredOp<string mnemonic, list<Trait> traits = [],
                    code inferBody = ""> : Pd_Op<mnemonic,
    !listconcat(traits, [DeclareOpInterfaceMethods<InferTypeOpInterface>])> {
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static ::llvm::LogicalResult inferTypes(Adaptor op, EmitError emitError,
        ::llvm::SmallVectorImpl<::mlir::Type> &types)
  }] # !if(!empty(inferBody), ";", "{" # inferBody # "}") # [{
    static bool isCompatibleReturnTypes(::mlir::TypeRange lhs,
                                        ::mlir::TypeRange rhs) {
      return detail::areCompatible(lhs, rhs);
    }
  }];
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(::mlir::MLIRContext *,
        std::optional<::mlir::Location> location, ::mlir::ValueRange operands,
        ::mlir::DictionaryAttr attributes, ::mlir::OpaqueProperties properties,
        ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      return detail::runInference(location, getOperationName(), operands,
          [&](EmitError emitError) {
            return inferTypes(Adaptor(operands, attributes, properties, regions),
                              emitError, types);
          });
    }

    ::llvm::LogicalResult $cppClass::verify() {
      ::llvm::SmallVector<::mlir::Type, 3> types;
      if (failed(inferTypes(Adaptor(*this), [&] { return emitOpError(); }, types)))
        return ::mlir::failure();
      return detail::verifyResultTypes(*this, types);
    }
  }];
}

#endif // FUSE_DIALECT_PDBASE_TD
