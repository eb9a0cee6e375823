/* Builds the k-d tree a level at a time. One stable sort halves all nodes of a level: a point's key
 * is its node's path from the root, and then its place along that node's axis. */
#include "kernels/cuda/launch.cuh"

#include "kernels/tree_nodes.h"

#include <cub/device/device_radix_sort.cuh>

struct node {
    int number, first_leaf, leaves;

    /* A leaf is its own left child, and has a right one with no leaves. */
    __device__ void descend(bool goes_right) {
        int half = rb_left_leaves(leaves);
        if (leaves > 1) number += goes_right ? 2 * half : 1;
        if (goes_right) first_leaf += half;
        leaves = goes_right ? leaves - half : half;
    }
};

static __device__ node node_on(int64_t path, int level, int leaves) {
    node found = {0, 0, leaves};
    while (level-- > 0) found.descend(path >> level & 1);
    return found;
}

static __device__ unsigned path_to(int leaf, int level, int leaves) {
    unsigned path = 0;
    for (node found = {0, 0, leaves}; level > 0; level--) {
        bool goes_right = leaf >= found.first_leaf + rb_left_leaves(found.leaves);
        found.descend(goes_right);
        path = 2 * path + goes_right;
    }
    return path;
}

struct survey {
    unsigned long long rows_with_nan, widest_longitude; /* whose bits are in its order */
};

/* Rows with NaN get keys that sort them to the end. */
static __global__ void list_points(const __grid_constant__ rb_tree tree, survey *found) {
    int64_t row = thread_number();
    if (row >= tree.b.points.rows) return;
    bool has_nan = rb_point_has_nan(tree.b.points, row);
    tree.b.order[row] = (uint64_t)has_nan << 32 | row;
    if (has_nan) atomicAdd(&found->rows_with_nan, 1);
    if (has_nan || tree.metric != RB_HAVERSINE) return;
    unsigned long long bits = __double_as_longlong(fabs(tree.b.stats[row].place.longitude));
    if (bits > __ldcg(&found->widest_longitude)) atomicMax(&found->widest_longitude, bits);
}

struct level_of_tree {
    rb_view points;
    uint64_t *order;
    int count, leaves, number;
    rb_side_of_box *sides; /* by path */
};

static __global__ void choose_sides(const __grid_constant__ level_of_tree level) {
    if (thread_number() >> level.number) return;
    node own = node_on(thread_number(), level.number, level.leaves);
    int first = own.first_leaf * RB_LEAF_POINTS;
    level.sides[thread_number()] =
        rb_widest_side(level.points, level.order + first,
                       min(own.leaves * RB_LEAF_POINTS, level.count - first), level.number);
}

/* The sampled side takes the middle half of the bits that the path leaves. */
static __global__ void set_keys(const __grid_constant__ level_of_tree level) {
    int64_t place = thread_number();
    if (place >= level.count) return;
    uint64_t path = path_to(place / RB_LEAF_POINTS, level.number, level.leaves);
    uint32_t row = level.order[place];
    rb_side_of_box side = level.sides[path];
    double along = (rb_view_get(level.points, row, side.axis) - side.low) * rb_scale_of_side(side);
    uint64_t key = path << 32 | __double2uint_rz(fmax(along, -0.5) * 0x1p31 + 0x1p30);
    level.order[place] = key >> level.number << 32 | row;
}

static __global__ void fill_leaves(const __grid_constant__ rb_tree tree, const uint64_t *order,
                                   int count) {
    if (thread_number() < tree.leaf_count * RB_LEAF_POINTS)
        rb_fill_leaf_place(&tree, order, thread_number(), count);
}

static __global__ void bound_nodes(const __grid_constant__ rb_tree tree, int level) {
    if (thread_number() >> level) return;
    node own = node_on(thread_number(), level, tree.leaf_count);
    if (own.leaves == 1) rb_bound_leaf(&tree, own.number, own.first_leaf);
    if (own.leaves > 1) rb_bound_children(&tree, own.number, own.leaves);
}

static __global__ void put_on_sphere(rb_points places) {
    if (thread_number() < places.points.rows) rb_put_on_sphere(places, thread_number());
}

/* Lays out rb_cuda_tree_bytes(), and sorts words by their high halves. */
struct sorter {
    cub::DoubleBuffer<uint64_t> words;
    rb_side_of_box *sides;
    void *room;
    size_t room_bytes;

    sorter(uint64_t *order, char *space, int64_t rows)
        : words(order, (uint64_t *)space),
          sides((rb_side_of_box *)(space + 2 * rb_cuda_list_bytes(rows))),
          room((char *)sides + rb_round_up(rows, 256)), room_bytes(rb_cuda_cub_bytes(rows)) {
        static_assert(sizeof *sides <= RB_LEAF_POINTS);
    }

    rb_status sort(rb_device *device, int count, int bits) {
        RB_CUDA_TRY(device->ctx,
                    cub::DeviceRadixSort::SortKeys(room, room_bytes, words, count, 32, 32 + bits,
                                                   rb_cuda_compute_stream(device)));
        return RB_OK;
    }
};

static rb_status survey_points(rb_device *device, rb_tree *tree, int *count) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    survey found, *on_device = (survey *)rb_cuda(device)->scan_result;
    RB_CUDA_TRY(device->ctx, cudaMemsetAsync(on_device, 0, sizeof found, stream));
    list_points<<<blocks_for(tree->b.points.rows), LINE_THREADS, 0, stream>>>(*tree, on_device);
    RB_TRY(RB_CUDA_LAUNCHED(device->ctx, "list_points"));
    RB_TRY(rb_cuda_read_scan(device, &found, sizeof found));
    memcpy(&tree->widest_longitude, &found.widest_longitude, sizeof(double));
    *count = tree->b.points.rows - found.rows_with_nan;
    tree->leaf_count = rb_ceil_div(*count, RB_LEAF_POINTS);
    return RB_OK;
}

rb_status rb_cuda_build_tree(rb_device *device, rb_tree *tree) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    int rows = tree->b.points.rows, count;
    RB_TRY(survey_points(device, tree, &count));
    if (count == 0) return RB_OK;
    sorter order(tree->b.order, (char *)tree->sort_space, rows);
    if (count < rows) RB_TRY(order.sort(device, rows, 1));
    level_of_tree level = {tree->b.points, nullptr, count, (int)tree->leaf_count, 0, order.sides};
    for (; 1 << level.number < level.leaves; level.number++) {
        level.order = order.words.Current();
        choose_sides<<<blocks_for(1 << level.number), LINE_THREADS, 0, stream>>>(level);
        set_keys<<<blocks_for(count), LINE_THREADS, 0, stream>>>(level);
        RB_TRY(order.sort(device, count, 32));
    }
    fill_leaves<<<blocks_for(tree->leaf_count * RB_LEAF_POINTS), LINE_THREADS, 0, stream>>>(
        *tree, order.words.Current(), count);
    for (; level.number >= 0; level.number--)
        bound_nodes<<<blocks_for(1 << level.number), LINE_THREADS, 0, stream>>>(*tree,
                                                                                level.number);
    return RB_CUDA_LAUNCHED(device->ctx, "the kernels that build a tree");
}

rb_status rb_cuda_put_on_sphere(rb_device *device, rb_points places) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    put_on_sphere<<<blocks_for(places.points.rows), LINE_THREADS, 0, stream>>>(places);
    return RB_CUDA_LAUNCHED(device->ctx, "put_on_sphere");
}
