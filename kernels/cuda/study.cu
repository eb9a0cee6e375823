/* Kernels for study, in thread blocks of any shape: the steps that lead up to direct.cu. */
#include "kernels/cuda/launch.cuh"

/* Each thread says which entry is its own. */
static __global__ void owners(rb_owner *table, rb_shape shape) {
    int64_t row = blockIdx.y * blockDim.y + threadIdx.y,
            col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= shape.rows || col >= shape.cols) return;
    int64_t offset = row * shape.cols + col;
    table[offset] = {
        {(int)blockIdx.x, (int)blockIdx.y}, {(int)threadIdx.x, (int)threadIdx.y}, offset};
}

/* A thread for each entry, which reads its row and its column from global memory. */
template <typename real>
static __global__ void __launch_bounds__(RB_MOST_BLOCK_THREADS)
    naive(cover blocks, rb_view c, rb_view a, rb_view b, bool accumulate) {
    int64_t row = blocks.top() + threadIdx.y, col = blocks.left() + threadIdx.x;
    if (!holds(c, row, col)) return;
    real *entry = (real *)c.data + rb_view_at(c, row, col);
    real sum = accumulate ? *entry : 0;
    for (int64_t at = 0; at < a.cols; at++)
        sum = fma(((const real *)a.data)[rb_view_at(a, row, at)],
                  ((const real *)b.data)[rb_view_at(b, col, at)], sum);
    *entry = sum;
}

constexpr int OWN = 4;                  /* rows, and columns, of a thread */
constexpr int SHARED_BYTES = 48 * 1024; /* what a block gets without asking */

/* The block copies `lines` lines of a packed operand, from column `first` on, to shared memory. */
template <typename real>
static __device__ void copy_lines(real *to, int width, const rb_view &from, int64_t top, int lines,
                                  int64_t first) {
    int thread = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
    for (int at = thread; at < lines * width; at += threads) {
        int64_t row = top + at / width, col = first + at % width;
        to[at] = holds(from, row, col) ? ((const real *)from.data)[rb_view_at(from, row, col)] : 0;
    }
}

/* The block shares each piece of the operands through shared memory, and a thread reuses what it
 * reads from there for 4 x 4 entries. */
template <typename real>
static __global__ void __launch_bounds__(RB_MOST_BLOCK_THREADS)
    tiled(cover tiles, rb_direct call, int lines) {
    extern __shared__ double shared[];
    real *a = (real *)shared, *b = a + lines * tiles.height;
    real sums[OWN][OWN] = {};
    for (int64_t top = 0; top < call.a.rows; top += lines) {
        copy_lines(a, tiles.height, call.a, top, lines, tiles.top());
        copy_lines(b, tiles.width, call.b, top, lines, tiles.left());
        __syncthreads();
        for (int line = 0; line < lines; line++)
            for (int i = 0; i < OWN; i++)
                for (int j = 0; j < OWN; j++)
                    sums[i][j] =
                        fma(a[line * tiles.height + i * blockDim.y + threadIdx.y],
                            b[line * tiles.width + j * blockDim.x + threadIdx.x], sums[i][j]);
        __syncthreads();
    }
    for (int i = 0; i < OWN; i++)
        for (int j = 0; j < OWN; j++) {
            int64_t row = tiles.top() + i * blockDim.y + threadIdx.y;
            int64_t col = tiles.left() + j * blockDim.x + threadIdx.x;
            real *entry = (real *)call.c.data + rb_view_at(call.c, row, col);
            if (holds(call.c, row, col)) *entry = sums[i][j] + (call.first ? 0 : *entry);
        }
}

rb_status rb_cuda_owners(rb_device *device, rb_owner *table, rb_shape shape, rb_threads block) {
    dim3 grid(rb_ceil_div(shape.cols, block.x), rb_ceil_div(shape.rows, block.y));
    owners<<<grid, dim3(block.x, block.y), 0, rb_cuda_compute_stream(device)>>>(table, shape);
    return RB_CUDA_LAUNCHED(device->ctx, "owners");
}

rb_status rb_cuda_naive(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate,
                        rb_threads block) {
    cover blocks(c.rows, c.cols, block.y, block.x);
    auto kernel = c.type == RB_F32 ? naive<float> : naive<double>;
    kernel<<<blocks.blocks, dim3(block.x, block.y), 0, rb_cuda_compute_stream(device)>>>(
        blocks, c, a, b, accumulate);
    return RB_CUDA_LAUNCHED(device->ctx, "naive");
}

rb_status rb_cuda_tiled_any_block(rb_device *device, const rb_direct *call) {
    rb_threads block = call->block;
    cover tiles(call->c.rows, call->c.cols, OWN * block.y, OWN * block.x);
    int line_bytes = (tiles.height + tiles.width) * rb_type_size(call->c.type);
    int lines = rb_min(RB_CUDA_TILE_DEPTH, SHARED_BYTES / line_bytes);
    auto kernel = call->c.type == RB_F32 ? tiled<float> : tiled<double>;
    kernel<<<tiles.blocks, dim3(block.x, block.y), lines * line_bytes,
             rb_cuda_compute_stream(device)>>>(tiles, *call, lines);
    return RB_CUDA_LAUNCHED(device->ctx, "tiled");
}
