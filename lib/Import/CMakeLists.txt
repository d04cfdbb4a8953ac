find_package(Protobuf REQUIRED)
find_file(FUSE_ONNX_PROTO onnx/onnx.proto REQUIRED)

get_filename_component(proto_dir ${FUSE_ONNX_PROTO} DIRECTORY)
add_custom_command(
  OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:. -I ${proto_dir} ${FUSE_ONNX_PROTO}
  DEPENDS ${FUSE_ONNX_PROTO})
add_custom_command(
  OUTPUT PaddleTensor.pb.cc PaddleTensor.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:. -I ${CMAKE_CURRENT_SOURCE_DIR} PaddleTensor.proto
  DEPENDS PaddleTensor.proto)
add_library(FuseImportProtos STATIC onnx.pb.cc PaddleTensor.pb.cc)
set_target_properties(FuseImportProtos PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(FuseImportProtos SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(FuseImportProtos PUBLIC protobuf::libprotobuf-lite)

add_library(FuseImport STATIC
  Einsum.cpp
  Fold.cpp
  GraphBuilder.cpp
  MainFunction.cpp
  NodeConverter.cpp
  Npy.cpp
  OnnxAttentionOps.cpp
  OnnxControlFlow.cpp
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
  PaddleElementwiseOps.cpp
  PaddleImporter.cpp
  PaddleLayerOps.cpp
  PaddleNode.cpp
  PaddleProgram.cpp
  PaddleShapeOps.cpp
  PaddleWeights.cpp
  Patterns.cpp
  RegularIndices.cpp
  Sizes.cpp
  Weights.cpp)
target_include_directories(FuseImport PUBLIC include)
target_link_libraries(FuseImport PUBLIC FuseDialect FuseKernels PRIVATE FuseImportProtos)
fuse_use_mlir(FuseImport)
