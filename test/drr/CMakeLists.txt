add_executable(fuse-drr-tests
  AdapterTest.cpp
  BuilderTest.cpp
  ChoiceTest.cpp
  DriverTest.cpp
  EnumTest.cpp
  FusedAttentionTest.cpp
  LambdaTest.cpp
  ManyUsersTest.cpp
  ParityTest.cpp
  PriorityTest.cpp
  RepetitionTest.cpp
  ShadowTest.cpp
  SignatureTest.cpp
  TextTest.cpp)
target_link_libraries(fuse-drr-tests PRIVATE FuseDRR FuseMockDialect GTest::gmock_main)
target_compile_definitions(fuse-drr-tests PRIVATE FUSE_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs")
fuse_use_mlir(fuse-drr-tests)

add_test(NAME drr COMMAND fuse-drr-tests)

add_subdirectory(mock)
add_subdirectory(property)
add_subdirectory(fuzz)

# On its own, since it replaces malloc.
add_executable(fuse-drr-allocation-tests AllocationTest.cpp)
target_link_libraries(fuse-drr-allocation-tests PRIVATE FuseDRR GTest::gmock_main)
fuse_use_mlir(fuse-drr-allocation-tests)

add_test(NAME drr-allocation COMMAND fuse-drr-allocation-tests)
add_test(NAME engine-benchmark COMMAND fuse-bench-engine --quick)
