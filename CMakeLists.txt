cmake_minimum_required(VERSION 3.22)
project(rowblock VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "matrix products, kinship and pairwise distances on many GPUs")

set(ROWBLOCK_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(ROWBLOCK_MPI AUTO CACHE STRING "Build for several ranks: AUTO, ON or OFF")
option(ROWBLOCK_NCCL "Use NCCL if it is found" ON)
option(ROWBLOCK_LIBDEFLATE "Inflate with libdeflate if it is found" ON)
option(ROWBLOCK_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Embed.cmake)
include(cmake/Flags.cmake)

add_subdirectory(src/base)
add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(mpi)
add_subdirectory(src)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
