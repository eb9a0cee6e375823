/* Searches a tile with the filter. Rows that it cannot narrow down go to the direct kernel. */
#include "kernels/method.h"

/* The typical norm, and whether the filter is worth trying, are judged from this many rows. */
enum { SAMPLED_ROWS = 64 };

/* The median of so many lies within a third of the data's spread from that of all. */
enum { ROWS_FOR_CENTRE = 15 };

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

static rb_filter_side take_side(const rb_kernel_params *params, const rb_search_table *table,
                                int64_t rows, int64_t row_padding, rb_arena *arena) {
    rb_type sum_type = rb_distance_sum_type(params), type = rough_type(params, table);
    int64_t padded = rb_round_up(rows, row_padding);
    int64_t width = rb_round_up(params->depth * rb_rough_parts(type, params->depth),
                                table->rough_padding.row_bytes / rb_type_size(type));
    rb_filter_side side = {0};
    side.exact = rb_arena_view(arena, sum_type, rows, rb_round_up(params->depth, 4));
    side.stats = rb_arena_take(arena, rows * (int64_t)sizeof *side.stats);
    side.rough = rb_arena_view(arena, type, padded, width);
    side.margins = rb_arena_take(arena, padded * (int64_t)sizeof *side.margins);
    side.levels = rb_arena_take(arena, padded * (int64_t)sizeof *side.levels);
    return side;
}

typedef struct {
    rb_filter filter;
    rb_leftovers leftovers;

    rb_view centre;

    /* On the host. */
    struct {
        double gain;
        double offset; /* of the centre from the origin; 0 for no centre */
    } * of_b;
    double *samples;
    rb_view sampled_rows;
    int32_t *counts;
} filter_buffers;

/* B's buffers come first in the workspace, so that the next tile can reuse them. */
static filter_buffers take_buffers(const rb_kernel_params *params, const rb_backend *backend,
                                   rb_extent extent, rb_extent largest, rb_arena *arena,
                                   rb_arena *host) {
    const rb_search_table *table = backend->search;
    filter_buffers buffers = {0};
    rb_filter *filter = &buffers.filter;
    filter->b = take_side(params, table, extent.cols, table->rough_padding.b_rows, arena);
    buffers.centre = rb_arena_view(arena, filter->b.exact.type, 1, filter->b.exact.cols);
    if (params->selection.has_groups) RB_TAKE(arena, filter->b.groups, filter->b.rough.rows);
    filter->a = take_side(params, table, extent.rows, table->rough_padding.a_rows, arena);
    int64_t length = line_length(params, table, largest.cols), bytes = extent.rows * length * 4;
    filter->values = rb_arena_view(arena, params->result_type, extent.rows, length);
    filter->counts = rb_arena_take(arena, filter->a.rough.rows * 4);
    filter->columns = rb_arena_take(arena, bytes);
    if (params->selection.top > 0) {
        filter->scores = rb_arena_take(arena, bytes);
        filter->least_scores = rb_arena_take(arena, bytes);
    }

    buffers.leftovers = rb_leftovers_take(params, backend, largest, arena);
    RB_TAKE(host, buffers.of_b, 1);
    buffers.sampled_rows =
        rb_arena_view(host, buffers.centre.type, ROWS_FOR_CENTRE, buffers.centre.cols);
    buffers.samples = rb_arena_take(host, SAMPLED_ROWS * sizeof *buffers.samples);
    buffers.counts = rb_arena_take(host, extent.rows * 4);
    return buffers;
}

bool rb_filter_suits(const rb_kernel_params *params, const rb_rates *rates, rb_extent largest) {
    return rb_metric_has(params->metric, RB_FILTERS) && rates->filter > 0 &&
           !params->splits_integers && largest.depth == params->depth && params->depth >= 1 &&
           params->depth <= RB_MOST_FILTER_DEPTH;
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
    double seconds = rb_product_seconds(rates, rates->filter, largest, 12 * operands + 2 * refined);
    rb_extent tried = {rows_to_try(params, rates, largest.rows), largest.cols, largest.depth};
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

static rb_status make_exact(const rb_kernel_params *params, rb_device *device, rb_filter_side *side,
                            rb_view rows) {
    const rb_backend *backend = device->backend;
    rb_stats_pass pass = {params->metric, rows, side->stats, 0, params->depth};
    if (rb_metric_needs_stats(params->metric)) RB_TRY(backend->find_row_stats(device, &pass));
    return backend->convert(device, side->exact, rows,
                            rb_preparing(params->metric, side->stats, false));
}

static rb_status find_norms(rb_device *device, const rb_filter *filter,
                            const rb_filter_side *side) {
    return device->backend->add_squares(device, side->exact, filter->centre, side->stats, true);
}

/* The median of a column's finite entries, and half the range of their middle half. */
static double median_of(rb_view rows, int64_t col, double *spread) {
    double sorted[ROWS_FOR_CENTRE] = {0};
    int count = 0;
    for (int64_t row = 0; row < rows.rows; row++) {
        double entry = rb_view_get(rows, row, col);
        if (!isfinite(entry)) continue;
        int at = count++;
        for (; at > 0 && sorted[at - 1] > entry; at--) sorted[at] = sorted[at - 1];
        sorted[at] = entry;
    }
    *spread = (sorted[3 * count / 4] - sorted[count / 4]) / 2;
    return sorted[count / 2];
}

/* The margins grow with the rows' norms, and a shift changes no distance. So rows that lie far from
 * the origin are measured from their middle. Any centre gives the right answer. */
static rb_status choose_centre(rb_device *device, const filter_buffers *buffers) {
    const rb_filter *filter = &buffers->filter;
    buffers->of_b->offset = 0;
    if (filter->margin.is_exact || filter->margin.metric == RB_DOT) return RB_OK;
    rb_view some = filter->b.exact, on_host = buffers->sampled_rows;
    some.rows = on_host.rows = rb_min(some.rows, ROWS_FOR_CENTRE);
    some.row_stride *= rb_min(filter->b.exact.rows / some.rows, INT32_MAX / 8 / some.cols);
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, on_host, some));
    double offset = 0, spread = 0;
    for (int64_t col = 0; col < on_host.cols; col++) {
        double own_spread, median = median_of(on_host, col, &own_spread);
        rb_view_set(on_host, 0, col, median);
        offset = hypot(offset, median);
        spread = hypot(spread, own_spread);
    }
    if (offset <= 2 * spread) return RB_OK;
    buffers->of_b->offset = offset;
    return device->backend->copy(device, RB_STREAM_COMPUTE, buffers->centre,
                                 rb_view_rows(on_host, (rb_span){0, 1}));
}

/* Chooses a scale factor that brings the geometric mean of B's norms near to 1. That mean is robust
 * to a few outliers. Any gain gives the right answer. 0 means that the data is too large or too
 * small for the filter. */
static rb_status choose_gain(rb_device *device, const filter_buffers *buffers) {
    const rb_filter *filter = &buffers->filter;
    buffers->of_b->gain = 1;
    bool has_unit_rows = rb_metric_normalises(filter->margin.metric) && !filter->centre;
    if (filter->margin.is_exact || has_unit_rows) return RB_OK;
    int64_t rows = filter->b.exact.rows, count = rb_min(rows, SAMPLED_ROWS);
    int64_t stride = rows / count * (int64_t)(sizeof(rb_row_stats) / sizeof(double));
    rb_view squares = {&filter->b.stats->squares, RB_F64, count, 1, stride, 1};
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE,
                                 rb_view_dense(buffers->samples, RB_F64, count, 1), squares));
    int exponents = 0, usable = 0;
    for (int64_t at = 0; at < count; at++)
        if (isnormal(buffers->samples[at])) {
            exponents += ilogb(buffers->samples[at]);
            usable++;
        }
    double gain = usable ? ldexp(1, -exponents / usable / 2) : INFINITY;
    /* However tight B is, rows as far from its centre as the origin is must not be too large. */
    if (filter->centre) gain = fmin(gain, ldexp(1, 11 - ilogb(buffers->of_b->offset)));
    buffers->of_b->gain =
        gain <= filter->margin.range && gain >= 1 / filter->margin.range ? gain : 0;
    return RB_OK;
}

/* Under --top, B is filtered in ranges of doubling length, and pruning after each raises the rows'
 * thresholds. So a row gains about `top` survivors in each range. */
static rb_status sift_all(rb_device *device, const rb_filter *filter, const rb_tile *tile) {
    const rb_search_table *table = device->backend->search;
    int64_t cols = filter->block.cols.count, rows = filter->block.rows.count;
    double burst = RB_BURST_SECONDS * tile->rates->filter / 2 / (double)rows /
                   (double)(filter->a.rough.cols + 64);
    int64_t widest = rb_round_up((int64_t)fmin(burst, (double)cols) + 1, 512);
    bool prunes = filter->selection.top > 0;
    int64_t prune_at = prunes ? rb_round_up(2 * rb_filter_keeps(filter), 128) : cols;
    for (int64_t first = 0; first < cols;) {
        rb_span places = {first, rb_min(widest, rb_min(prune_at, cols) - first)};
        RB_TRY(table->sift(device, filter, places));
        first = rb_end(places);
        if (prunes && (first == prune_at || first == cols)) {
            RB_TRY(table->prune(device, filter));
            prune_at *= 2;
        }
        RB_TRY(tile->consumer->pace(tile->consumer, (double)rows * (double)places.count));
    }
    return RB_OK;
}

/* Replaces the host's copy of the counts with the numbers of the rows that overflowed. */
static rb_status find_overflowed(rb_device *device, const filter_buffers *buffers, int64_t *found) {
    const rb_filter *filter = &buffers->filter;
    int64_t rows = filter->block.rows.count;
    RB_TRY(rb_copy_array(device, buffers->counts, filter->counts, RB_I32, rows));
    *found = 0;
    for (int32_t row = 0; row < rows; row++)
        if (buffers->counts[row] > filter->values.cols) buffers->counts[(*found)++] = row;
    return RB_OK;
}

/* `overflowed` is the number of rows that are left to the direct kernel. */
static rb_status sift_rows(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                           filter_buffers *buffers, rb_view rows, int64_t *overflowed) {
    rb_filter *filter = &buffers->filter;
    RB_TRY(make_exact(params, device, &filter->a, rows));
    RB_TRY(find_norms(device, filter, &filter->a));
    RB_TRY(device->backend->search->round_rows(device, filter, false));
    RB_TRY(sift_all(device, filter, tile));
    return find_overflowed(device, buffers, overflowed);
}

static rb_status try_some_rows(const rb_kernel_params *params, rb_device *device,
                               const rb_tile *tile, filter_buffers sample, bool *is_hopeless) {
    rb_view rows = tile->a;
    int64_t count = rows_to_try(params, tile->rates, rows.rows), overflowed;
    *is_hopeless = false;
    if (count == 0) return RB_OK;
    rb_filter *filter = &sample.filter;
    rows.row_stride *= rows.rows / count;
    rows.rows = filter->block.rows.count = filter->a.exact.rows = count;
    filter->a.rough.rows = rb_round_up(count, device->backend->search->rough_padding.a_rows);
    /* The sampled rows are not consecutive, so turn off every test that uses row numbers. */
    filter->selection.one_operand = filter->selection.is_upper = false;
    filter->selection.groups.of_rows = NULL;
    filter->bounds = NULL;
    RB_TRY(sift_rows(params, device, tile, &sample, rows, &overflowed));
    *is_hopeless = 2 * overflowed > count;
    return RB_OK;
}

static rb_status find_survivors(const rb_kernel_params *params, rb_device *device,
                                const rb_tile *tile, filter_buffers *buffers, int64_t *overflowed) {
    rb_filter *filter = &buffers->filter;
    filter->selection = tile->selection;
    filter->margin =
        rb_margin_of(params->metric, filter->a.rough.type, params->result_type, params->depth);
    filter->block = tile->place;
    filter->bounds = tile->bounds;
    filter->step = filter->bounds ? rb_scattering_step(tile->place.cols.count) : 1;
    if (!tile->has_last_b) {
        RB_TRY(make_exact(params, device, &filter->b, tile->b));
        RB_TRY(choose_centre(device, buffers));
    }
    filter->centre = buffers->of_b->offset > 0 ? buffers->centre.data : NULL;
    if (!tile->has_last_b) {
        RB_TRY(find_norms(device, filter, &filter->b));
        RB_TRY(choose_gain(device, buffers));
    }
    filter->margin.gain = buffers->of_b->gain;
    *overflowed = tile->place.rows.count;
    if (filter->margin.gain == 0) return RB_OK;
    if (!tile->has_last_b) RB_TRY(device->backend->search->round_rows(device, filter, true));
    bool is_hopeless;
    RB_TRY(try_some_rows(params, device, tile, *buffers, &is_hopeless));
    return is_hopeless ? RB_OK : sift_rows(params, device, tile, buffers, tile->a, overflowed);
}

rb_status rb_filter_search(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                           rb_methods *methods) {
    rb_tile rest = *tile; /* the direct kernel gets what is left of the workspace */
    filter_buffers buffers = take_buffers(params, device->backend, rb_tile_extent(tile),
                                          tile->largest, &rest.workspace, &rest.host_workspace);
    const rb_filter *filter = &buffers.filter;
    int64_t overflowed;
    RB_TRY(find_survivors(params, device, tile, &buffers, &overflowed));
    *methods = overflowed > 0 ? 1 << RB_DIRECT : 0;
    /* On a whole tile the direct kernel can use the symmetry. */
    if (2 * overflowed > tile->place.rows.count) return rb_patches_search(params, device, &rest);

    *methods |= 1 << RB_FILTER;
    RB_TRY(device->backend->search->refine(device, filter));
    rb_candidates candidates = {tile->selection, filter->values, tile->place, NULL,
                                filter->columns, filter->counts};
    RB_TRY(tile->consumer->take(tile->consumer, &candidates));
    return rb_leftovers_search(params, device, &rest, buffers.leftovers, buffers.counts,
                               overflowed);
}
