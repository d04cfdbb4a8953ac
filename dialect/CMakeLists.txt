set(generated ${CMAKE_CURRENT_BINARY_DIR}/include/fuse/Dialect)
file(MAKE_DIRECTORY ${generated})
set(includes EXTRA_INCLUDES ${CMAKE_CURRENT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})

macro(fuse_tablegen output)
  tablegen(MLIR include/fuse/Dialect/${output} ${ARGN} ${includes})
endmacro()

set(LLVM_TARGET_DEFINITIONS include/fuse/Dialect/Pd.td)
fuse_tablegen(PdDialect.h.inc -gen-dialect-decls -dialect=pd)
fuse_tablegen(PdDialect.cpp.inc -gen-dialect-defs -dialect=pd)
fuse_tablegen(PdAttributes.h.inc -gen-attrdef-decls -attrdefs-dialect=pd)
fuse_tablegen(PdAttributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=pd)
fuse_tablegen(PdTypes.h.inc -gen-typedef-decls -typedefs-dialect=pd)
fuse_tablegen(PdTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=pd)
fuse_tablegen(PdOps.h.inc -gen-op-decls)
fuse_tablegen(PdOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS include/fuse/Dialect/FuseOps.td)
fuse_tablegen(FuseDialect.h.inc -gen-dialect-decls -dialect=fuse)
fuse_tablegen(FuseDialect.cpp.inc -gen-dialect-defs -dialect=fuse)
fuse_tablegen(FuseOps.h.inc -gen-op-decls)
fuse_tablegen(FuseOps.cpp.inc -gen-op-defs)
add_custom_target(FuseDialectGenerated DEPENDS ${TABLEGEN_OUTPUT})

add_library(FuseDialect STATIC
  lib/Dim.cpp
  lib/FuseOps.cpp
  lib/PdAttentionOps.cpp
  lib/PdAttributes.cpp
  lib/PdBlockOps.cpp
  lib/PdDialect.cpp
  lib/PdFusedOps.cpp
  lib/PdGradOps.cpp
  lib/PdOps.cpp
  lib/Shape.cpp)
add_dependencies(FuseDialect FuseDialectGenerated)
target_include_directories(FuseDialect PUBLIC include)
target_include_directories(FuseDialect SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
fuse_use_mlir(FuseDialect)
