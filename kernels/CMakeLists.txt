file(GLOB sources CONFIGURE_DEPENDS *.c cpu/*.c)
list(FILTER sources EXCLUDE REGEX cuda_absent)
add_library(rb_kernels STATIC ${sources})
# A node's lanes hold integers or doubles, as the node has it.
set_source_files_properties(cpu/evaluator.c cpu/join.c PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
target_include_directories(rb_kernels SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(rb_kernels PUBLIC rb_base PRIVATE OpenMP::OpenMP_C ${OPENBLAS_LIBRARY})

if(HAVE_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.c cuda/*.cu)
  target_sources(rb_kernels PRIVATE ${sources})
  set_source_files_properties(cuda/gpus.c PROPERTIES
    COMPILE_DEFINITIONS RB_CUDA_VERSION="${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
  embed_texts(rule_texts.h cuda/rule_arguments.h cuda/rule_prelude.cuh cuda/rule_kernels.cuh)
  target_include_directories(rb_kernels SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(rb_kernels PRIVATE rb_cuda_runtime ${CMAKE_DL_LIBS})
else()
  target_sources(rb_kernels PRIVATE cuda_absent.c)
endif()
