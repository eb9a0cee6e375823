/* Searches a tile with a k-d tree. Rows that it cannot narrow down go to the direct kernel. */
#include "kernels/method.h"
#include "kernels/tree.h"

/* The rows are searched in bands, whose effort is judged from a few of them. */
enum { MOST_BAND_ROWS = 1 << 17, MOST_BAND_PLACES = 1 << 21, SAMPLED_ROWS = 16 };

/* Within a radius, rows with more candidates are searched again. */
enum { FIRST_LINE_LENGTH = 32 };

/* Stripes are kept short in case they go to the direct kernel, but long enough for rows to have
 * neighbours in them. */
#define MOST_SLOWDOWN 100.0

typedef struct {
    rb_tree tree;
    rb_points a;
    rb_view values; /* one row, for the lines of any band */
    int32_t *columns, *counts;
    rb_leftovers leftovers;

    /* On the host. */
    rb_tree *built;
    int32_t *host_counts;
} tree_buffers;

static int64_t axes_of(const rb_kernel_params *params) {
    return params->metric == RB_HAVERSINE ? 3 : params->depth;
}

/* Beyond this, the direct kernel is about as fast. */
static int64_t most_effort(const rb_kernel_params *params, int64_t cols) {
    int64_t slowness = rb_metric_has(params->metric, RB_COSTLY) ? 4 : 1;
    return cols * slowness / 2 + 4096 + 256 * params->selection.top;
}

static int64_t band_rows(const rb_kernel_params *params, int64_t rows) {
    return rb_min(rows,
                  rb_min(MOST_BAND_ROWS, MOST_BAND_PLACES / rb_max(params->selection.top, 1)));
}

static rb_points take_points(const rb_kernel_params *params, int64_t rows, rb_arena *arena) {
    rb_points taken = {rb_arena_view(arena, rb_distance_sum_type(params), rows, axes_of(params))};
    if (rb_metric_needs_stats(params->metric)) RB_TAKE(arena, taken.stats, rows);
    RB_TAKE(arena, taken.order, rows);
    return taken;
}

/* The layout is the same for every tile, so that a tree can outlast one. */
static tree_buffers take_buffers(const rb_kernel_params *params, const rb_backend *backend,
                                 rb_extent largest, rb_arena *arena, rb_arena *host) {
    tree_buffers buffers = {{params->metric, params->p}};
    rb_tree *tree = &buffers.tree;
    rb_type type = rb_distance_sum_type(params);
    int64_t leaves = rb_ceil_div(largest.cols, RB_LEAF_POINTS), axes = axes_of(params);
    tree->b = take_points(params, largest.cols, arena);
    tree->leaves = rb_arena_view(arena, type, leaves * axes, RB_LEAF_POINTS);
    RB_TAKE(arena, tree->rows, leaves * RB_LEAF_POINTS);
    tree->boxes = rb_arena_view(arena, type, 2 * leaves, 2 * axes);
    RB_TAKE(arena, tree->first_rows, 2 * leaves);
    if (backend->tree->sort_bytes)
        tree->sort_space = rb_arena_take(arena, backend->tree->sort_bytes(largest.cols));

    int64_t rows = band_rows(params, largest.rows), top = params->selection.top;
    int64_t longest_line = most_effort(params, largest.cols) / RB_CANDIDATE_EFFORT;
    int64_t places = top ? rows * top : rb_max(FIRST_LINE_LENGTH * rows, longest_line);
    buffers.a = take_points(params, rows, arena);
    buffers.values = rb_arena_view(arena, params->result_type, 1, places);
    RB_TAKE(arena, buffers.columns, places);
    RB_TAKE(arena, buffers.counts, rows);
    buffers.leftovers = rb_leftovers_take(params, backend, largest, arena);
    RB_TAKE(host, buffers.built, 1);
    RB_TAKE(host, buffers.host_counts, rows);
    return buffers;
}

bool rb_tree_suits(const rb_kernel_params *params, rb_extent largest) {
    bool is_norm = params->metric != RB_MINKOWSKI || params->p >= 1;
    return rb_tree_step(params->metric) != RB_METRICS && is_norm && !params->splits_integers &&
           largest.depth == params->depth && params->depth >= 1 &&
           params->depth <= RB_MOST_TREE_DEPTH && params->selection.top <= RB_MOST_TREE_TOP;
}

/* The effort is that for uniform points, which are the worst but for ties. */
rb_tile_cost rb_tree_cost(const rb_kernel_params *params, const rb_backend *backend,
                          const rb_rates *rates, rb_extent largest) {
    rb_arena arena = {0}, host = {0};
    take_buffers(params, backend, largest, &arena, &host);
    double cols = (double)largest.cols, levels = log2(2 + cols / RB_LEAF_POINTS);
    double nearest = params->selection.top > 0 ? (double)params->selection.top : 16;
    double met = fmin(cols, (nearest + RB_LEAF_POINTS) * exp2(0.8 * (double)params->depth));
    double effort = 3 * met + RB_NODE_EFFORT * levels + 10 * RB_CANDIDATE_EFFORT * nearest;
    double building = (levels + 4) * (cols * backend->tree->costs.sorted_point / rates->direct_f32 +
                                      rates->call_seconds / 4);
    double searching =
        (double)largest.rows * effort * backend->tree->costs.effort / rates->direct_f32;
    rb_tile_cost direct = rb_patches_cost(params, backend, rates, largest);
    if (effort > (double)most_effort(params, largest.cols) / 2 && params->method != RB_TREE)
        searching += direct.seconds;
    return (rb_tile_cost){
        .workspace_bytes = arena.used + direct.workspace_bytes,
        .host_workspace_bytes = host.used,
        .seconds = building + searching + 2 * rates->call_seconds,
        .worst_seconds = fmin(direct.seconds, MOST_SLOWDOWN * searching),
        .b_seconds = building,
        .keeps_wider_b = true,
        .takes_wide_tiles = true,
        .method = RB_TREE,
        .burst_seconds = RB_BURST_SECONDS,
    };
}

typedef struct {
    const rb_kernel_params *params;
    rb_device *device;
    rb_tile tile; /* with what is left of the workspace, for the direct kernel */
    tree_buffers buffers;
    rb_methods methods;
} tree_walk;

static rb_points points_in(rb_points all, rb_span rows) {
    return (rb_points){rb_view_rows(all.points, rows), all.stats ? all.stats + rows.first : NULL,
                       all.order};
}

static rb_status make_points(const tree_walk *self, rb_view rows, rb_points *made) {
    const rb_backend *backend = self->device->backend;
    rb_metric metric = self->params->metric;
    *made = points_in(*made, (rb_span){0, rows.rows});
    if (made->stats)
        RB_TRY(backend->find_row_stats(self->device,
                                       &(rb_stats_pass){metric, rows, made->stats, 0, rows.cols}));
    if (metric == RB_HAVERSINE) return backend->tree->put_on_sphere(self->device, *made);
    return backend->convert(self->device, made->points, rows,
                            rb_preparing(metric, made->stats, false));
}

/* The stripes of a triangle have ever fewer columns, and never select the ones that they lack. */
/* NOLINTBEGIN(clang-analyzer-core.NullDereference): a tile's arenas have memory */
static rb_status build_tree(const tree_walk *self) {
    const rb_tile *tile = &self->tile;
    rb_tree *tree = self->buffers.built;
    if (!tile->is_first_call && rb_end(tree->cols) == rb_end(tile->place.cols) &&
        tree->cols.first <= tile->place.cols.first)
        return RB_OK;
    *tree = self->buffers.tree;
    tree->cols = tile->place.cols;
    RB_TRY(make_points(self, tile->b, &tree->b));
    return self->device->backend->tree->build(self->device, tree);
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

/* `rows` count from the top of `all`. */
static rb_tree_search part_of(rb_tree_search all, rb_span rows) {
    all.block.rows = (rb_span){all.block.rows.first + rows.first, rows.count};
    all.a = points_in(all.a, rows);
    all.counts += rows.first;
    if (all.bounds) all.bounds += rows.first;
    return all;
}

static rb_status list_lines(const tree_walk *self, rb_tree_search search, int64_t length) {
    if (length == 0) return RB_OK;
    search.values = rb_view_dense(self->buffers.values.data, search.values.type,
                                  search.block.rows.count, length);
    RB_TRY(self->device->backend->tree->search(self->device, &search, NULL));
    return self->tile.consumer->take(self->tile.consumer,
                                     &(rb_candidates){search.selection, search.values, search.block,
                                                      NULL, search.columns, search.counts});
}

/* Takes as many rows at a time as the longest of their lines leaves room for. */
static rb_status list_long_lines(const tree_walk *self, rb_tree_search band) {
    const int32_t *counts = self->buffers.host_counts;
    int64_t first = 0, longest = 0, rows = band.block.rows.count;
    for (int64_t row = 0; row < rows; row++) {
        int64_t own =
            counts[row] == RB_GAVE_UP || counts[row] <= band.tried_length ? 0 : counts[row];
        if ((row + 1 - first) * rb_max(longest, own) > self->buffers.values.cols) {
            RB_TRY(list_lines(self, part_of(band, (rb_span){first, row - first}), longest));
            first = row;
            longest = 0;
        }
        longest = rb_max(longest, own);
    }
    return list_lines(self, part_of(band, (rb_span){first, rows - first}), longest);
}

static rb_status search_band(tree_walk *self, rb_tree_search band) {
    int32_t *counts = self->buffers.host_counts;
    int64_t rows = band.block.rows.count, top = band.selection.top, given_up = 0;
    int64_t length = top ? top : self->buffers.values.cols / rows;
    RB_TRY(list_lines(self, band, length));
    RB_TRY(rb_copy_array(self->device, counts, band.counts, RB_I32, rows));
    band.tried_length = length;
    RB_TRY(list_long_lines(self, band));
    for (int64_t row = 0; row < rows; row++)
        if (counts[row] == RB_GAVE_UP)
            counts[given_up++] =
                (int32_t)(band.block.rows.first + row - self->tile.place.rows.first);
    self->methods |= 1U << RB_TREE | (given_up > 0) << RB_DIRECT;
    RB_TRY(rb_leftovers_search(self->params, self->device, &self->tile, self->buffers.leftovers,
                               counts, given_up));
    return self->tile.consumer->pace(self->tile.consumer,
                                     (double)(rows - given_up) * (double)band.block.cols.count,
                                     RB_BURST_SECONDS);
}

static rb_status search_rows(tree_walk *self, rb_span rows) {
    rb_tile part = self->tile;
    part.a = rb_view_rows(part.a, rows);
    part.place.rows = (rb_span){part.place.rows.first + rows.first, rows.count};
    rb_tree_search all = {*self->buffers.built,
                          part.selection,
                          part.place,
                          self->buffers.a,
                          part.bounds ? part.bounds + rows.first : NULL,
                          most_effort(self->params, part.place.cols.count),
                          rb_ceil_div(rows.count, SAMPLED_ROWS),
                          {.type = self->params->result_type},
                          self->buffers.columns,
                          self->buffers.counts};
    int64_t effort, sampled = rb_ceil_div(rows.count, all.step);
    RB_TRY(make_points(self, part.a, &all.a));
    RB_TRY(self->device->backend->tree->search(self->device, &all, &effort));
    effort = effort / sampled + 1;
    if (effort > all.most_effort / 4 * 3) {
        self->methods |= 1U << RB_DIRECT;
        return rb_patches_search(self->params, self->device, &part);
    }
    all.step = 1;
    double burst =
        RB_BURST_SECONDS * part.rates->direct_f32 / self->device->backend->tree->costs.effort;
    rb_tiling bands = {{0, rows.count}, 1, (int64_t)((double)(rows.count * effort) / burst) + 1};
    for (int64_t at = 0; at < rb_min(bands.parts, rows.count); at++)
        RB_TRY(search_band(self, part_of(all, rb_tiling_part(bands, at))));
    return RB_OK;
}

rb_status rb_tree_search_tile(const rb_kernel_params *params, rb_device *device,
                              const rb_tile *tile, rb_methods *methods) {
    tree_walk self = {params, device, *tile};
    self.buffers = take_buffers(params, device->backend, tile->largest, &self.tile.workspace,
                                &self.tile.host_workspace);
    RB_TRY(build_tree(&self));
    rb_span all = {0, tile->place.rows.count};
    for (int64_t first = 0, height = self.buffers.a.points.rows; first < all.count; first += height)
        RB_TRY(search_rows(&self, rb_overlap((rb_span){first, height}, all)));
    *methods = self.methods;
    return RB_OK;
}
