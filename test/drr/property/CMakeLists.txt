add_executable(fuse-drr-property-tests
  Listing.cpp
  NaiveMatcher.cpp
  PropertyTest.cpp
  RandomGraph.cpp
  RandomRule.cpp
  SampleRule.cpp)
target_link_libraries(fuse-drr-property-tests PRIVATE FuseDRR FuseMockDialect GTest::gmock_main)
fuse_use_mlir(fuse-drr-property-tests)

add_test(NAME drr-property COMMAND fuse-drr-property-tests)
