find_package(Protobuf REQUIRED)
find_file(FUSE_ONNX_PROTO onnx/onnx.proto REQUIRED)

get_filename_component(proto_dir ${FUSE_ONNX_PROTO} DIRECTORY)
add_custom_command(
  OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:. -I ${proto_dir} ${FUSE_ONNX_PROTO}
  DEPENDS ${FUSE_ONNX_PROTO})
add_library(FuseOnnxProto STATIC onnx.pb.cc)
set_target_properties(FuseOnnxProto PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(FuseOnnxProto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(FuseOnnxProto PUBLIC protobuf::libprotobuf-lite)

add_library(FuseImport STATIC
  Fold.cpp
  GraphBuilder.cpp
  NodeConverter.cpp
  Npy.cpp
  OnnxAttentionOps.cpp
  OnnxControlFlow.cpp
  OnnxEinsum.cpp
  OnnxElementwiseOps.cpp
  OnnxFile.cpp
  OnnxImporter.cpp
  OnnxIndexOps.cpp
  OnnxMathOps.cpp
  OnnxNode.cpp
  OnnxNormOps.cpp
  OnnxOpaqueOps.cpp
  OnnxResize.cpp
  OnnxSequenceOps.cpp
  OnnxShapeOps.cpp
  OnnxWindowOps.cpp
  Patterns.cpp
  RegularIndices.cpp
  Weights.cpp)
target_include_directories(FuseImport PUBLIC include)
target_link_libraries(FuseImport PUBLIC FuseDialect FuseKernels PRIVATE FuseOnnxProto)
fuse_use_mlir(FuseImport)
