/* The pairs within a limit. A warp walks a line from left to right, so they come out sorted. */
#include "kernels/cuda/warp.cuh"

/* Numbers a line's pairs from `number` on, lists those in `window`, and returns the next number. */
template <typename real>
static __device__ int64_t walk_pairs(const rb_offers &offers, int64_t line, int64_t number,
                                     rb_span window, rb_pair *pairs) {
    const rb_keep &keep = offers.keep;
    const real *values = (const real *)offers.values.data + line * offers.values.row_stride;
    int64_t row = offers.block.rows.first + rb_offered_row(&offers, line);
    int64_t length = rb_offered_count(&offers, line);
    auto add = [&](int64_t at, double key) {
        rb_pair pair = {row, at < length ? rb_offered_col(&offers, line, at) : 0, key * keep.sign};
        bool wanted = key <= keep.limit && rb_keep_admits(keep, row, pair.col);
        int64_t place = next_place(wanted, number) - window.first;
        if (wanted && place >= 0 && place < window.count) pairs[place] = pair;
    };
    for (int64_t first = 0; first < length; first += STRETCH)
        scan_stretch<real>(values, first, length, keep.sign, keep.limit, add);
    return number;
}

template <typename real> static __global__ void count_pairs(rb_offers offers, int64_t *counts) {
    int64_t line = warp_number();
    if (line >= offers.values.rows) return;
    int64_t count = walk_pairs<real>(offers, line, 0, {0, 0}, nullptr);
    if (lane_number() == 0) counts[rb_offered_row(&offers, line)] += count;
}

template <typename real>
static __global__ void list_pairs(rb_offers offers, const int64_t *starts, rb_span window,
                                  rb_pair *pairs) {
    int64_t line = warp_number();
    if (line >= offers.values.rows) return;
    const int64_t *start = &starts[rb_offered_row(&offers, line)];
    if (rb_max(start[0], window.first) < rb_min(start[1], rb_end(window)))
        walk_pairs<real>(offers, line, start[0], window, pairs);
}

rb_status rb_cuda_load_pairs(void) {
    return load(count_pairs<float>, count_pairs<double>, list_pairs<float>, list_pairs<double>);
}

rb_status rb_cuda_count_pairs(rb_device *device, const rb_offers *offers, int64_t *counts) {
    auto kernel = offers->values.type == RB_F32 ? count_pairs<float> : count_pairs<double>;
    unsigned blocks = blocks_for_warps(offers->values.rows);
    kernel<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*offers, counts);
    return RB_CUDA_LAUNCHED("count_pairs");
}

rb_status rb_cuda_list_pairs(rb_device *device, const rb_offers *offers, const int64_t *starts,
                             rb_span window, rb_pair *pairs) {
    auto kernel = offers->values.type == RB_F32 ? list_pairs<float> : list_pairs<double>;
    unsigned blocks = blocks_for_warps(offers->values.rows);
    kernel<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*offers, starts, window,
                                                                        pairs);
    return RB_CUDA_LAUNCHED("list_pairs");
}
