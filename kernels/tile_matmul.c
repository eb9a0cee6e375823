/* c = a * transpose(b). */
#include "kernels/method.h"

static rb_tile_cost cost(const rb_recipe *recipe, const rb_backend *backend, const rb_rates *rates,
                         rb_extent extent) {
    if (recipe->method == RB_TILED)
        return rb_direct_cost(recipe, backend, rates, extent, recipe->result_type);
    return rb_planes_cost(recipe, backend, rates, extent,
                          rb_blas_cost(recipe, backend, rates, extent, false));
}

static rb_status load(const rb_recipe *recipe, rb_device *device) {
    RB_TRY(device->backend->load_kernels(device));
    if (recipe->method == RB_NAIVE) return RB_OK;
    if (recipe->method == RB_TILED)
        return device->backend->load_metric(device, recipe->metric, recipe->result_type);
    return device->backend->load_gemm(device, recipe->result_type);
}

static rb_status run(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_choice *choice) {
    *choice = (rb_choice){recipe->method};
    if (recipe->method == RB_TILED) return rb_direct_run(recipe, device, tile, recipe->result_type);
    RB_TRY(rb_planes_run(recipe, device, tile, NULL, &choice->products));
    if (recipe->method != RB_NAIVE) choice->method = choice->products ? RB_INT8 : RB_BLAS;
    return choice->products ? RB_OK : rb_blas_run(recipe, device, tile, NULL);
}

const rb_kernel rb_kernel_matmul = {
    .flops_per_term = 2, .most_depth = RB_MOST_TILE_SIDE, .cost = cost, .load = load, .run = run};
