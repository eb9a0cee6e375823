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
#include "kernels/gpu_sizes.h"
#include "kernels/join.h"
#include "kernels/search.h"

typedef struct rb_cublas rb_cublas; /* the loaded calls and the handles, private to gemm.c */

typedef struct {
    cudaStream_t streams[RB_STREAMS];
    cudaEvent_t started, finished; /* around the compute stream's work */

    int *scan_result;            /* on the device */
    struct rb_rule_module *rule; /* once one is compiled */

    /* Created on first use, so that jobs without a product never pay for cuBLAS. */
    rb_cublas *blas;
    pthread_t blas_loader;
    bool has_blas_loader;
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

rb_status rb_cuda_convert(rb_device *device, rb_view to, rb_view from, rb_adjustment adjustment);
rb_status rb_cuda_mirror(rb_device *device, rb_view square);
rb_status rb_cuda_add(rb_device *device, rb_view to, rb_view from, bool as_sums);
rb_status rb_cuda_add_row_sums(rb_device *device, rb_view from, rb_sum *sums, bool first);

rb_status rb_cuda_unpack(rb_device *device, rb_view to, const uint8_t *packed);
rb_status rb_cuda_divide(rb_device *device, const rb_division *division);

rb_status rb_cuda_find_row_stats(rb_device *device, const rb_stats_pass *pass);
rb_status rb_cuda_add_squares(rb_device *device, rb_view rows, rb_row_stats *stats, bool first);
rb_status rb_cuda_pack_words(rb_device *device, rb_view to, rb_view rows, bool is_split);
rb_status rb_cuda_gather(rb_device *device, rb_view to, rb_view from, const int32_t *rows);

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type);
void *rb_cuda_preload_blas(void *unused); /* for a thread of its own, while the GPU starts */
rb_status rb_cuda_close_blas(rb_context *ctx, const rb_cublas *blas);
rb_status rb_cuda_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate);
rb_status rb_cuda_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b);

rb_status rb_cuda_direct(rb_device *device, const rb_direct *call);
rb_status rb_cuda_rescue(rb_device *device, const rb_direct *call, const rb_rescue *memory);

rb_status rb_cuda_clear_top(rb_device *device, const rb_top *top);
rb_status rb_cuda_add_to_top(rb_device *device, const rb_top *top, const rb_candidates *candidates);
rb_status rb_cuda_sort_top(rb_device *device, const rb_top *top);
rb_status rb_cuda_list_top(rb_device *device, const rb_top *top, rb_view to, int64_t first_place);

rb_status rb_cuda_count_pairs(rb_device *device, const rb_candidates *candidates, int64_t *counts);
rb_status rb_cuda_list_pairs(rb_device *device, const rb_candidates *candidates,
                             const int64_t *starts, rb_span window, rb_pair *pairs);

bool rb_cuda_can_sift(int major, int minor);
rb_status rb_cuda_round_rows(rb_device *device, const rb_filter *filter, bool of_b);
rb_status rb_cuda_sift(rb_device *device, const rb_filter *filter, rb_span places);
rb_status rb_cuda_prune(rb_device *device, const rb_filter *filter);
rb_status rb_cuda_refine(rb_device *device, const rb_filter *filter);

extern const rb_join_table rb_cuda_join;
rb_status rb_cuda_load_buckets(rb_device *device);
rb_status rb_cuda_sort_buckets(rb_device *device, const rb_join *join);

rb_status rb_cuda_int8_range(rb_device *device, rb_view from, int *largest);
rb_status rb_cuda_make_digits(rb_device *device, rb_view digits, rb_view x, const int64_t *weights,
                              bool by_call);
rb_status rb_cuda_combine(rb_device *device, rb_view c, rb_view sums, int digits, double unit,
                          bool accumulate);

rb_status rb_cuda_find_ranges(rb_device *device, const rb_factor *factor, rb_row_range *ranges);
rb_status rb_cuda_make_slices(rb_device *device, const rb_slice_call *call);
rb_status rb_cuda_rebuild(rb_device *device, const rb_rebuilding *call);

rb_status rb_cuda_naive(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate,
                        rb_threads block);
rb_status rb_cuda_tiled_any_block(rb_device *device, const rb_direct *call);
rb_status rb_cuda_owners(rb_device *device, rb_owner *table, rb_shape shape, rb_threads block);

#ifdef __cplusplus
}
#endif
