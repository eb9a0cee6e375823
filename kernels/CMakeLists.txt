add_library(rb_kernels STATIC
  digits.c method_blas.c method_direct.c method_filter.c method_int8.c method_patches.c
  guard.c method_planes.c moduli.c
  tile.c tile_kinship.c tile_matmul.c tile_outer.c tile_pairwise.c tile_rule.c
  cpu/backend.c cpu/direct_f32.c cpu/direct_f64.c cpu/entrywise.c cpu/evaluator.c cpu/filter.c
  cpu/calls.c cpu/gemm.c cpu/int8.c cpu/join.c cpu/keep.c cpu/planes.c cpu/rows.c)
# A node's lanes hold integers or doubles, as the node has it.
set_source_files_properties(cpu/evaluator.c cpu/join.c PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
target_include_directories(rb_kernels SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(rb_kernels PUBLIC rb_base PRIVATE OpenMP::OpenMP_C ${OPENBLAS_LIBRARY})

if(HAVE_CUDA)
  target_sources(rb_kernels PRIVATE
    cuda/backend.c cuda/blas_library.c cuda/gemm.c cuda/gpus.c cuda/join.c cuda/library.c
    cuda/rule_build.c cuda/rule_source.c
    cuda/buckets.cu cuda/direct.cu cuda/entrywise.cu cuda/int8.cu cuda/pairs.cu cuda/rescue.cu
    cuda/calls.cu cuda/rows.cu cuda/sift.cu cuda/study.cu cuda/survivors.cu cuda/top.cu
    cuda/planes.cu)
  embed_texts(rule_texts.h cuda/rule_arguments.h cuda/rule_prelude.cuh cuda/rule_kernels.cuh)
  target_include_directories(rb_kernels SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(rb_kernels PRIVATE CUDA::cudart ${CMAKE_DL_LIBS})
else()
  target_sources(rb_kernels PRIVATE cuda_absent.c)
endif()
