/* Each row's nearest neighbours. A warp adds to a row's list whatever beats its bound, and whenever
 * the list is nearly full, cuts it down to the nearest. */
#include "kernels/cuda/warp.cuh"

struct nearer {
    __device__ bool operator()(rb_neighbour a, rb_neighbour b) const {
        return rb_is_nearer(a, b);
    }
};

/* One row's list, with its count and bound in every lane. */
struct neighbours {
    rb_neighbour *list, bound;
    int64_t count;

    __device__ neighbours(const rb_top &top, int64_t row)
        : list(top.lists + row * top.capacity), bound(top.bounds[row]), count(top.counts[row]) {}

    __device__ void cut_to(int64_t keep) {
        __syncwarp();
        rb_neighbour last = bound = select_entry(list, count, keep, nearer());
        rb_neighbour *entries = list;
        count = compact(
            count, [=](int64_t at) { return entries[at]; },
            [=](rb_neighbour entry) { return !rb_is_nearer(last, entry); },
            [=](int64_t at, rb_neighbour entry) { entries[at] = entry; });
    }

    __device__ void save(const rb_top &top, int64_t row) const {
        __syncwarp();
        if (lane_number() == 0) top.bounds[row] = bound, top.counts[row] = count;
    }
};

static __global__ void clear_lists(rb_top top) {
    int64_t row = thread_number();
    if (row >= top.rows.count) return;
    top.counts[row] = 0;
    top.bounds[row] = {top.selection.limit, INT64_MAX};
}

/* `step` scatters the stretches of a whole line. */
template <typename real>
static __global__ void add_to_top(rb_top top, rb_candidates candidates, int64_t step) {
    int64_t line = warp_number();
    if (line >= candidates.values.rows) return;
    int64_t row = candidates.block.rows.first + rb_candidate_row(&candidates, line);
    int64_t length = rb_candidate_count(&candidates, line),
            stretches = rb_ceil_div(length, STRETCH);
    const real *values = (const real *)candidates.values.data + line * candidates.values.row_stride;
    neighbours own(top, row - top.rows.first);
    auto add = [&](int64_t at, double key) {
        rb_neighbour entry = {key, at < length ? rb_candidate_col(&candidates, line, at) : 0};
        bool wanted = rb_is_nearer(entry, own.bound) &&
                      rb_selection_admits(&candidates.selection, row, entry.index);
        int64_t place = next_place(wanted, own.count);
        if (wanted) own.list[place] = entry;
        if (own.count + LANES > top.capacity) own.cut_to(top.selection.top);
    };
    for (int64_t turn = 0, stretch = 0; turn < stretches; turn++) {
        scan_stretch<real>(values, stretch * STRETCH, length, top.selection.sign, own.bound.key,
                           add);
        stretch += step - (stretch + step >= stretches ? stretches : 0);
    }
    /* The filter's next tile starts from this bound, so it should be tight. */
    if (candidates.counts && own.count >= top.selection.top) own.cut_to(top.selection.top);
    own.save(top, row - top.rows.first);
}

static __global__ void cut_lists(rb_top top) {
    int64_t row = warp_number();
    if (row >= top.rows.count) return;
    neighbours own(top, row);
    if (own.count > top.selection.top) own.cut_to(top.selection.top);
    own.save(top, row);
}

static __global__ void sort_lists(rb_top top) {
    sort_entries(top.lists + blockIdx.x * top.capacity, top.counts[blockIdx.x], threadIdx.x,
                 blockDim.x, nearer(), [] { __syncthreads(); });
}

static __global__ void list_places(rb_top top, rb_view to, int64_t first_place) {
    int64_t row = thread_number() / to.cols, col = thread_number() % to.cols;
    if (row < to.rows) rb_list_place(&top, to, row, col, first_place);
}

rb_status rb_cuda_load_top(rb_context *ctx) {
    return load(ctx, clear_lists, add_to_top<float>, add_to_top<double>, cut_lists, sort_lists,
                list_places);
}

rb_status rb_cuda_clear_top(rb_device *device, const rb_top *top) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    clear_lists<<<blocks_for(top->rows.count), LINE_THREADS, 0, stream>>>(*top);
    return RB_CUDA_LAUNCHED(device->ctx, "clear_lists");
}

rb_status rb_cuda_add_to_top(rb_device *device, const rb_top *top,
                             const rb_candidates *candidates) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    rb_view values = candidates->values;
    int64_t step = candidates->counts ? 1 : rb_scattering_step(rb_ceil_div(values.cols, STRETCH));
    auto kernel = values.type == RB_F32 ? add_to_top<float> : add_to_top<double>;
    kernel<<<blocks_for_warps(values.rows), LINE_THREADS, 0, stream>>>(*top, *candidates, step);
    return RB_CUDA_LAUNCHED(device->ctx, "add_to_top");
}

rb_status rb_cuda_sort_top(rb_device *device, const rb_top *top) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    cut_lists<<<blocks_for_warps(top->rows.count), LINE_THREADS, 0, stream>>>(*top);
    RB_TRY(RB_CUDA_LAUNCHED(device->ctx, "cut_lists"));
    int threads =
        rb_clamp(rb_round_up(top->selection.top / 4, LANES), LANES, RB_MOST_BLOCK_THREADS);
    sort_lists<<<top->rows.count, threads, 0, stream>>>(*top);
    return RB_CUDA_LAUNCHED(device->ctx, "sort_lists");
}

rb_status rb_cuda_list_top(rb_device *device, const rb_top *top, rb_view to, int64_t first_place) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    list_places<<<blocks_for(to.rows * to.cols), LINE_THREADS, 0, stream>>>(*top, to, first_place);
    return RB_CUDA_LAUNCHED(device->ctx, "list_places");
}
