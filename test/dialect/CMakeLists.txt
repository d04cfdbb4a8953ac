add_executable(fuse-dialect-tests DimTest.cpp)
target_link_libraries(fuse-dialect-tests PRIVATE FuseDialect GTest::gtest_main)
fuse_use_mlir(fuse-dialect-tests)

add_test(NAME dialect COMMAND fuse-dialect-tests)
