/* c[i][j] = the distance between row i of a and row j of b; or a search among those distances. */
#include "kernels/method.h"

static bool is_exact_in_f32(rb_type type) {
    return type == RB_F32 || rb_type_size(type) <= 2;
}

/* Rounding the operands would ruin their differences, so wide data gets wide sums. So do rows long
 * enough that a float32 sum would drift. */
rb_type rb_distance_sum_type(const rb_kernel_params *params) {
    bool narrow = is_exact_in_f32(params->a_type) && is_exact_in_f32(params->b_type) &&
                  params->depth <= 1 << 16 && rb_metric_preparation(params->metric) != RB_AS_WORDS;
    return narrow ? params->result_type : RB_F64;
}

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    if (!rb_keep_searches(params->selection))
        return rb_direct_cost(params, backend, rates, extent, rb_distance_sum_type(params));
    rb_tile_cost direct = rb_patches_cost(params, backend, rates, extent);
    if (params->method == RB_FILTER) direct.seconds *= 1e3; /* a last resort */
    if (params->method == RB_DIRECT || !rb_filter_suits(params, rates, extent)) return direct;
    rb_tile_cost filter = rb_filter_cost(params, backend, rates, extent);
    return filter.seconds < direct.seconds ? filter : direct;
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    const rb_backend *backend = device->backend;
    RB_TRY(backend->load_kernels(device));
    RB_TRY(backend->load_metric(device, params->metric, rb_distance_sum_type(params)));
    return rb_keep_searches(params->selection) ? backend->search->load(device) : RB_OK;
}

static rb_status find_row_stats(const rb_kernel_params *params, rb_device *device, rb_tile tile) {
    return rb_direct_row_stats(params, device, tile, rb_distance_sum_type(params));
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    *choice = (rb_choice){RB_DIRECT};
    return rb_direct_run(params, device, tile, rb_distance_sum_type(params));
}

static rb_status search(const rb_kernel_params *params, rb_device *device, const rb_search *search,
                        rb_methods *methods) {
    *methods = 1 << RB_DIRECT;
    if (search->is_first_pass) return rb_patches_row_stats(params, device, search);
    if (search->method == RB_FILTER) return rb_filter_search(params, device, search, methods);
    return rb_patches_search(params, device, search);
}

static rb_accumulators carry(const rb_kernel_params *params, const rb_device *device, rb_tile tile,
                             rb_extent largest) {
    if (rb_keep_searches(params->selection))
        return rb_patches_accumulators(params, device, tile, largest);
    return rb_direct_accumulators(params, device, tile, rb_distance_sum_type(params));
}

const rb_kernel rb_kernel_pairwise = {
    .flops_per_term = 3,
    .most_depth = RB_MOST_TILE_SIDE,
    .cost = cost,
    .load = load,
    .find_row_stats = find_row_stats,
    .run = run,
    .search = search,
    .carry = carry,
};
