#include "kernels/method.h"

typedef struct {
    rb_view sums; /* used only when they are wider than the result */
    rb_rescue rescue;
    rb_view a, b;
} direct_buffers;

/* Only data as wide as the sums can reach the ends of their range. */
static bool needs_rescue(const rb_recipe *recipe, rb_term term, rb_type sum_type) {
    return term == RB_EUCLIDEAN && (recipe->a_type == sum_type || recipe->b_type == sum_type);
}

/* What must outlast a panel comes first, where the panel's depth cannot move it. */
static direct_buffers take_buffers(const rb_recipe *recipe, rb_shape padding, rb_extent extent,
                                   bool has_more_panels, rb_term term, rb_type sum_type,
                                   rb_arena *arena) {
    direct_buffers buffers = {0};
    if (sum_type != recipe->result_type)
        buffers.sums = rb_arena_view(arena, sum_type, extent.rows, extent.cols);
    if (needs_rescue(recipe, term, sum_type)) {
        if (has_more_panels)
            buffers.rescue.carry = rb_arena_view(arena, sum_type, extent.rows, extent.cols);
        buffers.rescue.a_marks = rb_arena_take(arena, extent.rows);
        buffers.rescue.b_marks = rb_arena_take(arena, extent.cols);
    }
    int64_t depth = rb_round_up(extent.depth, padding.rows);
    buffers.a = rb_arena_view(arena, sum_type, depth, rb_round_up(extent.rows, padding.cols));
    buffers.b = rb_arena_view(arena, sum_type, depth, rb_round_up(extent.cols, padding.cols));
    return buffers;
}

rb_tile_cost rb_direct_cost(const rb_recipe *recipe, const rb_backend *backend,
                            const rb_rates *rates, rb_extent extent, rb_term term,
                            rb_type sum_type) {
    rb_arena arena = {0};
    take_buffers(recipe, backend->direct_padding, extent, extent.depth < recipe->depth, term,
                 sum_type, &arena);
    double rate = sum_type == RB_F32 ? rates->direct_f32 : rates->direct_f64;
    double bytes = (double)(2 * arena.used + extent.rows * extent.cols * rb_type_size(sum_type));
    bool is_product = term == RB_PRODUCT; /* one instruction a term, where a distance has two */
    return (rb_tile_cost){
        .workspace_bytes = arena.used,
        .seconds = rb_product_seconds(rates, is_product ? rate : rate / 2, extent, bytes),
        .method = is_product ? RB_TILED : RB_DIRECT,
    };
}

rb_status rb_direct_run(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_term term,
                        rb_type sum_type) {
    const rb_backend *backend = device->backend;
    direct_buffers buffers =
        take_buffers(recipe, backend->direct_padding, rb_tile_extent(&tile),
                     !(tile.first && tile.last), term, sum_type, &tile.workspace);
    bool narrows = sum_type != tile.c.type;
    rb_direct call = {
        .term = term,
        .a = buffers.a,
        .b = buffers.b,
        .c = narrows ? buffers.sums : tile.c,
        .first = tile.first,
        .last = tile.last,
        .lower_only = tile.diagonal,
        .block = recipe->block,
    };
    RB_TRY(backend->convert(device, call.a, rb_view_turned(tile.a), RB_AS_IS));
    RB_TRY(backend->convert(device, call.b, rb_view_turned(tile.b), RB_AS_IS));
    RB_TRY(backend->direct(device, &call));
    if (needs_rescue(recipe, term, sum_type))
        RB_TRY(backend->rescue(device, &call, &buffers.rescue));
    return narrows && tile.last ? backend->convert(device, tile.c, call.c, RB_AS_IS) : RB_OK;
}
