find_package(GTest REQUIRED)
add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(sim)
