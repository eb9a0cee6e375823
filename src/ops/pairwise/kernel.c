/* c[i][j] = the distance between row i of a and row j of b; or a search among those distances. */
#include "ops/pairwise/kernel.h"

#include "kernels/method.h"

/* Users choose a sink that stores no pairs to save memory, and larger tiles gain it little. So the
 * planner is charged for a workspace above this size, unless it is a tree's, which gains much. */
#define DENSE_WORKSPACE_BYTES (768 * RB_MIB)

static rb_tile_cost charged_for_memory(const rb_kernel_params *params, rb_tile_cost cost) {
    double excess = (double)cost.workspace_bytes / DENSE_WORKSPACE_BYTES;
    if (!params->selection.may_be_dense || excess <= 1 || cost.method == RB_TREE) return cost;
    cost.seconds *= 2 * excess;
    return cost;
}

static rb_tile_cost faster(rb_tile_cost one, rb_tile_cost other) {
    return other.seconds < one.seconds ? other : one;
}

static rb_tile_cost search_cost(const rb_kernel_params *params, const rb_backend *backend,
                                const rb_rates *rates, rb_extent extent) {
    rb_method asked = params->method;
    bool may_filter = rb_filter_suits(params, backend, rates, extent);
    bool may_prune = rb_tree_suits(params, extent);
    if (asked == RB_FILTER && may_filter) return rb_filter_cost(params, backend, rates, extent);
    if (asked == RB_TREE && may_prune) return rb_tree_cost(params, backend, rates, extent);

    rb_tile_cost best = rb_patches_cost(params, backend, rates, extent);
    best.is_last_resort = asked == RB_FILTER || asked == RB_TREE;
    if (asked != RB_AUTO) return best;
    if (may_filter) best = faster(best, rb_filter_cost(params, backend, rates, extent));
    if (may_prune) best = faster(best, rb_tree_cost(params, backend, rates, extent));
    return best;
}

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    if (params->selects)
        return charged_for_memory(params, search_cost(params, backend, rates, extent));
    return rb_direct_cost(params, backend, rates, extent, rb_distance_sum_type(params));
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    const rb_backend *backend = device->backend;
    RB_TRY(backend->load_kernels(device));
    RB_TRY(backend->load_metric(device, rb_stepping_metric(params), rb_distance_sum_type(params)));
    return params->selects ? backend->search->load(device) : RB_OK;
}

rb_status rb_pairwise_row_stats(const rb_kernel_params *params, rb_device *device, rb_tile tile) {
    if (params->selects) tile = rb_only_patch(params, device, tile);
    return rb_direct_row_stats(params, device, tile, rb_distance_sum_type(params));
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    *choice = (rb_choice){1U << RB_DIRECT};
    if (!params->selects) {
        RB_TRY(rb_choose_code(params, device, &tile, &tile.code));
        return rb_direct_run(params, device, tile, rb_distance_sum_type(params));
    }
    if (tile.method == RB_FILTER) return rb_filter_search(params, device, &tile, &choice->methods);
    if (tile.method == RB_TREE) return rb_tree_search_tile(params, device, &tile, &choice->methods);
    return rb_patches_search(params, device, &tile);
}

static rb_accumulators accumulators(const rb_kernel_params *params, const rb_device *device,
                                    rb_tile tile) {
    if (params->selects) tile = rb_only_patch(params, device, tile);
    return rb_direct_accumulators(params, device, tile, rb_distance_sum_type(params));
}

const rb_kernel rb_kernel_pairwise = {3, RB_MOST_TILE_SIDE, cost, load, run, accumulators};
