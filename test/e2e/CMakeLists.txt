# The tools as users run them. CTest looks on the PATH for a Python that has the
# packages of tools/requirements.txt, as `tools/dev test` arranges.

function(add_e2e_test name device)
  add_test(NAME ${name}
    COMMAND python3 -B -m pytest --quiet -p no:cacheprovider
            --tools=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} --device=${device}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

add_e2e_test(e2e-cpu cpu)
if(FUSE_HAS_CUDA)
  add_e2e_test(e2e-cuda-sim cuda)
  set_tests_properties(e2e-cuda-sim PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/sim)
endif()
