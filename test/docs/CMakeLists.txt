# Compiles the C++ fences of the docs. The lit tests beside this file run the other examples.
function(read_cpp_fences page prefix suffix output)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(code "")
  while(text MATCHES "\n```c\\+\\+\n([^`]*)```(.*)")
    string(APPEND code "${prefix}${CMAKE_MATCH_1}${suffix}")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
  if(NOT code)
    message(FATAL_ERROR "docs/${page} has no C++ example")
  endif()
  set(${output} "${code}" PARENT_SCOPE)
endfunction()

# The tutorial has a whole program, and the reference has the bodies of functions.
read_cpp_fences(tutorial.md "" "" program)
file(CONFIGURE OUTPUT Tutorial.cpp CONTENT "@program@" @ONLY)
read_cpp_fences(rules.md "[](MLIRContext *context, ModuleOp module) -> LogicalResult {\n" "},\n" EXAMPLES)
configure_file(Reference.cpp.in Reference.cpp @ONLY)

add_executable(fuse-contract
  ${CMAKE_CURRENT_BINARY_DIR}/Reference.cpp ${CMAKE_CURRENT_BINARY_DIR}/Tutorial.cpp)
target_link_libraries(fuse-contract PRIVATE FuseDRR)
fuse_use_mlir(fuse-contract)
