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
#include "kernels/tree.h"

typedef struct rb_cublas rb_cublas;     /* the loaded calls and the handles, private to gemm.c */
typedef struct rb_cusolver rb_cusolver; /* and to eigensolver.c */

typedef struct {
    cudaStream_t streams[RB_STREAMS];
    cudaEvent_t started, finished; /* around the compute stream's work */

    void *scan_result; /* on the device, and as large as an rb_entry_range */
    bool has_mma;
    void *encode_tensor_map;     /* the driver's call, if wgmma can run; else NULL */
    struct rb_rule_module *rule; /* the last that was compiled, or NULL */

    /* Created on first use, so that jobs without a product never pay for cuBLAS. */
    rb_cublas *blas;
    pthread_t blas_loader;
    bool has_blas_loader;
    bool has_rehearsed[RB_TYPES]; /* a product of that type */
    rb_cusolver *solver;
} rb_cuda_state;

static inline rb_cuda_state *rb_cuda(const rb_device *device) {
    return (rb_cuda_state *)device->state;
}

static inline cudaStream_t rb_cuda_compute_stream(const rb_device *device) {
    return rb_cuda(device)->streams[RB_STREAM_COMPUTE];
}

static inline bool rb_cuda_has_wgmma(const rb_device *device) {
    return rb_cuda(device)->encode_tensor_map != NULL;
}

rb_status rb_cuda_check(rb_context *ctx, cudaError_t error, const char *call);
#define RB_CUDA_TRY(ctx, call) RB_TRY(rb_cuda_check(ctx, (call), #call))

/* Waits for the compute stream, and copies the start of `scan_result` to the host. */
rb_status rb_cuda_read_scan(rb_device *device, void *to, int64_t bytes);

/* Follows every kernel launch. */
#define RB_CUDA_LAUNCHED(ctx, kernel) rb_cuda_check(ctx, cudaGetLastError(), "launching " kernel)

/* CUDA loads a file's kernels when one of them is first needed. These bring that forward. */
rb_status rb_cuda_load_entrywise(rb_context *ctx);
rb_status rb_cuda_load_complex(rb_device *device);
rb_status rb_cuda_load_planes(rb_device *device);
rb_status rb_cuda_load_int8(rb_context *ctx);
rb_status rb_cuda_load_slices(rb_context *ctx);
rb_status rb_cuda_load_calls(rb_context *ctx);
rb_status rb_cuda_load_direct(rb_context *ctx, rb_metric metric, rb_type sum_type);
rb_status rb_cuda_load_rescue(rb_context *ctx);
rb_status rb_cuda_load_rows(rb_context *ctx);
rb_status rb_cuda_load_top(rb_context *ctx);
rb_status rb_cuda_load_pairs(rb_context *ctx);
rb_status rb_cuda_load_sift(rb_device *device);
rb_status rb_cuda_load_encode(rb_context *ctx);
rb_status rb_cuda_load_survivors(rb_context *ctx);
rb_status rb_cuda_load_refine(rb_context *ctx);

RB_FOR_EACH_KERNEL(RB_DECLARE_KERNEL, cuda)
RB_FOR_EACH_SEARCH_KERNEL(RB_DECLARE_SEARCH_KERNEL, cuda)

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type);
void *rb_cuda_preload_blas(void *unused); /* for a thread of its own, while the GPU starts */
rb_status rb_cuda_close_blas(rb_context *ctx, const rb_cublas *blas);

rb_status rb_cuda_load_eigensolver(rb_device *device, int64_t side, rb_view room);
void rb_cuda_await_eigensolver(rb_device *device);
rb_status rb_cuda_solve_eigenproblem(rb_device *device, const rb_eigenproblem *problem,
                                     bool *is_solved);
rb_status rb_cuda_close_eigensolver(rb_context *ctx, const rb_cusolver *solver);

bool rb_cuda_has_mma(int major, int minor);
rb_status rb_cuda_find_tensor_cores(rb_device *device);
rb_status rb_cuda_tiled_any_block(rb_device *device, const rb_direct *call);

rb_status rb_cuda_load_residues(rb_context *ctx);
RB_DECLARE_KERNEL(cuda, multiply_residues)

extern const rb_code_table rb_cuda_codes;
rb_status rb_cuda_find_entry_range(rb_device *device, rb_view a, rb_view b, rb_entry_range *range);
rb_status rb_cuda_encode(rb_device *device, const rb_encoding *call);

extern const rb_tree_table rb_cuda_tree;
rb_status rb_cuda_put_on_sphere(rb_device *device, rb_points places);
rb_status rb_cuda_build_tree(rb_device *device, rb_tree *tree);

extern const rb_join_table rb_cuda_join;
void rb_cuda_unload_rule(rb_device *device);
rb_status rb_cuda_load_buckets(rb_device *device);
rb_status rb_cuda_sort_buckets(rb_device *device, const rb_join *join);

#ifdef __cplusplus
}
#endif
