/* A product of any real operands, by slices of int8. slices.h has the arithmetic. */
#include "kernels/guard.h"
#include "kernels/method.h"

/* Hard data needs more slices than ordinary data. --kernel auto leaves room for this many more. */
enum { SPARE_SLICES = 3 };

/* --kernel auto wants this much gain, since the model is rough. */
#define LEAST_GAIN 1.15

/* The host sums up the rows' ranges, and then finds their scales, while the device waits. Each of
 * the two takes this long for a row. */
#define ROW_SECONDS 20e-9

/* The last wave of an int8 GEMM leaves part of a GPU idle, which costs as much as this many more
 * entries. For a product with fewer entries, cuBLAS uses split-K. */
#define FILLING_CELLS 2e6

/* Starting on each entry, and storing its sum, takes as long as this many more terms. */
#define IDLE_TERMS 1024
#define IDLE_TERMS_IF_FUSED 256

typedef struct {
    int64_t rows; /* with the padding */
    rb_row_range *ranges, *host_ranges;
    rb_view scales, host_scales; /* a row of them, and a row of their inverses */
    void *slices;
} side;

/* What the workspace still holds of B, for reuse by a tile with the same B. */
typedef struct {
    rb_panel_range range;
    rb_side_slicing slicing; /* no slices if they are gone */
} last_b;

typedef struct {
    side a, b;
    last_b *last;
    int64_t depth; /* with the padding */
    void *sums;
    rb_shape block; /* of c, that is computed at a time */
} slice_buffers;

static side take_side(int64_t rows, int64_t depth, int slices, rb_arena *arena, rb_arena *host) {
    side taken = {rb_round_up(rows, RB_INT8_ALIGNMENT)};
    taken.ranges = rb_arena_take(arena, rows * (int64_t)sizeof(rb_row_range));
    taken.host_ranges = rb_arena_take(host, rows * (int64_t)sizeof(rb_row_range));
    taken.scales = rb_arena_view(arena, RB_F64, 2, rows);
    taken.host_scales = rb_arena_view(host, RB_F64, 2, rows);
    taken.slices = rb_arena_take(arena, slices * taken.rows * depth);
    return taken;
}

/* B's buffers come first in the workspace, so that the next tile can reuse them. */
static slice_buffers take_buffers(rb_extent extent, int slices, rb_arena *arena, rb_arena *host) {
    slice_buffers buffers = {.depth = rb_round_up(extent.depth, RB_INT8_ALIGNMENT)};
    buffers.last = rb_arena_take(host, sizeof *buffers.last);
    buffers.b = take_side(extent.cols, buffers.depth, slices, arena, host);
    buffers.a = take_side(extent.rows, buffers.depth, slices, arena, host);
    buffers.block = (rb_shape){rb_min(buffers.a.rows, RB_INT8_STRIP_ROWS),
                               rb_min(buffers.b.rows, RB_INT8_LARGEST_SIDE)};
    buffers.sums = rb_arena_take(arena, slices * buffers.block.rows * buffers.block.cols * 4);
    return buffers;
}

static rb_promise promise_of(const rb_kernel_params *params, const rb_backend *backend,
                             rb_extent extent) {
    bool is_small = (double)extent.rows * (double)extent.cols < FILLING_CELLS;
    return (rb_promise){params->result_type, extent.depth, params->depth,
                        backend->is_host || is_small};
}

/* The time for one element of a pass, which memory bandwidth or the float64 rate limits. */
static double pass_seconds(const rb_rates *rates, double bytes, double operations) {
    return fmax(bytes / rates->memory, 2 * operations / rates->direct_f64);
}

static double slicing_seconds(const rb_rates *rates, rb_type type, rb_shape shape, int slices) {
    return (double)rb_cells(rb_block_of(shape)) *
           pass_seconds(rates, (double)(rb_type_size(type) + slices), 16 + 4 * slices);
}

/* The seconds to scan one operand for the guard, and then to slice it. */
typedef struct {
    double looking, slicing;
} side_seconds;

static side_seconds seconds_of_side(const rb_rates *rates, rb_type type, rb_shape shape, int slices,
                                    bool is_known) {
    double size = (double)rb_type_size(type), cells = (double)rb_cells(rb_block_of(shape));
    double slicing = slicing_seconds(rates, type, shape, slices);
    if (is_known) return (side_seconds){0, slicing};
    double on_host = (double)shape.rows * ROW_SECONDS;
    return (side_seconds){on_host + cells * pass_seconds(rates, size, 24), on_host + slicing};
}

static double product_seconds(const rb_backend *backend, const rb_rates *rates, rb_extent extent,
                              int products, bool are_residues) {
    bool fuses = are_residues && rates->fuses_residues;
    int launches = fuses ? 1 : products;
    double cells = (double)extent.rows * (double)extent.cols;
    double terms = (double)extent.depth + (fuses ? IDLE_TERMS_IF_FUSED : IDLE_TERMS);
    double sums = products * cells + (backend->is_host ? 0 : launches * FILLING_CELLS);
    double blocks = ceil(cells / (RB_INT8_STRIP_ROWS * RB_INT8_LARGEST_SIDE));
    double rebuilding = fuses ? pass_seconds(rates, 1.5 * products + 8, 4 * products + 16)
                              : pass_seconds(rates, 4 * products + 8, 12 * products + 16);
    return 2 * sums * terms / rates->int8 + launches * blocks * rates->call_seconds / 10 +
           cells * rebuilding;
}

rb_tile_cost rb_slices_cost(const rb_kernel_params *params, const rb_backend *backend,
                            const rb_rates *rates, rb_extent extent, rb_tile_cost blas) {
    bool is_asked = params->method == RB_INT8;
    if (extent.depth > RB_MOST_INT8_DEPTH || extent.depth == 0) {
        blas.is_last_resort = is_asked;
        return blas;
    }
    if (!is_asked && (params->method != RB_AUTO || backend->is_host || params->saves_memory))
        return blas;
    rb_type b_type = params->centred ? RB_F64 : params->b_type;
    rb_type a_type = params->centred || params->weights_per_column ? RB_F64 : params->a_type;
    int products = rb_guard_expects(a_type, b_type, promise_of(params, backend, extent));
    bool are_known = a_type == RB_I8 && b_type == RB_I8;
    side_seconds a =
        seconds_of_side(rates, a_type, (rb_shape){extent.rows, extent.depth}, products, are_known);
    side_seconds b =
        seconds_of_side(rates, b_type, (rb_shape){extent.cols, extent.depth}, products, are_known);
    double looking = rates->call_seconds + a.looking + b.looking;
    double seconds =
        looking + rates->call_seconds + a.slicing + b.slicing +
        product_seconds(backend, rates, extent, products, a_type != RB_I8 && b_type != RB_I8);
    double to_beat = rb_blas_least_seconds(params, backend, rates, extent);
    bool pays =
        seconds * LEAST_GAIN <= to_beat && (are_known || looking <= RB_MOST_STAKE * to_beat);
    if (!is_asked && !pays) return blas;

    /* Shallow panels round more often, so under a tight --memory, deeper panels are worth more than
     * spare slices. */
    int spare = is_asked && !params->saves_memory ? RB_MOST_SLICES : SPARE_SLICES;
    rb_tile_cost cost = {.seconds = seconds,
                         .method = RB_INT8,
                         .slices = (int)rb_min(products + spare, RB_MOST_SLICES)};
    cost.b_seconds = b.looking + b.slicing;
    rb_arena arena = {0}, host = {0};
    take_buffers(extent, cost.slices, &arena, &host);
    cost.workspace_bytes = rb_max(arena.used, blas.workspace_bytes);
    cost.host_workspace_bytes = rb_max(host.used, blas.host_workspace_bytes);
    cost.library_bytes = blas.library_bytes;
    return cost;
}

/* If both factors are unscaled int8, their ranges need no scan. */
static bool is_int8(const rb_factor *factor) {
    return factor->view.type == RB_I8 && rb_factor_is_plain(factor);
}

static rb_status find_range(rb_device *device, const rb_factor *factor, const side *buffers,
                            bool is_known, rb_panel_range *range) {
    int64_t rows = factor->view.rows, bytes = rows * (int64_t)sizeof(rb_row_range);
    *range = (rb_panel_range){.is_bytes = true};
    if (is_known) {
        memset(buffers->host_ranges, 0, bytes); /* which gives each row a scale of 1 */
        return RB_OK;
    }
    RB_TRY(device->backend->find_ranges(device, factor, buffers->ranges));
    RB_TRY(rb_copy_array(device, buffers->host_ranges, buffers->ranges, RB_U8, bytes));
    *range = rb_panel_range_of(buffers->host_ranges, rows, factor->view.cols);
    return RB_OK;
}

static rb_view slices_of(const side *own, int64_t depth, int count) {
    return rb_view_dense(own->slices, RB_I8, count * own->rows, depth);
}

static rb_status make_slices(rb_device *device, const rb_factor *factor, const side *own,
                             int64_t depth, rb_side_slicing how, const rb_moduli *moduli) {
    double *scales = own->host_scales.data, *units = scales + factor->view.rows;
    for (int64_t row = 0; row < factor->view.rows; row++) {
        scales[row] = rb_row_scale(&own->host_ranges[row], how.reach);
        units[row] = 1 / scales[row];
    }
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, own->scales, own->host_scales));
    return device->backend->make_slices(device, &(rb_slice_call){slices_of(own, depth, how.slices),
                                                                 how.slices, *factor,
                                                                 own->scales.data, *moduli});
}

/* An operand that has just one slice uses it in every product. */
static rb_stack stack_from(const side *own, int64_t depth, rb_side_slicing how, int64_t first) {
    rb_view all = slices_of(own, depth, how.slices);
    return (rb_stack){rb_view_rows(all, (rb_span){first, all.rows - first}),
                      how.slices > 1 ? own->rows : 0};
}

static const double *units_of(const side *own, int64_t first) {
    return (const double *)own->scales.data + own->scales.cols + first;
}

static bool is_fused(const rb_device *device, const rb_moduli *moduli) {
    const rb_backend *backend = device->backend;
    return moduli->count && backend->fuses_residues && backend->fuses_residues(device);
}

/* `block` includes the padding. */
static rb_status multiply_block(rb_device *device, const rb_tile *tile,
                                const slice_buffers *buffers, const rb_verdict *verdict,
                                const rb_moduli *moduli, rb_block block) {
    int64_t rows = block.rows.count;
    rb_view sums = rb_view_dense(buffers->sums, RB_I32, verdict->products * rows, block.cols.count);
    rb_block unpadded =
        rb_block_overlap(block, rb_block_of((rb_shape){tile->c.rows, tile->c.cols}));
    rb_rebuilding call = {rb_view_block(tile->c, unpadded),
                          sums,
                          verdict->products,
                          units_of(&buffers->a, block.rows.first),
                          units_of(&buffers->b, block.cols.first),
                          !tile->first,
                          *moduli};
    rb_stack a = stack_from(&buffers->a, buffers->depth, verdict->a, block.rows.first);
    rb_stack b = stack_from(&buffers->b, buffers->depth, verdict->b, block.cols.first);
    const rb_backend *backend = device->backend;
    if (is_fused(device, moduli)) return backend->multiply_residues(device, &call, a, b);
    for (int product = 0; product < verdict->products; product++)
        RB_TRY(backend->gemm_int8(
            device, rb_view_rows(sums, (rb_span){product * rows, rows}),
            rb_view_rows(a.rows, (rb_span){product * a.step, rows}),
            rb_view_rows(b.rows, (rb_span){product * b.step, block.cols.count})));
    return backend->rebuild(device, &call);
}

/* Parts of about one size. For a small remainder cuBLASLt loads another kernel, while the GPU waits
 * for 20 ms. Naming one algorithm for all shapes also avoids that, but initcheck then times out. */
static rb_tiling even_parts(int64_t whole, int64_t most) {
    return (rb_tiling){{0, whole}, 256, rb_ceil_div(whole, most)};
}

static rb_status multiply(rb_device *device, const rb_tile *tile, const slice_buffers *buffers,
                          const rb_verdict *verdict, const rb_moduli *moduli) {
    rb_shape most = buffers->block;
    if (is_fused(device, moduli)) most.cols *= 4; /* its sums are bytes */
    if (tile->diagonal)
        most.rows = rb_min(most.rows, rb_max(1024, rb_round_up(buffers->a.rows / 4, 256)));
    rb_tiling strips = even_parts(buffers->a.rows, most.rows);
    for (int64_t strip = 0; strip < strips.parts; strip++) {
        rb_span rows = rb_tiling_part(strips, strip);
        rb_tiling blocks = even_parts(tile->diagonal ? rb_end(rows) : buffers->b.rows, most.cols);
        for (int64_t block = 0; block < blocks.parts; block++)
            RB_TRY(multiply_block(device, tile, buffers, verdict, moduli,
                                  (rb_block){rows, rb_tiling_part(blocks, block)}));
    }
    return RB_OK;
}

/* Hard data may need so many products that BLAS is faster after all. */
static bool is_worth_running(const rb_kernel_params *params, const rb_backend *backend,
                             const rb_tile *tile, const rb_verdict *verdict) {
    if (verdict->products == 0 || verdict->products > tile->slices) return false;
    if (params->method == RB_INT8) return true;
    rb_extent extent = rb_tile_extent(tile);
    double seconds =
        product_seconds(backend, tile->rates, extent, verdict->products, verdict->a.are_residues) +
        slicing_seconds(tile->rates, tile->a.type, (rb_shape){extent.rows, extent.depth},
                        verdict->a.slices) +
        slicing_seconds(tile->rates, tile->b.type, (rb_shape){extent.cols, extent.depth},
                        verdict->b.slices);
    return seconds * LEAST_GAIN < rb_blas_least_seconds(params, backend, tile->rates, extent);
}

static bool is_same_slicing(rb_side_slicing a, rb_side_slicing b) {
    return a.slices == b.slices && a.are_residues == b.are_residues && a.reach == b.reach;
}

/* As on the diagonal of `outer` with no weights, where B's ranges and slices serve for A too. */
static bool is_square(const rb_tile *tile, const rb_factor *a) {
    return tile->diagonal && tile->a.data == tile->b.data && tile->a.type == tile->b.type &&
           !a->col_scales && a->scale == 1;
}

rb_status rb_slices_run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                        const rb_weights *weights, int *products) {
    *products = 0;
    if (tile.slices == 0 || !tile.host_workspace.memory) return RB_OK;
    rb_extent extent = rb_tile_extent(&tile);
    slice_buffers buffers =
        take_buffers(extent, tile.slices, &tile.workspace, &tile.host_workspace);
    rb_factor a = {tile.a, tile.a_means, NULL, 1}, b = {tile.b, tile.b_means, NULL, 1};
    if (weights) {
        RB_TRY(rb_weights_send(device, weights, extent.depth));
        a.scale = weights->scalar;
        a.col_scales = weights->vector ? weights->on_device : NULL;
    }
    last_b *last = buffers.last;
    bool are_known = is_int8(&a) && is_int8(&b);
    if (!tile.has_last_b) {
        last->slicing.slices = 0;
        RB_TRY(find_range(device, &b, &buffers.b, are_known, &last->range));
    }
    rb_panel_range range = last->range;
    if (!range.is_unfit && !is_square(&tile, &a))
        RB_TRY(find_range(device, &a, &buffers.a, are_known, &range));
    rb_verdict verdict = rb_guard(range, last->range, promise_of(params, device->backend, extent));
    if (!is_worth_running(params, device->backend, &tile, &verdict)) {
        last->slicing.slices = 0; /* BLAS takes the workspace over */
        return RB_OK;
    }

    *products = verdict.products;
    rb_moduli moduli = rb_moduli_of(verdict.a.are_residues ? verdict.products : 0);
    if (is_square(&tile, &a))
        buffers.a = buffers.b;
    else
        RB_TRY(make_slices(device, &a, &buffers.a, buffers.depth, verdict.a, &moduli));
    if (!is_same_slicing(last->slicing, verdict.b))
        RB_TRY(make_slices(device, &b, &buffers.b, buffers.depth, verdict.b, &moduli));
    last->slicing = verdict.b;
    return multiply(device, &tile, &buffers, &verdict, &moduli);
}
