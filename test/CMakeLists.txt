find_package(GTest REQUIRED)
add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(sim)

if(FUSE_BUILD_COMPILER)
  add_subdirectory(dialect)
  add_subdirectory(drr)
  add_subdirectory(e2e)

  find_program(FUSE_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND ${FUSE_LIT} --verbose --succinct ${CMAKE_CURRENT_BINARY_DIR})
endif()
