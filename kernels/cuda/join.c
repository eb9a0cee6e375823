/* Rules on the GPU: loads a rule's compiled kernels, and launches them. */
#include "kernels/cuda/cuda.h"

#include "base/memory.h"
#include "kernels/cuda/library.h"
#include "kernels/cuda/rule_arguments.h"
#include "kernels/cuda/rule_source.h"

#include <cuda.h>
#include <stdlib.h>

#define FOR_EACH_CALL(X)                                                                           \
    X(cuFuncGetAttribute)                                                                          \
    X(cuGetErrorString)                                                                            \
    X(cuLaunchKernel)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)

enum { HASH_ROWS, COUNT_PAIRS, LIST_PAIRS, KERNELS };

typedef struct rb_rule_module {
    char *source; /* once it is loaded */
    CUmodule module;
    CUfunction kernels[KERNELS];
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
} rule_module;

enum { THREADS = 128, LANES = 32 };

static rb_status check(rb_device *device, CUresult result, const char *call) {
    const char *cause = "unknown cause";
    if (result == CUDA_SUCCESS) return RB_OK;
    rb_cuda(device)->rule->cuGetErrorString(result, &cause);
    return rb_fail(device->ctx,
                   "CUDA error in %.*s: %s; check the GPU with nvidia-smi, or use --backend cpu",
                   (int)strcspn(call, "("), call, cause);
}

#define DRIVER_TRY(call) RB_TRY(check(device, rb_cuda(device)->rule->call, #call))

void rb_cuda_unload_rule(rb_device *device) {
    rule_module *own = rb_cuda(device)->rule;
    if (own && own->module) (void)own->cuModuleUnload(own->module);
    if (own) free(own->source);
    free(own);
    rb_cuda(device)->rule = NULL;
}

static rb_status load_code(rb_device *device, const char *code) {
    rule_module *own = rb_cuda(device)->rule = calloc(1, sizeof *own);
    if (!own) return rb_fail(device->ctx, "out of host memory");
#define CALL(name) RB_LIBRARY_CALL(*own, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    static const char *const names[KERNELS] = {"hash_rows", "count_pairs", "list_pairs"};
    RB_TRY(rb_library_load(device->ctx, "the NVIDIA driver", "libcuda.so.1", calls));
    DRIVER_TRY(cuModuleLoadData(&own->module, code));
    for (int at = 0; at < KERNELS; at++) {
        CUfunction *kernel = &own->kernels[at];
        int unused; /* asking makes the driver load it now */
        DRIVER_TRY(cuModuleGetFunction(kernel, own->module, names[at]));
        DRIVER_TRY(cuFuncGetAttribute(&unused, CU_FUNC_ATTRIBUTE_NUM_REGS, *kernel));
    }
    return RB_OK;
}

static rb_status compile(rb_device *device, const rb_rule *rule) {
    int major, minor;
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    rb_cuda_unload_rule(device);
    RB_CUDA_TRY(device->ctx,
                cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device->gpu));
    RB_CUDA_TRY(device->ctx,
                cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device->gpu));
    RB_TRY(rb_cuda_load_buckets(device));
    char *code;
    rb_status status = rb_rule_build(device->ctx, rule, major, minor, &code);
    if (status == RB_OK) status = load_code(device, code);
    free(code);
    return status;
}

/* A device keeps its last rule, and knows it again by its CUDA source. */
static rb_status load(rb_device *device, const rb_rule *rule) {
    const rule_module *last = rb_cuda(device)->rule;
    RB_SCOPED_MEMORY char *source = NULL;
    RB_TRY(rb_rule_write_source(device->ctx, rule, &source));
    if (last && last->source && strcmp(last->source, source) == 0) return RB_OK;
    RB_TRY(compile(device, rule));
    rb_cuda(device)->rule->source = source;
    source = NULL;
    return RB_OK;
}

static rb_rule_rows rows_of(rb_view view, int64_t first) {
    return (rb_rule_rows){view.data, view.rows, view.row_stride, view.col_stride, first};
}

/* `arguments` comes with what is the kernel's own. */
static rb_status launch(rb_device *device, const rb_join *join, int kernel,
                        rb_rule_arguments arguments) {
    arguments.a = rows_of(join->a, join->block.rows.first);
    arguments.b = rows_of(join->b, join->block.cols.first);
    arguments.b_numbers = rows_of(join->b_numbers, 0);
    arguments.b_columns = rows_of(rb_view_transposed(join->b_columns), 0);
    arguments.table_numbers = (const long long *)join->table_numbers;
    arguments.bucket_bits = join->bucket_bits;
    arguments.bucket_starts = join->starts;
    arguments.order = join->order;
    int64_t threads = kernel == HASH_ROWS
                          ? join->b.rows
                          : rb_ceil_div(join->a.rows, rb_rule_rows_per_warp(join->rule)) * LANES;
    DRIVER_TRY(cuLaunchKernel(rb_cuda(device)->rule->kernels[kernel], rb_ceil_div(threads, THREADS),
                              1, 1, THREADS, 1, 1, 0, rb_cuda_compute_stream(device),
                              (void *[]){&arguments}, NULL));
    return RB_OK;
}

static rb_status index_b(rb_device *device, const rb_join *join) {
    RB_TRY(launch(device, join, HASH_ROWS, (rb_rule_arguments){.buckets = join->sort_space}));
    return rb_cuda_sort_buckets(device, join);
}

static rb_status count_pairs(rb_device *device, const rb_join *join, int64_t *counts) {
    return launch(device, join, COUNT_PAIRS, (rb_rule_arguments){.counts = (long long *)counts});
}

static rb_status list_pairs(rb_device *device, const rb_join *join, const int64_t *starts,
                            rb_span window, rb_number *pairs) {
    return launch(device, join, LIST_PAIRS,
                  (rb_rule_arguments){.starts = (const long long *)starts,
                                      .window_first = window.first,
                                      .window_count = window.count,
                                      .pairs = (long long *)pairs});
}

const rb_join_table rb_cuda_join = {rb_cuda_bucket_bytes, load, index_b, count_pairs, list_pairs};
