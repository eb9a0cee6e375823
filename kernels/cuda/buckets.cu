/* Builds a join's index of B from its rows' buckets, which come at the start of its sort space. */
#include "kernels/cuda/launch.cuh"

#include <cub/device/device_radix_sort.cuh>

static __global__ void number_rows(int32_t *order, int rows) {
    if (thread_number() < rows) order[thread_number()] = thread_number();
}

static __global__ void find_starts(int32_t *starts, int bucket_count, const uint32_t *sorted,
                                   int rows) {
    if (thread_number() > bucket_count) return;
    int low = 0;
    for (int high = rows; low < high;)
        if (sorted[(low + high) / 2] < thread_number())
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    starts[thread_number()] = low;
}

template <typename Entry>
static __global__ void fill_column(rb_view b_columns, int b_column, rb_view b, int64_t column,
                                   const int32_t *order) {
    int64_t position = thread_number();
    if (position < b.rows)
        ((Entry *)b_columns.data)[rb_view_at(b_columns, b_column, position)] =
            ((const Entry *)b.data)[rb_view_at(b, order[position], column)];
}

static auto column_filler(rb_type type) {
    int64_t size = rb_type_size(type);
    return size == 1   ? fill_column<uint8_t>
           : size == 2 ? fill_column<uint16_t>
           : size == 4 ? fill_column<uint32_t>
                       : fill_column<uint64_t>;
}

static rb_status sort(rb_context *ctx, cudaStream_t stream, char *space, int32_t *order, int rows,
                      int bits, const uint32_t **sorted) {
    int64_t list = rb_cuda_list_bytes(rows);
    cub::DoubleBuffer<uint32_t> buckets((uint32_t *)space, (uint32_t *)(space + list));
    cub::DoubleBuffer<int32_t> numbers(order, (int32_t *)(space + 2 * list));
    size_t bytes = rb_cuda_cub_bytes(rows); /* CUB fails if that is too little */
    number_rows<<<blocks_for(rows), LINE_THREADS, 0, stream>>>(order, rows);
    RB_TRY(RB_CUDA_LAUNCHED(ctx, "number_rows"));
    RB_CUDA_TRY(ctx, cub::DeviceRadixSort::SortPairs(space + 3 * list, bytes, buckets, numbers,
                                                     rows, 0, bits, stream));
    if (numbers.Current() != order)
        RB_CUDA_TRY(ctx, cudaMemcpyAsync(order, numbers.Current(), rows * sizeof *order,
                                         cudaMemcpyDeviceToDevice, stream));
    *sorted = buckets.Current();
    return RB_OK;
}

/* CUB's kernels have no names to load them by, so it sorts enough zeros to need the usual ones. */
rb_status rb_cuda_load_buckets(rb_device *device) {
    constexpr int ROWS = 1 << 16;
    RB_TRY(load(device->ctx, find_starts, fill_column<uint8_t>, fill_column<uint16_t>,
                fill_column<uint32_t>, fill_column<uint64_t>));
    char *space;
    const uint32_t *sorted;
    RB_CUDA_TRY(device->ctx,
                cudaMalloc(&space, rb_cuda_list_bytes(ROWS) + rb_cuda_bucket_bytes(ROWS)));
    cudaStream_t stream = rb_cuda_compute_stream(device);
    rb_status status =
        rb_cuda_check(device->ctx, cudaMemsetAsync(space, 0, 2 * rb_cuda_list_bytes(ROWS), stream),
                      "cudaMemsetAsync");
    if (status == RB_OK)
        status = sort(device->ctx, stream, space + rb_cuda_list_bytes(ROWS), (int32_t *)space, ROWS,
                      1, &sorted);
    cudaError_t freed = cudaFree(space);
    return status != RB_OK ? status : rb_cuda_check(device->ctx, freed, "cudaFree");
}

rb_status rb_cuda_sort_buckets(rb_device *device, const rb_join *join) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    int rows = join->b.rows, bucket_count = 1 << join->bucket_bits;
    const uint32_t *sorted;
    RB_TRY(sort(device->ctx, stream, (char *)join->sort_space, join->order, rows, join->bucket_bits,
                &sorted));
    find_starts<<<blocks_for(bucket_count + 1), LINE_THREADS, 0, stream>>>(
        join->starts, bucket_count, sorted, rows);
    for (int b_column = 0; b_column < join->rule->b_column_count; b_column++)
        column_filler(join->b.type)<<<blocks_for(rows), LINE_THREADS, 0, stream>>>(
            join->b_columns, b_column, join->b, join->rule->b_column_numbers[b_column],
            join->order);
    return RB_CUDA_LAUNCHED(device->ctx, "the kernels of a join's index");
}
