/* cuBLAS, which a job that needs it loads while its GPU starts. */
#pragma once

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/library.h"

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

typedef struct {
    RB_FOR_EACH_CUBLAS_CALL(RB_LIBRARY_POINTER)
} rb_cublas_calls;

/* Valid once rb_cublas_load() has succeeded. */
extern rb_cublas_calls rb_cublas;

/* Any thread may call it, any number of times. */
rb_status rb_cublas_load(void);
