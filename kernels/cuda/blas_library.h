/* cuBLAS, loaded on demand. Linking to it would add a tenth of a second to every start, --help and
 * CPU runs included; this way a job that needs it loads it while its GPU starts. */
#ifndef RB_KERNELS_CUDA_BLAS_LIBRARY_H
#define RB_KERNELS_CUDA_BLAS_LIBRARY_H

#include "kernels/cuda/cuda.h"

#define RB_FOR_EACH_CUBLAS_CALL(X)                                                                 \
    X(cublasCreate)                                                                                \
    X(cublasDestroy)                                                                               \
    X(cublasDgemm)                                                                                 \
    X(cublasGetStatusString)                                                                       \
    X(cublasSetStream)                                                                             \
    X(cublasSetWorkspace)                                                                          \
    X(cublasSgemm)                                                                                 \
    X(cublasLtCreate)                                                                              \
    X(cublasLtDestroy)                                                                             \
    X(cublasLtMatmul)                                                                              \
    X(cublasLtMatmulDescInit_internal)                                                             \
    X(cublasLtMatmulDescSetAttribute)                                                              \
    X(cublasLtMatrixLayoutInit_internal)

#define RB_CUBLAS_POINTER(name) __typeof__(name) *(name);
typedef struct {
    RB_FOR_EACH_CUBLAS_CALL(RB_CUBLAS_POINTER)
} rb_cublas_calls;

/* Valid once rb_cublas_load() has succeeded. */
extern rb_cublas_calls rb_cublas;

/* Any thread may call it, any number of times. */
rb_status rb_cublas_load(void);

#endif
