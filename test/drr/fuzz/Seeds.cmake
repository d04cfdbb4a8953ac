# Writes each rule and fragment in the library, the docs and the lit tests under ROOT to corpus/.
file(GLOB files ${ROOT}/rules/*.drr ${ROOT}/docs/*.md ${ROOT}/test/drr/*.mlir ${ROOT}/test/drr/*.test)
foreach(file IN LISTS files)
  file(READ ${file} text)
  # A seed ends at a closing brace that ends a line which is not indented.
  while(text MATCHES "\n((rule|fragment) ([^\n]*}\n|[^\n]*\n( [^\n]*\n|\n)*}\n))(.*)")
    string(MD5 name "${CMAKE_MATCH_1}")
    file(WRITE corpus/${name} "${CMAKE_MATCH_1}")
    set(text "\n${CMAKE_MATCH_5}")
  endwhile()
endforeach()
