# Sets HAVE_CUDA and HAVE_NCCL.
if(ROWBLOCK_CUDA STREQUAL "OFF")
  return()
endif()

# NVIDIA's packages leave nvcc off the PATH.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  if(NOT NVCC AND ROWBLOCK_CUDA STREQUAL "AUTO")
    message(STATUS "No CUDA Toolkit found: building the CPU back end alone")
    return()
  elseif(NOT NVCC)
    message(FATAL_ERROR "ROWBLOCK_CUDA is ON, but nvcc was not found; put it on the PATH")
  endif()
  set(CMAKE_CUDA_COMPILER ${NVCC} CACHE FILEPATH "The CUDA compiler")
endif()

# Code for sm_86 also runs on sm_89, and the driver compiles the PTX of 90 for anything newer.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;86-real;90" CACHE STRING "GPUs to compile for")
  set(has_default_gpus ON)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None) # see rb_cuda_runtime
enable_language(CUDA)
# CUDA 13 cannot compile for the V100.
if(has_default_gpus AND CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
  set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE "70-real;${CMAKE_CUDA_ARCHITECTURES}")
endif()
# Hopper's own instructions need code for sm_90a, which runs on just the cards that sm_90 does.
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90-real$" "90a-real")
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90$" "90a-real;90-virtual")
find_package(CUDAToolkit REQUIRED)
if(CUDAToolkit_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "rowblock needs CUDA 12 or later, and found ${CUDAToolkit_VERSION}; install "
                      "a newer toolkit, or build for the CPU alone with -DROWBLOCK_CUDA=OFF")
endif()
set(HAVE_CUDA ON)

# The library hides a runtime of its own. A process can load only one shared runtime of a major
# version, and PyTorch may need a newer one. The run path lets dlopen find the others.
add_library(rb_cuda_runtime INTERFACE)
target_link_libraries(rb_cuda_runtime INTERFACE
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>,CUDA::cudart_static,CUDA::cudart>)
target_link_directories(rb_cuda_runtime INTERFACE ${CUDAToolkit_LIBRARY_DIR})

if(ROWBLOCK_NCCL AND MPI_C_FOUND)
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_HOME PATH_SUFFIXES lib)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME
            PATH_SUFFIXES include)
  if(NCCL_LIBRARY AND NCCL_INCLUDE_DIR)
    set(HAVE_NCCL ON)
  endif()
endif()
