add_library(FuseMockDialect STATIC MockDialect.cpp)
target_include_directories(FuseMockDialect PUBLIC .)
fuse_use_mlir(FuseMockDialect)

add_library(FuseMockPlugin MODULE Plugin.cpp)
target_link_libraries(FuseMockPlugin PRIVATE FuseMockDialect)
fuse_use_mlir(FuseMockPlugin)
