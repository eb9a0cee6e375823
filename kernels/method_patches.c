/* Searches a tile with the direct kernel: computes a patch of it, passes that on, and goes on. */
#include "kernels/method.h"

/* A patch is much smaller than its tile, so tiles can be large and little is computed beyond a
 * diagonal. With several panels the patch is the whole tile, since it holds the partial sums. */
rb_shape rb_patch_shape(const rb_kernel_params *params, const rb_backend *backend,
                        rb_extent largest) {
    if (largest.depth < params->depth) return (rb_shape){largest.rows, largest.cols};
    rb_shape most = backend->search->patch;
    int64_t rows = rb_clamp(rb_round_up(largest.rows / 8, 128), most.rows / 4, most.rows);
    int64_t cols = rb_clamp(rb_round_up(largest.cols / 8, 128), most.cols / 4, most.cols);
    return (rb_shape){rb_clamp(largest.rows, 1, rows), rb_clamp(largest.cols, 1, cols)};
}

/* Under --top with one operand, a patch's transpose also updates the neighbours of its columns.
 * That pays if a distance costs more than transposing it: a few dozen cheap steps. */
bool rb_patches_mirror(const rb_kernel_params *params) {
    return params->selection.top > 0 && params->selection.one_operand &&
           (params->depth >= 64 || rb_metric_has(params->metric, RB_COSTLY));
}

typedef struct {
    rb_shape patch;
    void *values, *mirrored;
    rb_arena for_direct;
} patch_buffers;

static patch_buffers take_buffers(const rb_kernel_params *params, const rb_backend *backend,
                                  rb_extent largest, rb_arena *arena) {
    patch_buffers buffers = {rb_patch_shape(params, backend, largest)};
    int64_t item_bytes = rb_type_size(params->result_type);
    int64_t side = rb_min(buffers.patch.rows, buffers.patch.cols);
    buffers.values = rb_arena_take(arena, buffers.patch.rows * buffers.patch.cols * item_bytes);
    if (rb_patches_mirror(params) && side < largest.rows)
        buffers.mirrored = rb_arena_take(arena, side * side * item_bytes);
    buffers.for_direct = *arena;
    return buffers;
}

rb_tile_cost rb_patches_cost(const rb_kernel_params *params, const rb_backend *backend,
                             const rb_rates *rates, rb_extent largest) {
    rb_arena arena = {0};
    rb_shape patch = take_buffers(params, backend, largest, &arena).patch;
    rb_tile_cost cost =
        rb_direct_cost(params, backend, rates, (rb_extent){patch.rows, patch.cols, largest.depth},
                       rb_distance_sum_type(params));
    double cells = (double)rb_max(1, patch.rows * patch.cols);
    cost.seconds += cells * (double)rb_type_size(params->result_type) / rates->memory;
    cost.burst_seconds = cost.seconds;
    cost.seconds *= fmax(1, (double)largest.rows * (double)largest.cols / cells);
    cost.workspace_bytes += arena.used;
    return cost;
}

rb_tile rb_only_patch(const rb_kernel_params *params, const rb_device *device, rb_tile tile) {
    tile.c.data = take_buffers(params, device->backend, tile.largest, &tile.workspace).values;
    return tile;
}

typedef struct {
    const rb_kernel_params *params;
    rb_device *device;
    const rb_tile *tile;
    patch_buffers buffers;
} patch_walk;

static patch_walk walk_of(const rb_kernel_params *params, rb_device *device, const rb_tile *tile) {
    rb_arena arena = tile->workspace;
    return (patch_walk){params, device, tile,
                        take_buffers(params, device->backend, tile->largest, &arena)};
}

/* Some rows of a tile, no more than a patch has. */
typedef struct {
    rb_view a;
    rb_span rows;            /* of the result, among which they lie */
    const int32_t *gathered; /* on the device: which of `rows` they are; NULL for all */
} band_of_rows;

/* `cols` are numbered as in the whole result. */
static rb_tile patch_of(const patch_walk *walk, rb_view a, rb_span cols) {
    rb_tile patch = *walk->tile;
    patch.a = a;
    patch.b =
        rb_view_rows(patch.b, (rb_span){cols.first - walk->tile->place.cols.first, cols.count});
    patch.c = rb_view_dense(walk->buffers.values, walk->params->result_type, a.rows, cols.count);
    patch.workspace = walk->buffers.for_direct;
    return patch;
}

static rb_status search_patch(const patch_walk *walk, band_of_rows band, rb_span cols,
                              bool mirrors) {
    const rb_kernel_params *params = walk->params;
    rb_consumer *consumer = walk->tile->consumer;
    bool is_needed;
    RB_TRY(consumer->needs(consumer, (rb_block){band.rows, cols}, &is_needed));
    double pairs = (double)band.a.rows * (double)cols.count * (1 + mirrors);
    if (!is_needed) return consumer->pace(consumer, pairs, rb_direct_seconds(walk->tile, pairs));
    rb_tile patch = patch_of(walk, band.a, cols);
    RB_TRY(rb_direct_run(params, walk->device, patch, rb_distance_sum_type(params)));
    rb_candidates candidates = {patch.selection, patch.c, {band.rows, cols}, band.gathered};
    if (patch.last) RB_TRY(consumer->take(consumer, &candidates));
    if (mirrors) {
        candidates.values =
            rb_view_dense(walk->buffers.mirrored, patch.c.type, cols.count, band.a.rows);
        candidates.block = rb_block_transposed(candidates.block);
        RB_TRY(walk->device->backend->convert(walk->device, candidates.values,
                                              rb_view_transposed(patch.c), RB_AS_IS));
        RB_TRY(consumer->take(consumer, &candidates));
    }
    return consumer->pace(consumer, pairs, rb_direct_seconds(walk->tile, pairs));
}

static rb_status search_band(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                             band_of_rows band) {
    patch_walk walk = walk_of(params, device, tile);
    rb_span cols = tile->place.cols;
    int64_t first = cols.first, width = walk.buffers.patch.cols;
    if (params->selection.is_upper) first = rb_max(first, band.rows.first + 1);
    for (; first < rb_end(cols); first += width)
        RB_TRY(search_patch(&walk, band, rb_overlap((rb_span){first, width}, cols), false));
    return RB_OK;
}

static band_of_rows band_of(const rb_tile *tile, int64_t first, int64_t height) {
    rb_span rows = rb_overlap((rb_span){first, height}, tile->place.rows);
    rb_span own = {first - tile->place.rows.first, rows.count};
    return (band_of_rows){rb_view_rows(tile->a, own), rows};
}

static rb_status search_triangle(const patch_walk *walk) {
    rb_span all = walk->tile->place.rows;
    int64_t side = rb_min(walk->buffers.patch.rows, walk->buffers.patch.cols);
    for (int64_t top = all.first; top < rb_end(all); top += side)
        for (int64_t left = top; left < rb_end(all); left += side)
            RB_TRY(search_patch(walk, band_of(walk->tile, top, side),
                                rb_overlap((rb_span){left, side}, all), left > top));
    return RB_OK;
}

rb_status rb_patches_search(const rb_kernel_params *params, rb_device *device,
                            const rb_tile *whole) {
    rb_tile coded = *whole, *tile = &coded;
    RB_TRY(rb_choose_code(params, device, whole, &coded.code));
    patch_walk walk = walk_of(params, device, tile);
    rb_span rows = tile->place.rows, cols = tile->place.cols;
    if (rb_patches_mirror(params) && rb_same_span(rows, cols)) return search_triangle(&walk);
    int64_t height = walk.buffers.patch.rows;
    for (int64_t first = rows.first; first < rb_end(rows); first += height)
        RB_TRY(search_band(params, device, tile, band_of(tile, first, height)));
    return RB_OK;
}

rb_leftovers rb_leftovers_take(const rb_kernel_params *params, const rb_backend *backend,
                               rb_extent largest, rb_arena *arena) {
    int64_t height = rb_patch_shape(params, backend, largest).rows;
    rb_leftovers room = {rb_arena_view(arena, params->a_type, height, params->depth)};
    RB_TAKE(arena, room.rows, height);
    return room;
}

rb_status rb_leftovers_search(const rb_kernel_params *params, rb_device *device,
                              const rb_tile *whole, rb_leftovers room, int32_t *rows,
                              int64_t count) {
    rb_tile coded = *whole, *tile = &coded;
    if (count > 0) RB_TRY(rb_choose_code(params, device, whole, &coded.code));
    for (int64_t first = 0; first < count; first += room.gathered.rows) {
        int64_t height = rb_min(room.gathered.rows, count - first);
        int32_t *own = rows + first;
        rb_span span = {own[0], own[height - 1] - own[0] + 1};
        for (int64_t at = 0; at < height; at++) own[at] -= (int32_t)span.first;
        RB_TRY(rb_copy_array(device, room.rows, own, RB_I32, height));
        band_of_rows band = {rb_view_rows(room.gathered, (rb_span){0, height}),
                             {tile->place.rows.first + span.first, span.count},
                             room.rows};
        RB_TRY(device->backend->search->gather(device, band.a, rb_view_rows(tile->a, span),
                                               band.gathered));
        RB_TRY(search_band(params, device, tile, band));
    }
    return RB_OK;
}
