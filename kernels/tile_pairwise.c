/* c[i][j] = the distance between row i of a and row j of b; or a search among those distances. */
#include "kernels/method.h"

static bool is_exact_in_f32(rb_type type) {
    return type == RB_F32 || rb_type_size(type) <= 2;
}

/* Rounding the operands would ruin their differences, so wide data gets wide sums. So do rows long
 * enough that a float32 sum would drift. */
rb_type rb_distance_sum_type(const rb_recipe *recipe) {
    bool narrow = is_exact_in_f32(recipe->a_type) && is_exact_in_f32(recipe->b_type) &&
                  recipe->depth <= 1 << 16 && rb_metric_preparation(recipe->metric) != RB_AS_WORDS;
    return narrow ? recipe->result_type : RB_F64;
}

static rb_tile_cost cost(const rb_recipe *recipe, const rb_backend *backend, const rb_rates *rates,
                         rb_extent extent) {
    if (!rb_keep_searches(recipe->keep))
        return rb_direct_cost(recipe, backend, rates, extent, rb_distance_sum_type(recipe));
    rb_tile_cost direct = rb_patches_cost(recipe, backend, rates, extent);
    if (recipe->method == RB_FILTER) direct.seconds *= 1e3; /* a last resort */
    if (recipe->method == RB_DIRECT || !rb_filter_suits(recipe, rates, extent)) return direct;
    rb_tile_cost filter = rb_filter_cost(recipe, backend, rates, extent);
    return filter.seconds < direct.seconds ? filter : direct;
}

static rb_status load(const rb_recipe *recipe, rb_device *device) {
    const rb_backend *backend = device->backend;
    RB_TRY(backend->load_kernels(device));
    RB_TRY(backend->load_metric(device, recipe->metric, rb_distance_sum_type(recipe)));
    return rb_keep_searches(recipe->keep) ? backend->search->load(device) : RB_OK;
}

static rb_status survey(const rb_recipe *recipe, rb_device *device, rb_tile tile) {
    return rb_direct_survey(recipe, device, tile, rb_distance_sum_type(recipe));
}

static rb_status run(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_choice *choice) {
    *choice = (rb_choice){RB_DIRECT};
    return rb_direct_run(recipe, device, tile, rb_distance_sum_type(recipe));
}

static rb_status search(const rb_recipe *recipe, rb_device *device, const rb_search *search,
                        rb_methods *methods) {
    *methods = 1 << RB_DIRECT;
    if (search->surveys) return rb_patches_survey(recipe, device, search);
    if (search->method == RB_FILTER) return rb_filter_search(recipe, device, search, methods);
    return rb_patches_search(recipe, device, search);
}

static rb_carry carry(const rb_recipe *recipe, const rb_device *device, rb_tile tile,
                      rb_extent largest) {
    if (rb_keep_searches(recipe->keep)) return rb_patches_carry(recipe, device, tile, largest);
    return rb_direct_carry(recipe, device, tile, rb_distance_sum_type(recipe));
}

const rb_kernel rb_kernel_pairwise = {
    .flops_per_term = 3,
    .most_depth = RB_MOST_TILE_SIDE,
    .cost = cost,
    .load = load,
    .survey = survey,
    .run = run,
    .search = search,
    .carry = carry,
};
