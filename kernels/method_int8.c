#include "kernels/digits.h"
#include "kernels/method.h"

static rb_int8_buffers take_buffers(const rb_kernel_params *params, rb_extent extent,
                                    rb_arena *arena, rb_arena *host) {
    int64_t rows = rb_round_up(extent.rows, RB_INT8_ALIGNMENT);
    int64_t cols = rb_round_up(extent.cols, RB_INT8_ALIGNMENT);
    int64_t depth = rb_round_up(extent.depth, RB_INT8_ALIGNMENT);
    int64_t stacked =
        params->weights_per_column
            ? rb_clamp(rows, (int64_t)RB_LIMB_DIGITS * RB_INT8_ALIGNMENT, RB_INT8_LARGEST_SIDE)
            : rb_min(rows, RB_INT8_STRIP_ROWS);
    rb_int8_buffers buffers = {0};
    buffers.a = rb_arena_view(arena, RB_I8, rows, depth);
    buffers.b = rb_arena_view(arena, RB_I8, cols, depth);
    buffers.sums = rb_arena_view(arena, RB_I32, stacked, rb_min(cols, RB_INT8_LARGEST_SIDE));
    if (!params->weights_per_column) return buffers;
    buffers.digits = rb_arena_view(arena, RB_I8, stacked, depth);
    buffers.multiples = rb_arena_view(arena, RB_I64, params->weights_per_column, depth);
    buffers.host_multiples = rb_arena_view(host, RB_I64, params->weights_per_column, depth);
    return buffers;
}

rb_tile_cost rb_int8_cost(const rb_kernel_params *params, const rb_rates *rates, rb_extent extent) {
    rb_arena arena = {0}, host = {0};
    take_buffers(params, extent, &arena, &host);
    double digits = params->weights_per_column ? 7 : 1; /* what ordinary weights need */
    double rows = (double)extent.rows, cols = (double)extent.cols, depth = (double)extent.depth;
    double bytes = rows * cols * (8 * digits + 16) + (rows * digits + cols) * depth * 2;
    return (rb_tile_cost){
        .workspace_bytes = arena.used,
        .host_workspace_bytes = host.used,
        .seconds = rb_product_seconds(rates, rates->int8 / digits, extent, bytes),
        .method = RB_INT8,
    };
}

static rb_status largest_entry(rb_device *device, rb_view x, bool size_matters, int *largest) {
    *largest = 128;
    if (x.type == RB_I8 && !size_matters) return RB_OK;
    /* Floats that do not fit nearly always show that in their first row. */
    if (rb_type_is_float(x.type) && x.rows > 1) {
        RB_TRY(device->backend->int8_range(device, rb_view_rows(x, (rb_span){0, 1}), largest));
        if (*largest == RB_NOT_INT8) return RB_OK;
    }
    return device->backend->int8_range(device, x, largest);
}

/* Points `x` at int8 data that is padded and aligned, copying it to `spare` only if it must. */
static rb_status make_int8(rb_device *device, rb_view *x, rb_view spare) {
    rb_view from = *x;
    int64_t alignment = from.rows | from.cols | from.row_stride | (int64_t)(uintptr_t)from.data;
    if (rb_type_size(from.type) == 1 && from.col_stride == 1 &&
        alignment % RB_INT8_ALIGNMENT == 0) {
        x->type = RB_I8; /* the scan found no byte above 127 */
        return RB_OK;
    }
    *x = spare;
    return device->backend->convert(device, spare, from, RB_AS_IS);
}

/* One strip of c, from that strip's `digits`. Rows and columns include the padding. */
static rb_status multiply_strip(rb_device *device, const rb_tile *tile, rb_span rows,
                                rb_view digits, void *sums_memory, rb_limb limb, bool accumulate) {
    int64_t width = tile->diagonal ? rb_end(rows) : tile->b.rows;
    bool repeats_b = tile->b.rows < tile->c.cols; /* all its rows are the same */
    for (int64_t first = 0; first < (repeats_b ? 1 : width); first += RB_INT8_LARGEST_SIDE) {
        rb_span cols = {first,
                        repeats_b ? tile->b.rows : rb_min(RB_INT8_LARGEST_SIDE, width - first)};
        rb_view sums = rb_view_dense(sums_memory, RB_I32, digits.rows, cols.count);
        RB_TRY(device->backend->gemm_int8(device, sums, digits, rb_view_rows(tile->b, cols)));
        if (repeats_b) sums.col_stride = 0, cols.count = tile->diagonal ? width : tile->c.cols;
        rb_block unpadded = {rb_overlap(rows, (rb_span){0, tile->c.rows}),
                             rb_overlap(cols, (rb_span){0, tile->c.cols})};
        RB_TRY(device->backend->combine(device, rb_view_block(tile->c, unpadded), sums, limb.digits,
                                        limb.unit, accumulate));
    }
    return RB_OK;
}

/* c gets one limb of the product. With no `multiples`, `a` is its own single digit. */
static rb_status multiply(rb_device *device, const rb_tile *tile, const rb_int8_buffers *buffers,
                          rb_limb limb, const int64_t *multiples, bool accumulate) {
    int64_t height = rb_min(buffers->sums.rows / limb.digits, RB_INT8_STRIP_ROWS);
    height = rb_round_down(height, height >= 256 ? 256 : RB_INT8_ALIGNMENT);
    for (int64_t first = 0; first < tile->a.rows; first += height) {
        rb_span rows = {first, rb_min(height, tile->a.rows - first)};
        rb_view a = rb_view_rows(tile->a, rows), digits = a;
        if (multiples) {
            digits = rb_view_rows(buffers->digits, (rb_span){0, limb.digits * rows.count});
            RB_TRY(device->backend->make_digits(device, digits, a, multiples,
                                                buffers->multiples.rows > 1));
        }
        RB_TRY(multiply_strip(device, tile, rows, digits, buffers->sums.data, limb, accumulate));
    }
    return RB_OK;
}

rb_status rb_int8_run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                      const rb_weights *weights, int *products) {
    *products = 0;
    int64_t depth = tile.a.cols;
    int largest_a, largest_b = 0;
    RB_TRY(largest_entry(device, tile.a, weights->vector, &largest_a));
    if (largest_a == RB_NOT_INT8) return RB_OK;
    if (!tile.diagonal) RB_TRY(largest_entry(device, tile.b, false, &largest_b));
    if (largest_b == RB_NOT_INT8) return RB_OK;
    rb_slicing slicing = {isfinite(weights->scalar), {{1, weights->scalar}}};
    if (weights->vector)
        slicing = rb_slicing_choose(weights->vector, depth, params->depth, largest_a,
                                    rb_unit_roundoff(params->result_type));
    if (slicing.limb_count == 0) return RB_OK;
    *products = slicing.limbs[0].digits + slicing.limbs[1].digits;

    rb_int8_buffers buffers =
        take_buffers(params, rb_tile_extent(&tile), &tile.workspace, &tile.host_workspace);
    RB_TRY(make_int8(device, &tile.a, buffers.a));
    if (tile.diagonal)
        tile.b = tile.a;
    else
        RB_TRY(make_int8(device, &tile.b, buffers.b));
    if (!weights->vector)
        return multiply(device, &tile, &buffers, slicing.limbs[0], NULL, !tile.first);

    for (int limb = 0; limb < slicing.limb_count; limb++) {
        rb_slicing_quantise(&slicing, limb, weights->vector, depth, buffers.host_multiples.data);
        RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, buffers.multiples,
                                     buffers.host_multiples));
        RB_TRY(multiply(device, &tile, &buffers, slicing.limbs[limb], buffers.multiples.data,
                        !tile.first || limb > 0));
    }
    return RB_OK;
}

rb_status rb_calls_prepare(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                           rb_call_product *product) {
    *product = (rb_call_product){tile, tile.a, tile.b};
    product->buffers =
        take_buffers(params, rb_tile_extent(&tile), &tile.workspace, &tile.host_workspace);
    RB_TRY(make_int8(device, &product->a, product->buffers.a));
    if (tile.diagonal)
        product->b = product->a;
    else
        RB_TRY(make_int8(device, &product->b, product->buffers.b));
    product->factors = product->b;
    return RB_OK;
}

static rb_status send_multiples(rb_device *device, const rb_call_product *product,
                                const double *values, const rb_slicing *slicing, int limb) {
    rb_view on_host = product->buffers.host_multiples;
    int64_t count = 3 * product->tile.a.cols, *multiples = on_host.data;
    rb_slicing_quantise(slicing, limb, values, count, multiples);
    memset(multiples + count, 0, rb_view_bytes(on_host) - count * sizeof *multiples);
    return device->backend->copy(device, RB_STREAM_COMPUTE, product->buffers.multiples, on_host);
}

rb_status rb_calls_value_b(rb_device *device, rb_call_product *product, const double *values,
                           rb_view room) {
    RB_TRY(send_multiples(device, product, values, &RB_WHOLE_DIGIT, 0));
    product->factors = room;
    return device->backend->make_digits(device, room,
                                        rb_view_rows(product->b, (rb_span){0, room.rows}),
                                        product->buffers.multiples.data, true);
}

rb_status rb_calls_multiply(rb_device *device, const rb_call_product *product, const double *values,
                            const rb_slicing *slicing, bool accumulate) {
    rb_tile tile = product->tile;
    tile.a = product->a;
    tile.b = product->factors;
    for (int limb = 0; limb < slicing->limb_count; limb++) {
        RB_TRY(send_multiples(device, product, values, slicing, limb));
        RB_TRY(multiply(device, &tile, &product->buffers, slicing->limbs[limb],
                        product->buffers.multiples.data, accumulate || limb > 0));
    }
    return RB_OK;
}
