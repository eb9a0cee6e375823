/* c[i][j] = the distance between row i of a and row j of b. */
#include "kernels/method.h"

static bool is_exact_in_f32(rb_type type) {
    return type == RB_F32 || rb_type_size(type) <= 2;
}

/* Rounding the operands would ruin their differences, so wide data gets wide sums. */
static rb_type sum_type(const rb_recipe *recipe) {
    bool narrow = is_exact_in_f32(recipe->a_type) && is_exact_in_f32(recipe->b_type);
    return narrow ? recipe->result_type : RB_F64;
}

static rb_tile_cost cost(const rb_recipe *recipe, const rb_backend *backend, const rb_rates *rates,
                         rb_extent extent) {
    return rb_direct_cost(recipe, backend, rates, extent, recipe->metric, sum_type(recipe));
}

static rb_status load(const rb_recipe *recipe, rb_device *device) {
    (void)recipe;
    return device->backend->load_kernels(device);
}

static rb_status run(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_method *method) {
    *method = RB_DIRECT;
    return rb_direct_run(recipe, device, tile, recipe->metric, sum_type(recipe));
}

const rb_kernel rb_kernel_pairwise = {
    .flops_per_term = 3, .most_depth = RB_MOST_TILE_SIDE, .cost = cost, .load = load, .run = run};
