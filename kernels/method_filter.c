/* Searches a tile with the filter. Rows that it cannot narrow down go to the direct kernel. */
#include "kernels/filter_pass.h"

/* Whether the filter is worth trying is judged from this many rows. */
enum { SAMPLED_ROWS = 64 };

/* Where a code depends on the entries, its rows get the room that float16 would take. */
enum { MOST_FILTERED_PLANES = 16 };

/* Metrics that no rounded product bounds are counts, which a product of bits gives exactly. */
static bool counts_bits(const rb_kernel_params *params) {
    return !rb_metric_has(params->metric, RB_FILTERS);
}

static rb_code widest_code(const rb_kernel_params *params) {
    rb_code code = rb_fixed_code(params);
    return code.kind ? code : (rb_code){RB_ONE_HOT_CODE, RB_U64, MOST_FILTERED_PLANES};
}

static rb_type rough_type(const rb_kernel_params *params, const rb_search_table *table) {
    bool is_bytes = rb_type_size(params->a_type) == 1 && params->a_type == params->b_type;
    return is_bytes && table->takes_bytes && !rb_metric_normalises(params->metric)
               ? params->a_type
               : table->rough_type;
}

/* The capacity of a row's list of survivors: as many as are cheaper to recompute than the whole
 * row. It is smaller under --top, where long lists are rare, and for sinks that store no pairs. */
static int64_t line_length(const rb_kernel_params *params, const rb_search_table *table,
                           int64_t cols) {
    int64_t top = params->selection.top > 0 ? params->selection.top + 1 : 0;
    int64_t most = top ? 512 : params->selection.may_be_dense ? 2048 : 8192;
    int64_t spare = rb_clamp(cols / table->survivor_cost / (top ? 4 : 1), 128, most);
    return rb_round_up(rb_min(4 * top + spare, cols), 32);
}

static rb_filter_side take_side(const rb_kernel_params *params, const rb_backend *backend,
                                int64_t rows, int64_t row_padding, rb_arena *arena) {
    const rb_search_table *table = backend->search;
    rb_type sum_type = rb_distance_sum_type(params), type = rough_type(params, table);
    int64_t padded = rb_round_up(rows, row_padding);
    int64_t width = rb_round_up(params->depth * rb_rough_parts(type, params->depth),
                                table->rough_padding.row_bytes / rb_type_size(type));
    rb_filter_side side = {.exact = rb_view_dense(NULL, sum_type, rows, 0)};
    if (counts_bits(params)) {
        rb_code code = widest_code(params);
        type = code.type;
        width = rb_coded_view(&code, backend->codes, NULL, (rb_shape){rows, params->depth}).cols;
        RB_TAKE(arena, side.norms, padded);
    } else {
        side.exact = rb_arena_view(arena, sum_type, rows, rb_round_up(params->depth, 4));
    }
    side.rough = rb_arena_view(arena, type, padded, width);
    RB_TAKE(arena, side.stats, rows);
    RB_TAKE(arena, side.margins, padded);
    RB_TAKE(arena, side.levels, padded);
    return side;
}

/* B's buffers come first in the workspace, so that the next tile can reuse them. */
static rb_filtering take_buffers(const rb_kernel_params *params, const rb_backend *backend,
                                 rb_extent extent, rb_extent largest, rb_arena *arena,
                                 rb_arena *host) {
    const rb_search_table *table = backend->search;
    rb_filtering buffers = {params};
    rb_filter *filter = &buffers.filter;
    filter->b = take_side(params, backend, extent.cols, table->rough_padding.b_rows, arena);
    buffers.frame = rb_frame_take(filter->b.exact, arena, host);
    if (params->selection.has_groups) RB_TAKE(arena, filter->b.groups, filter->b.rough.rows);
    filter->a = take_side(params, backend, extent.rows, table->rough_padding.a_rows, arena);
    int64_t length = line_length(params, table, largest.cols), bytes = extent.rows * length * 4;
    filter->values = rb_arena_view(arena, params->result_type, extent.rows, length);
    filter->counts = rb_arena_take(arena, filter->a.rough.rows * 4);
    filter->columns = rb_arena_take(arena, bytes);
    if (params->selection.top > 0) filter->scores = rb_arena_take(arena, bytes);
    buffers.leftovers = rb_leftovers_take(params, backend, largest, arena);
    RB_TAKE(host, buffers.states, extent.rows);
    RB_TAKE(host, buffers.counts, extent.rows);
    RB_TAKE(host, buffers.listed, extent.rows);
    RB_TAKE(host, buffers.squares, 2 * extent.rows);
    return buffers;
}

bool rb_filter_suits(const rb_kernel_params *params, const rb_backend *backend,
                     const rb_rates *rates, rb_extent largest) {
    return (!counts_bits(params) || rb_may_code_as_bits(params, backend, rates)) &&
           rates->filter > 0 && !params->splits_integers && largest.depth == params->depth &&
           params->depth >= 1 && params->depth <= RB_MOST_FILTER_DEPTH;
}

/* How many rows to filter as a trial. A list may overflow only at the end of B, which wastes the
 * whole product. A trial pays if that is likely, or if the product is not far cheaper than the
 * direct kernel. */
static int64_t rows_to_try(const rb_kernel_params *params, const rb_rates *rates, int64_t rows) {
    bool risks_little = rates->filter > 6 * rates->direct_f32 && !params->selection.may_be_dense;
    return risks_little ? 0 : rb_min(rows / 16, SAMPLED_ROWS);
}

rb_tile_cost rb_filter_cost(const rb_kernel_params *params, const rb_backend *backend,
                            const rb_rates *rates, rb_extent largest) {
    rb_arena arena = {0}, host = {0};
    rb_filter filter = take_buffers(params, backend, largest, largest, &arena, &host).filter;
    double operands = (double)(rb_view_bytes(filter.a.exact) + rb_view_bytes(filter.b.exact));
    double survivors = (double)rb_min(2 * params->selection.top, largest.cols);
    double refined = survivors * (double)(rb_view_bytes(filter.a.exact) + 1024 * largest.rows);
    rb_tile_cost direct = rb_patches_cost(params, backend, rates, largest);
    rb_extent product = largest;
    if (counts_bits(params)) { /* sixteen bits cost as much as a float16 */
        product.depth =
            rb_fixed_code(params).kind ? rb_max(4 * filter.a.rough.cols, 64) : largest.depth / 4;
        operands =
            (double)((largest.rows + largest.cols) * largest.depth * rb_type_size(params->a_type)) /
            4;
    }
    double seconds = rb_product_seconds(rates, rates->filter, product, 12 * operands + 2 * refined);
    rb_extent tried = {rows_to_try(params, rates, largest.rows), product.cols, product.depth};
    if (tried.rows > 0) seconds += rb_product_seconds(rates, rates->filter, tried, 0);
    /* The filter saves nothing if a row's survivors can be most of the tile's columns. */
    double held = (double)filter.values.cols / (double)rb_max(largest.cols, 1);
    return (rb_tile_cost){
        .workspace_bytes = arena.used + direct.workspace_bytes,
        .host_workspace_bytes = host.used,
        .seconds = seconds + 2 * rates->call_seconds + held * held * direct.seconds,
        .b_seconds = 12 * (double)rb_view_bytes(filter.b.exact) / rates->memory,
        .method = RB_FILTER,
        .burst_seconds = RB_BURST_SECONDS,
    };
}

/* These two leave the margin with no gain if the filter cannot take the tile. */
static rb_status round_b(rb_filtering *self) {
    const rb_kernel_params *params = self->params;
    rb_filter *filter = &self->filter;
    const rb_frame *frame = &self->frame;
    bool is_new = !self->tile.has_last_b;
    filter->margin =
        rb_margin_of(params->metric, filter->a.rough.type, params->result_type, params->depth);
    filter->margin.has_exact_angles = rb_has_exact_angles(params);
    if (is_new) {
        RB_TRY(rb_filter_copy_rows(self, &filter->b, self->tile.b));
        RB_TRY(rb_choose_centre(self->device, filter, frame));
    }
    filter->centre = frame->chosen->offset > 0 ? frame->centres.data : NULL;
    if (is_new) {
        RB_TRY(rb_filter_find_norms(self, filter, &filter->b));
        RB_TRY(rb_choose_gain(self->device, filter, frame));
    }
    filter->margin.gain = frame->chosen->gain;
    if (filter->margin.gain == 0 || !is_new) return RB_OK;
    return self->device->backend->search->round_rows(self->device, filter, true);
}

/* The code depends on both operands, so none is kept for the next tile. */
static rb_status encode_b(rb_filtering *self) {
    const rb_kernel_params *params = self->params;
    rb_filter *filter = &self->filter;
    RB_TRY(rb_choose_code(params, self->device, &self->tile, &filter->code));
    if (!filter->code.kind || filter->code.planes > widest_code(params).planes) return RB_OK;
    filter->margin =
        rb_margin_of_bits(params->metric, filter->code.kind == RB_ONE_HOT_CODE, params->depth);
    RB_TRY(rb_filter_encode(self, filter, &filter->b, self->tile.b, filter->step));
    return self->device->backend->search->round_rows(self->device, filter, true);
}

static rb_status try_some_rows(const rb_filtering *self, bool *is_hopeless) {
    rb_view rows = self->tile.a;
    int64_t count = rows_to_try(self->params, self->tile.rates, rows.rows), overflowed;
    *is_hopeless = false;
    if (count == 0) return RB_OK;
    rb_filter filter = self->filter;
    rows.row_stride *= rows.rows / count;
    rows.rows = count;
    /* The sampled rows are not consecutive, so turn off every test that uses row numbers. */
    filter.selection.one_operand = filter.selection.is_upper = false;
    filter.selection.groups.of_rows = NULL;
    filter.bounds = NULL;
    RB_TRY(rb_filter_take_rows(self, &filter, rows));
    RB_TRY(rb_filter_sift(self, &filter, &overflowed));
    *is_hopeless = 2 * overflowed > count;
    return RB_OK;
}

/* A pass in which most rows overflow is dropped, since the direct kernel may yet get the whole
 * tile, and can then use its symmetry. */
static rb_status filter_rows(rb_filtering *self) {
    const rb_tile *tile = &self->tile;
    rb_filter *filter = &self->filter;
    filter->selection = tile->selection;
    filter->block = tile->place;
    filter->bounds = tile->bounds;
    filter->step = filter->bounds ? rb_scattering_step(tile->place.cols.count) : 1;
    filter->b.stored = tile->b;
    RB_TRY(counts_bits(self->params) ? encode_b(self) : round_b(self));
    if (filter->margin.gain == 0) return RB_OK;
    bool is_hopeless;
    int64_t overflowed = tile->a.rows;
    RB_TRY(try_some_rows(self, &is_hopeless));
    RB_TRY(rb_filter_take_rows(self, filter, tile->a));
    RB_TRY(is_hopeless ? rb_filter_find_norms(self, filter, &filter->a)
                       : rb_filter_sift(self, filter, &overflowed));
    if (2 * overflowed <= tile->a.rows) RB_TRY(rb_filter_hand_over(self, filter, NULL));
    return overflowed > 0 ? rb_filter_retry(self) : RB_OK;
}

rb_status rb_filter_search(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                           rb_methods *methods) {
    rb_tile rest = *tile;
    rb_filtering self = take_buffers(params, device->backend, rb_tile_extent(tile), tile->largest,
                                     &rest.workspace, &rest.host_workspace);
    self.device = device;
    self.tile = rest;
    int64_t rows = tile->a.rows;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a tile's arenas have memory */
    for (int64_t row = 0; row < rows; row++) self.states[row] = RB_ROW_IS_LEFT;
    RB_TRY(filter_rows(&self));
    int64_t left = rb_filter_list_rows(&self, RB_ROW_IS_LEFT);
    *methods = (left > 0) << RB_DIRECT | (left < rows) << RB_FILTER;
    if (left == rows) return rb_patches_search(params, device, &rest);
    return rb_leftovers_search(params, device, &rest, self.leftovers, self.listed, left);
}
