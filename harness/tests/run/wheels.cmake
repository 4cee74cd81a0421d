cmake_minimum_required(VERSION 3.20)
project(linked CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(linked main.cu)
set_target_properties(linked PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
target_link_libraries(linked CUDA::cudart nvfatbin)
# Linking with the stub is enough: the program must start on a machine with no driver.
target_link_libraries(linked -Wl,--as-needed CUDA::cuda_driver)
