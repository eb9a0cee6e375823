/* A GPU as a device: its memory, and a stream for each stream. */
#include "kernels/cuda/cuda.h"

#include "base/clock.h"

#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <stdlib.h>

static const char *remedy_for(cudaError_t error) {
    switch (error) {
    case cudaErrorMemoryAllocation: return "lower --memory, or put fewer ranks on each GPU";
    case cudaErrorInsufficientDriver: return "update the NVIDIA driver, or use --backend cpu";
    case cudaErrorNoKernelImageForDevice:
        return "build with this GPU in CMAKE_CUDA_ARCHITECTURES, or use --backend cpu";
    case cudaErrorDevicesUnavailable:
        return "the GPU takes one process at a time, so give each rank its own";
    default: return "check the GPU with nvidia-smi, or use --backend cpu";
    }
}

rb_status rb_cuda_check(rb_context *ctx, cudaError_t error, const char *call) {
    if (error == cudaSuccess) return RB_OK;
    return rb_fail(ctx, "CUDA error in %.*s: %s; %s", (int)strcspn(call, "("), call,
                   cudaGetErrorString(error), remedy_for(error));
}

static rb_status open_device(rb_device *device) {
    rb_cuda_state *state = device->state = calloc(1, sizeof *state);
    if (!state) return rb_fail(device->ctx, "out of host memory");
    state->has_blas_loader =
        device->expects_gemm &&
        pthread_create(&state->blas_loader, NULL, rb_cuda_preload_blas, NULL) == 0;
    /* Several threads wait on the GPU at once, perhaps on a single core. */
    RB_CUDA_TRY(device->ctx,
                cudaInitDevice(device->gpu, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    for (int which = 0; which < RB_STREAMS; which++) {
        /* Other ranks wait for these, so their kernels go ahead of a long product's blocks. */
        int priority = which >= RB_STREAM_EXCHANGE && which <= RB_STREAM_ADDING ? -1 : 0;
        RB_CUDA_TRY(device->ctx, cudaStreamCreateWithPriority(&state->streams[which],
                                                              cudaStreamNonBlocking, priority));
    }
    RB_CUDA_TRY(device->ctx, cudaEventCreate(&state->started));
    RB_CUDA_TRY(device->ctx, cudaEventCreateWithFlags(&state->finished, cudaEventBlockingSync));
    RB_CUDA_TRY(device->ctx, cudaMalloc(&state->scan_result, sizeof(rb_entry_range)));
    return rb_cuda_find_tensor_cores(device);
}

static rb_status destroy_state(rb_device *device) {
    rb_cuda_state *state = rb_cuda(device);
    if (state->has_blas_loader) pthread_join(state->blas_loader, NULL);
    if (state->solver) RB_TRY(rb_cuda_close_eigensolver(device->ctx, state->solver));
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    rb_cuda_unload_rule(device);
    if (state->blas) RB_TRY(rb_cuda_close_blas(device->ctx, state->blas));
    RB_CUDA_TRY(device->ctx, cudaFree(state->scan_result));
    if (state->started) RB_CUDA_TRY(device->ctx, cudaEventDestroy(state->started));
    if (state->finished) RB_CUDA_TRY(device->ctx, cudaEventDestroy(state->finished));
    for (int which = 0; which < RB_STREAMS; which++)
        if (state->streams[which])
            RB_CUDA_TRY(device->ctx, cudaStreamDestroy(state->streams[which]));
    return RB_OK;
}

static rb_status close_device(rb_device *device) {
    rb_status status = device->state ? destroy_state(device) : RB_OK;
    if (device->state) free(rb_cuda(device)->blas), free(rb_cuda(device)->solver);
    free(device->state);
    return status;
}

static rb_status load_kernels(rb_device *device) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_TRY(rb_cuda_load_entrywise(device->ctx));
    RB_TRY(rb_cuda_load_calls(device->ctx));
    return rb_cuda_load_int8(device->ctx);
}

static rb_status load_metric(rb_device *device, rb_metric metric, rb_type sum_type) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_TRY(rb_cuda_load_rows(device->ctx));
    RB_TRY(rb_cuda_load_direct(device->ctx, metric, sum_type));
    if (rb_metric_has(metric, RB_CODES)) RB_TRY(rb_cuda_codes.load(device));
    return rb_cuda_load_rescue(device->ctx);
}

static rb_status load_search(rb_device *device) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_TRY(rb_cuda_load_top(device->ctx));
    RB_TRY(rb_cuda_load_pairs(device->ctx));
    RB_TRY(rb_cuda_load_sift(device));
    RB_TRY(rb_cuda_load_refine(device->ctx));
    return rb_cuda_load_survivors(device->ctx);
}

static rb_status free_bytes(rb_device *device, int64_t *bytes) {
    size_t unused, total;
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_CUDA_TRY(device->ctx, cudaMemGetInfo(&unused, &total));
    *bytes = (int64_t)unused;
    return RB_OK;
}

static rb_status allocate(rb_device *device, int64_t bytes, void **memory) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_CUDA_TRY(device->ctx, cudaMalloc(memory, rb_max(bytes, 1)));
    return RB_OK;
}

static rb_status release(rb_device *device, void *memory) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_CUDA_TRY(device->ctx, cudaFree(memory));
    return RB_OK;
}

static rb_status pin(rb_device *device, void *host, int64_t bytes) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_CUDA_TRY(device->ctx, cudaHostRegister(host, bytes, cudaHostRegisterDefault));
    return RB_OK;
}

static rb_status unpin(rb_device *device, void *host) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    RB_CUDA_TRY(device->ctx, cudaHostUnregister(host));
    return RB_OK;
}

static rb_status start(rb_device *device, rb_stream which) {
    rb_cuda_state *state = rb_cuda(device);
    /* The current device belongs to the thread, and a new thread starts out on device 0. */
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));

    if (which == RB_STREAM_COMPUTE)
        RB_CUDA_TRY(device->ctx, cudaEventRecord(state->started, state->streams[which]));
    return RB_OK;
}

/* Waking a thread takes longer than a small kernel. */
#define POLLING_SECONDS 500e-6

/* Copies are short, so their threads poll. The compute thread soon sleeps, and events keep its
 * time. */
static rb_status finish(rb_device *device, rb_stream which, double *seconds) {
    rb_cuda_state *state = rb_cuda(device);
    if (which != RB_STREAM_COMPUTE) {
        RB_CUDA_TRY(device->ctx, cudaStreamSynchronize(state->streams[which]));
        *seconds = 0;
        return RB_OK;
    }
    float milliseconds;
    RB_CUDA_TRY(device->ctx, cudaEventRecord(state->finished, state->streams[which]));
    double until = rb_now() + POLLING_SECONDS;
    while (cudaEventQuery(state->finished) == cudaErrorNotReady) {
        (void)cudaGetLastError(); /* which would blame the next launch */
        if (rb_now() > until) break;
        sched_yield();
    }
    RB_CUDA_TRY(device->ctx, cudaEventSynchronize(state->finished));
    RB_CUDA_TRY(device->ctx, cudaEventElapsedTime(&milliseconds, state->started, state->finished));
    *seconds = milliseconds / 1e3;
    return RB_OK;
}

static rb_status copy(rb_device *device, rb_stream which, rb_view to, rb_view from) {
    cudaStream_t stream = rb_cuda(device)->streams[which];
    int64_t size = rb_type_size(to.type);
    if (to.rows == 1 || (to.row_stride == to.cols && from.row_stride == from.cols))
        RB_CUDA_TRY(device->ctx, cudaMemcpyAsync(to.data, from.data, rb_view_bytes(to),
                                                 cudaMemcpyDefault, stream));
    else
        RB_CUDA_TRY(device->ctx, cudaMemcpy2DAsync(to.data, to.row_stride * size, from.data,
                                                   from.row_stride * size, to.cols * size, to.rows,
                                                   cudaMemcpyDefault, stream));
    RB_CUDA_TRY(device->ctx, cudaStreamSynchronize(stream));
    return RB_OK;
}

rb_status rb_cuda_read_scan(rb_device *device, void *to, int64_t bytes) {
    return copy(device, RB_STREAM_COMPUTE, rb_view_dense(to, RB_U8, 1, bytes),
                rb_view_dense(rb_cuda(device)->scan_result, RB_U8, 1, bytes));
}

static rb_status synchronize(rb_device *device, void *stream) {
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    if (stream)
        RB_CUDA_TRY(device->ctx, cudaStreamSynchronize(stream));
    else
        RB_CUDA_TRY(device->ctx, cudaDeviceSynchronize());
    return RB_OK;
}

static void *stream(rb_device *device, rb_stream which) {
    return rb_cuda(device)->streams[which];
}

static void push_range(const char *name) {
    nvtxRangePushA(name);
}

static void pop_range(void) {
    nvtxRangePop();
}

static const rb_search_table search = {RB_CUDA_SEARCH_SIZES, .load = load_search,
                                       RB_FOR_EACH_SEARCH_KERNEL(RB_ENTER_KERNEL, cuda)};

const rb_backend *rb_backend_cuda(void) {
    static const rb_backend table = {.name = "cuda",
                                     RB_CUDA_BACKEND_SIZES,
                                     .search = &search,
                                     .join = &rb_cuda_join,
                                     .tree = &rb_cuda_tree,
                                     .codes = &rb_cuda_codes,
                                     .fuses_residues = rb_cuda_has_wgmma,
                                     .multiply_residues = rb_cuda_multiply_residues,
                                     .open = open_device,
                                     .close = close_device,
                                     .load_gemm = rb_cuda_load_gemm,
                                     .load_kernels = load_kernels,
                                     .load_complex = rb_cuda_load_complex,
                                     .load_planes = rb_cuda_load_planes,
                                     .load_metric = load_metric,
                                     .load_eigensolver = rb_cuda_load_eigensolver,
                                     .await_eigensolver = rb_cuda_await_eigensolver,
                                     .solve_eigenproblem = rb_cuda_solve_eigenproblem,
                                     .free_bytes = free_bytes,
                                     .allocate = allocate,
                                     .release = release,
                                     .pin = pin,
                                     .unpin = unpin,
                                     .start = start,
                                     .finish = finish,
                                     .copy = copy,
                                     .synchronize = synchronize,
                                     .native_stream = stream,
                                     .push_range = push_range,
                                     .pop_range = pop_range,
                                     RB_FOR_EACH_KERNEL(RB_ENTER_KERNEL, cuda)};
    return &table;
}
