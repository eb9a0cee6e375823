#include "kernels/method.h"

typedef struct {
    rb_row_facts *a_facts, *b_facts;
    rb_view sums; /* used only when they are wider than the result */
    rb_view others;
    rb_rescue rescue;
    rb_view a, b;
} direct_buffers;

/* Only data as wide as the sums can reach the ends of their range. */
static bool needs_rescue(const rb_recipe *recipe, rb_type sum_type) {
    return recipe->metric == RB_EUCLIDEAN &&
           (recipe->a_type == sum_type || recipe->b_type == sum_type);
}

static bool packs_words(const rb_recipe *recipe) {
    return rb_metric_preparation(recipe->metric) == RB_AS_WORDS;
}

static int64_t packed_depth(const rb_recipe *recipe, int64_t depth) {
    if (recipe->splits_integers) return 2 * depth;
    return packs_words(recipe) ? rb_ceil_div(depth * rb_type_size(recipe->a_type), 8) : depth;
}

/* What must outlast a panel comes first, where the panel's depth cannot move it. */
static direct_buffers take_buffers(const rb_recipe *recipe, rb_shape padding, rb_extent extent,
                                   bool has_more_panels, rb_type sum_type, rb_arena *arena) {
    direct_buffers buffers = {0};
    int64_t rows = rb_round_up(extent.rows, padding.cols);
    int64_t cols = rb_round_up(extent.cols, padding.cols);
    buffers.a_facts = rb_arena_take(arena, rows * (int64_t)sizeof(rb_row_facts));
    buffers.b_facts = rb_arena_take(arena, cols * (int64_t)sizeof(rb_row_facts));
    if (sum_type != recipe->result_type)
        buffers.sums = rb_arena_view(arena, sum_type, extent.rows, extent.cols);
    if (has_more_panels && rb_metric_has(recipe->metric, RB_TWO_SUMS))
        buffers.others = rb_arena_view(arena, sum_type, extent.rows, extent.cols);
    if (needs_rescue(recipe, sum_type)) {
        if (has_more_panels)
            buffers.rescue.carry = rb_arena_view(arena, sum_type, extent.rows, extent.cols);
        buffers.rescue.a_marks = rb_arena_take(arena, extent.rows);
        buffers.rescue.b_marks = rb_arena_take(arena, extent.cols);
    }
    int64_t depth = rb_round_up(packed_depth(recipe, extent.depth), padding.rows);
    buffers.a = rb_arena_view(arena, sum_type, depth, rows);
    buffers.b = rb_arena_view(arena, sum_type, depth, cols);
    return buffers;
}

static direct_buffers buffers_of(const rb_recipe *recipe, const rb_device *device, rb_tile tile,
                                 rb_type sum_type) {
    return take_buffers(recipe, device->backend->direct_padding, rb_tile_extent(&tile),
                        !(tile.first && tile.last), sum_type, &tile.workspace);
}

static rb_view facts_view(rb_row_facts *facts, int64_t count) {
    return rb_view_dense(facts, RB_F64, count, sizeof *facts / sizeof(double));
}

rb_carry rb_direct_carry(const rb_recipe *recipe, const rb_device *device, rb_tile tile,
                         rb_type sum_type) {
    tile.first = false;
    direct_buffers buffers = buffers_of(recipe, device, tile, sum_type);
    rb_carry carry = {
        {buffers.sums.data ? buffers.sums : tile.c, buffers.others, buffers.rescue.carry}};
    if (!rb_metric_surveys(recipe->metric) && !rb_metric_has(recipe->metric, RB_SQUARES))
        return carry;
    carry.of_rows = facts_view(buffers.a_facts, tile.c.rows);
    carry.of_cols = facts_view(buffers.b_facts, tile.c.cols);
    return carry;
}

/* A product takes one instruction a step, and most distances two. On a CPU the costly ones are
 * not vectorised. */
static double instructions_per_step(rb_metric metric, const rb_backend *backend) {
    if (rb_metric_has(metric, RB_COSTLY)) return backend->is_host ? 200 : 40;
    if (rb_metric_has(metric, RB_TWO_SUMS)) return 6;
    bool subtracts = rb_metric_has(metric, RB_SUBTRACTS) || rb_metric_normalises(metric);
    return subtracts ? 2 : 1;
}

rb_tile_cost rb_direct_cost(const rb_recipe *recipe, const rb_backend *backend,
                            const rb_rates *rates, rb_extent extent, rb_type sum_type) {
    rb_arena arena = {0};
    take_buffers(recipe, backend->direct_padding, extent, extent.depth < recipe->depth, sum_type,
                 &arena);
    double rate = sum_type == RB_F32 ? rates->direct_f32 : rates->direct_f64;
    double bytes = (double)(2 * arena.used + extent.rows * extent.cols * rb_type_size(sum_type));
    extent.depth = packed_depth(recipe, extent.depth);
    return (rb_tile_cost){
        .workspace_bytes = arena.used,
        .seconds = rb_product_seconds(rates, rate / instructions_per_step(recipe->metric, backend),
                                      extent, bytes),
        .method = recipe->method == RB_TILED ? RB_TILED : RB_DIRECT,
    };
}

/* The kernel also reads the facts of the rows that pad a panel. */
static rb_status survey_rows(const rb_recipe *recipe, rb_device *device, const rb_tile *tile,
                             rb_view rows, rb_row_facts *facts) {
    int64_t padding = rb_round_up(rows.rows, device->backend->direct_padding.cols) - rows.rows;
    if (tile->first) RB_TRY(rb_fill_zero(device, facts_view(facts + rows.rows, padding)));
    return device->backend->survey(
        device, &(rb_survey){recipe->metric, rows, facts, tile->first_depth, recipe->depth});
}

rb_status rb_direct_survey(const rb_recipe *recipe, rb_device *device, rb_tile tile,
                           rb_type sum_type) {
    direct_buffers buffers = buffers_of(recipe, device, tile, sum_type);
    RB_TRY(survey_rows(recipe, device, &tile, tile.a, buffers.a_facts));
    return survey_rows(recipe, device, &tile, tile.b, buffers.b_facts);
}

static rb_status pack(const rb_recipe *recipe, rb_device *device, rb_view packed, rb_view rows,
                      rb_row_facts *facts, bool first) {
    const rb_backend *backend = device->backend;
    if (packs_words(recipe) || recipe->splits_integers)
        RB_TRY(backend->pack_words(device, packed, rows, recipe->splits_integers));
    else
        RB_TRY(backend->convert(device, packed, rb_view_turned(rows),
                                rb_preparing(recipe->metric, facts, true)));
    if (!rb_metric_has(recipe->metric, RB_SQUARES)) return RB_OK;
    return backend->add_squares(device, rb_view_turned(packed), facts, first);
}

rb_status rb_direct_run(const rb_recipe *recipe, rb_device *device, rb_tile tile,
                        rb_type sum_type) {
    const rb_backend *backend = device->backend;
    direct_buffers buffers = buffers_of(recipe, device, tile, sum_type);
    bool narrows = sum_type != tile.c.type;
    rb_direct call = {
        .formula = {recipe->metric, recipe->p, recipe->depth, buffers.a_facts, buffers.b_facts},
        .a = buffers.a,
        .b = buffers.b,
        .c = narrows ? buffers.sums : tile.c,
        .others = buffers.others,
        .first = tile.first,
        .last = tile.last,
        .lower_only = tile.diagonal,
        .is_split = recipe->splits_integers,
        .block = recipe->block,
    };
    if (rb_metric_surveys(recipe->metric) && tile.first && tile.last)
        RB_TRY(rb_direct_survey(recipe, device, tile, sum_type));
    RB_TRY(pack(recipe, device, call.a, tile.a, buffers.a_facts, tile.first));
    RB_TRY(pack(recipe, device, call.b, tile.b, buffers.b_facts, tile.first));
    if (narrows && tile.diagonal && tile.first)
        RB_TRY(rb_fill_zero(device, call.c)); /* all is read */
    RB_TRY(backend->direct(device, &call));
    if (needs_rescue(recipe, sum_type)) RB_TRY(backend->rescue(device, &call, &buffers.rescue));
    return narrows && tile.last ? backend->convert(device, tile.c, call.c, RB_AS_IS) : RB_OK;
}
