/* What the C and the CUDA files of this folder share. backend.h describes the table's entries. */
#pragma once

#include <cuda_runtime_api.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "base/packed.h"
#include "kernels/entries.h"
#include "kernels/gpu_sizes.h"
#include "kernels/join.h"

typedef struct rb_cublas rb_cublas; /* the loaded calls and the handles, private to gemm.c */

typedef struct {
    cudaStream_t streams[RB_STREAMS];
    cudaEvent_t started, finished; /* around the compute stream's work */

    int *scan_result;            /* on the device */
    struct rb_rule_module *rule; /* the last that was compiled, or NULL */

    /* Created on first use, so that jobs without a product never pay for cuBLAS. */
    rb_cublas *blas;
    pthread_t blas_loader;
    bool has_blas_loader;
    bool has_rehearsed[RB_TYPES]; /* a product of that type */
} rb_cuda_state;

static inline rb_cuda_state *rb_cuda(const rb_device *device) {
    return (rb_cuda_state *)device->state;
}

static inline cudaStream_t rb_cuda_compute_stream(const rb_device *device) {
    return rb_cuda(device)->streams[RB_STREAM_COMPUTE];
}

rb_status rb_cuda_check(rb_context *ctx, cudaError_t error, const char *call);
#define RB_CUDA_TRY(ctx, call) RB_TRY(rb_cuda_check(ctx, (call), #call))

/* Follows every kernel launch. */
#define RB_CUDA_LAUNCHED(ctx, kernel) rb_cuda_check(ctx, cudaGetLastError(), "launching " kernel)

/* CUDA loads a file's kernels when one of them is first needed. These bring that forward. */
rb_status rb_cuda_load_entrywise(rb_context *ctx);
rb_status rb_cuda_load_int8(rb_context *ctx);
rb_status rb_cuda_load_slices(rb_context *ctx);
rb_status rb_cuda_load_calls(rb_context *ctx);
rb_status rb_cuda_load_direct(rb_context *ctx, rb_metric metric, rb_type sum_type);
rb_status rb_cuda_load_rescue(rb_context *ctx);
rb_status rb_cuda_load_rows(rb_context *ctx);
rb_status rb_cuda_load_top(rb_context *ctx);
rb_status rb_cuda_load_pairs(rb_context *ctx);
rb_status rb_cuda_load_sift(rb_context *ctx);
rb_status rb_cuda_load_survivors(rb_context *ctx);

RB_FOR_EACH_KERNEL(RB_DECLARE_KERNEL, cuda)
RB_FOR_EACH_SEARCH_KERNEL(RB_DECLARE_SEARCH_KERNEL, cuda)

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type);
void *rb_cuda_preload_blas(void *unused); /* for a thread of its own, while the GPU starts */
rb_status rb_cuda_close_blas(rb_context *ctx, const rb_cublas *blas);

bool rb_cuda_can_sift(int major, int minor);
rb_status rb_cuda_tiled_any_block(rb_device *device, const rb_direct *call);

extern const rb_join_table rb_cuda_join;
void rb_cuda_unload_rule(rb_device *device);
rb_status rb_cuda_load_buckets(rb_device *device);
rb_status rb_cuda_sort_buckets(rb_device *device, const rb_join *join);

#ifdef __cplusplus
}
#endif
