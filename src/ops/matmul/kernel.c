/* c = a * transpose(b). */
#include "kernels/method.h"

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    if (params->method == RB_TILED)
        return rb_direct_cost(params, backend, rates, extent, params->result_type);
    return rb_slices_cost(params, backend, rates, extent,
                          rb_blas_cost(params, backend, rates, extent, false));
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    RB_TRY(device->backend->load_kernels(device));
    if (params->method == RB_NAIVE) return RB_OK;
    if (params->method == RB_TILED)
        return device->backend->load_metric(device, params->metric, params->result_type);
    return device->backend->load_gemm(device, params->result_type);
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    *choice = (rb_choice){1U << params->method};
    if (params->method == RB_TILED) return rb_direct_run(params, device, tile, params->result_type);
    RB_TRY(rb_slices_run(params, device, tile, NULL, &choice->products));
    if (params->method != RB_NAIVE) choice->methods = 1U << (choice->products ? RB_INT8 : RB_BLAS);
    return choice->products ? RB_OK : rb_blas_run(params, device, tile, NULL);
}

const rb_kernel rb_kernel_matmul = {
    .flops_per_term = 2, .most_depth = RB_MOST_TILE_SIDE, .cost = cost, .load = load, .run = run};
