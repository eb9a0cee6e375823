/* The first and the last step of a job on genotypes. */
#include "kernels/cuda/launch.cuh"

/* A thread for each byte. Neighbouring threads write next to each other, whichever way `to` lies.
 */
static __global__ void unpack(rb_view to, const uint8_t *packed) {
    int64_t width = rb_packed_bytes(to.cols), number = thread_number();
    if (number >= to.rows * width) return;
    bool is_transposed = to.col_stride != 1;
    int64_t row = is_transposed ? number % to.rows : number / width;
    int64_t byte = is_transposed ? number / to.rows : number % width;
    rb_unpack_calls(to, row, byte, packed[row * width + byte]);
}

static __global__ void divide(cover patches, rb_division division) {
    int64_t col = patches.left() + threadIdx.x;
    for (int step = 0; step < PATCH_STEPS; step++) {
        int64_t row = patches.top() + threadIdx.y + step * PATCH_WARPS;
        if (!holds(division.sums, row, col) || rb_divide_entry(&division, row, col)) continue;
        int64_t number;
        rb_invalid_kind kind = rb_uncalled_pair(&division, row, col, &number);
        count_invalid(division.tally, kind, number);
    }
}

rb_status rb_cuda_load_calls(rb_context *ctx) {
    return load(ctx, unpack, divide);
}

rb_status rb_cuda_unpack(rb_device *device, rb_view to, const uint8_t *packed) {
    cudaStream_t stream = rb_cuda(device)->streams[RB_STREAM_UPLOAD];
    unpack<<<blocks_for(to.rows * rb_packed_bytes(to.cols)), LINE_THREADS, 0, stream>>>(to, packed);
    return RB_CUDA_LAUNCHED(device->ctx, "unpack");
}

rb_status rb_cuda_divide(rb_device *device, const rb_division *division) {
    cover patches = patches_of(division->sums);
    divide<<<patches.blocks, patch_threads(), 0, rb_cuda_compute_stream(device)>>>(patches,
                                                                                   *division);
    return RB_CUDA_LAUNCHED(device->ctx, "divide");
}
