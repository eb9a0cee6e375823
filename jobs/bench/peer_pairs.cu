/* The kernels that a user would write: a thread for each pair, and one atomic for each block. */
template <typename Test>
__device__ void count_if(const unsigned char *blocks, int first, int rows,
                         unsigned long long *count, Test test) {
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned char *a = blocks + 11LL * (first + blockIdx.y), *b = blocks + 11LL * j;
    int kept = __syncthreads_count(j < rows && test(a, b));
    if (threadIdx.x == 0 && kept > 0) atomicAdd(count, kept);
}

__device__ bool share_no_piece(const unsigned char *a, const unsigned char *b) {
    return a[0] != b[0] && a[0] != b[2] && a[2] != b[0] && a[2] != b[2];
}

extern "C" __global__ void count_fits(const unsigned char *blocks, const unsigned char *kinds,
                                      int first, int rows, unsigned long long *count) {
    count_if(blocks, first, rows, count, [=](const unsigned char *a, const unsigned char *b) {
        return a[7] == b[9] && a[6] == b[10] && share_no_piece(a, b) &&
               kinds[a[4] * 256 + b[4]] != 255;
    });
}

extern "C" __global__ void count_without_key(const unsigned char *blocks,
                                             const unsigned char *kinds, int first, int rows,
                                             unsigned long long *count) {
    count_if(blocks, first, rows, count, [=](const unsigned char *a, const unsigned char *b) {
        return a[7] < b[9] && a[6] > b[10] && share_no_piece(a, b) && kinds[a[4] * 256 + b[4]] > 3;
    });
}
