/* The rule kernel: finds the pairs of a tile that a rule keeps, and models what that costs. */
#include "ops/rule/kernel.h"

#include "kernels/method.h"

/* Rough figures for the planner. The key sample cannot measure a smaller share of pairs with equal
 * keys than the first. */
#define LEAST_KEYED_SHARE 1e-3
#define BYTES_MOVED_PER_ROW 400.0

/* Finding a row's bucket takes about as long as testing this many pairs. */
enum { PAIRS_PER_LOOKUP = 32 };

static const rb_rule *rule_in(const rb_kernel_params *params) {
    return &((const rb_rule_params *)params->own)->rule;
}

double rb_rule_pairs_per_second(const rb_kernel_params *params, const rb_rates *rates) {
    return rates->direct_f32 / 2 / (rule_in(params)->programs[RB_KEEP].count + 16);
}

double rb_rule_lookup_seconds(const rb_rates *rates, rb_extent extent) {
    return 2 * rates->call_seconds +
           (double)(extent.rows + extent.cols) * (BYTES_MOVED_PER_ROW / rates->memory);
}

/* The tables and B's hash index come first in the workspace, for the next tile to reuse. */
static rb_join take_buffers(const rb_kernel_params *params, const rb_backend *backend, int64_t cols,
                            rb_arena *arena) {
    const rb_rule *rule = rule_in(params);
    rb_join join = {rule, .bucket_bits = 1};
    while (rb_rule_has_key(rule) && INT64_C(1) << join.bucket_bits < cols) join.bucket_bits++;
    join.table_numbers = rb_arena_take(arena, rule->table_number_count * 8);
    join.starts = rb_arena_take(arena, ((INT64_C(1) << join.bucket_bits) + 1) * 4);
    join.order = rb_arena_take(arena, cols * 4);
    join.b_columns = rb_arena_view(arena, params->b_type, rule->b_column_count, cols);
    rb_arena_view(arena, params->b_type, 1, RB_JOIN_OVERRUN);
    join.sort_space = rb_arena_take(arena, backend->join->sort_bytes(cols));
    return join;
}

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    rb_arena arena = {0};
    take_buffers(params, backend, extent.cols, &arena);
    bool has_key = rb_rule_has_key(rule_in(params));
    double share = has_key ? fmax(rb_keys_of(params).equal_share, LEAST_KEYED_SHARE) : 1;
    /* Where rows are sorted by key, all of a tile's rows can meet the largest group. */
    int64_t most_partners = share > LEAST_KEYED_SHARE
                                ? extent.cols
                                : rb_min(rb_keys_of(params).longest_group, extent.cols);
    double column_seconds = (double)extent.rows / rb_rule_pairs_per_second(params, rates);
    return (rb_tile_cost){
        .workspace_bytes = arena.used,
        .seconds =
            rb_rule_lookup_seconds(rates, extent) + share * (double)extent.cols * column_seconds,
        .worst_seconds = (double)most_partners * column_seconds,
        .b_seconds = (double)extent.cols * (BYTES_MOVED_PER_ROW / rates->memory),
        .method = has_key ? RB_JOIN : RB_DIRECT,
        .burst_seconds = RB_BURST_SECONDS,
    };
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    RB_TRY(device->backend->load_kernels(device));
    return device->backend->join->load(device, rule_in(params));
}

static rb_status send_tables(rb_device *device, const rb_join *join) {
    int64_t count = join->rule->table_number_count;
    if (count == 0) return RB_OK;
    return rb_copy_array(device, join->table_numbers, join->rule->table_numbers, RB_I64, count);
}

/* How many rows of A one call takes: few enough to finish within RB_BURST_SECONDS even if all fall
 * in the largest bucket, which may be all of B, but enough to fill the device. */
static int64_t band_height(const rb_kernel_params *params, const rb_backend *backend,
                           const rb_rates *rates, const rb_join *join) {
    const rb_join_table *table = backend->join;
    int64_t partners = table->largest_bucket ? table->largest_bucket(join) + PAIRS_PER_LOOKUP
                                             : join->block.cols.count;
    double pairs = RB_BURST_SECONDS * rb_rule_pairs_per_second(params, rates);
    return rb_max((int64_t)(pairs / (double)partners), backend->search->patch.rows * 2);
}

rb_status rb_rule_search_rows(const rb_kernel_params *params, rb_device *device,
                              const rb_tile *tile, rb_view b_numbers) {
    rb_arena arena = tile->workspace;
    rb_block place = tile->place;
    rb_join join = take_buffers(params, device->backend, place.cols.count, &arena);
    join.b = tile->b;
    join.block = place;
    join.b_numbers = b_numbers;
    if (tile->is_first_call) RB_TRY(send_tables(device, &join));
    if (!tile->has_last_b) RB_TRY(device->backend->join->index(device, &join));

    int64_t height = band_height(params, device->backend, tile->rates, &join);
    for (int64_t first = 0; first < place.rows.count; first += height) {
        rb_span rows = {first, rb_min(height, place.rows.count - first)};
        join.a = rb_view_rows(tile->a, rows);
        join.block.rows = (rb_span){place.rows.first + first, rows.count};
        RB_TRY(tile->consumer->take(tile->consumer,
                                    &(rb_candidates){.block = join.block, .join = &join}));
        double pairs = (double)rb_cells(join.block);
        RB_TRY(tile->consumer->pace(tile->consumer, pairs, rb_direct_seconds(tile, pairs)));
    }
    return RB_OK;
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    *choice = (rb_choice){1U << tile.method};
    return rb_rule_search_rows(params, device, &tile, (rb_view){0});
}

const rb_kernel rb_kernel_rule = {0, RB_MOST_TILE_SIDE, cost, load, run};
