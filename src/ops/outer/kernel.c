/* c = a * diag(weights - shift) * transpose(b): in int8 where a panel allows, else BLAS. */
#include "ops/outer/kernel.h"

#include "kernels/method.h"
#include "ops/product/product.h"

/* Whether to try int8. On a CPU it is only a reference for the GPU's, and slower than BLAS. */
static bool tries_digits(const rb_kernel_params *params, const rb_backend *backend) {
    if (params->centred) return false;
    return params->method == RB_INT8 || (params->method == RB_AUTO && !backend->is_host);
}

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    rb_tile_cost cost = rb_blas_cost(params, backend, rates, extent, true);
    if (params->a_type != RB_I8 || params->centred)
        cost = rb_slices_cost(params, backend, rates, extent, cost);
    if (tries_digits(params, backend)) {
        rb_tile_cost int8 = rb_int8_cost(params, rates, extent);
        cost.workspace_bytes = rb_max(cost.workspace_bytes, int8.workspace_bytes);
        cost.host_workspace_bytes = rb_max(cost.host_workspace_bytes, int8.host_workspace_bytes);
        if (!rb_type_is_float(params->a_type)) cost.seconds = int8.seconds, cost.method = RB_INT8;
    }
    if (params->weights_per_column) {
        rb_arena weights = {0};
        rb_arena_view(&weights, RB_F64, 1, extent.depth);
        cost.workspace_bytes += weights.used;
        cost.host_workspace_bytes += weights.used;
    }
    rb_arena means = {0};
    if (params->centred) rb_take_means(&means, extent.rows, extent.cols);
    cost.workspace_bytes += means.used;
    cost.host_workspace_bytes = rb_max(cost.host_workspace_bytes, means.used);
    cost.b_seconds = 0; /* the methods share a workspace, so a prepared B is not reused */
    return cost;
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    const rb_backend *backend = device->backend;
    bool int8 = tries_digits(params, backend);
    RB_TRY(backend->load_kernels(device));
    if (int8) RB_TRY(backend->load_gemm(device, RB_I8));
    if (int8 && rb_type_size(params->a_type) == 1) return RB_OK; /* BLAS is unlikely to run */
    return backend->load_gemm(device, params->result_type);
}

/* Brings the panel's weights to the host and shifts them. Equal ones become a scalar. */
static rb_status fetch_weights(const rb_kernel_params *params, rb_device *device, rb_tile *tile,
                               rb_weights *weights) {
    rb_weighting weighting = rb_weighting_of(params);
    *weights = (rb_weights){.scalar = weighting.weight - weighting.shift};
    if (!params->weights_per_column) return RB_OK;
    rb_view on_device = rb_arena_view(&tile->workspace, RB_F64, 1, tile->weights.cols);
    rb_view on_host = rb_arena_view(&tile->host_workspace, RB_F64, 1, tile->weights.cols);
    RB_TRY(device->backend->convert(device, on_device, tile->weights, RB_AS_IS));
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, on_host, on_device));

    double *vector = on_host.data;
    bool all_equal = true;
    for (int64_t at = 0; at < on_host.cols; at++) {
        vector[at] -= weighting.shift;
        all_equal = all_equal && vector[at] == vector[0];
    }
    *weights = (rb_weights){vector[0], all_equal ? NULL : vector, on_device.data};
    return RB_OK;
}

/* Whether to scan a panel for values that fit int8. Floats seldom do, and the scan costs a pass and
 * a synchronisation. */
static bool is_worth_scanning(const rb_kernel_params *params, const rb_backend *backend,
                              const rb_tile *tile) {
    if (params->method == RB_INT8 || !rb_type_is_float(params->a_type)) return true;
    double bytes = (double)(tile->a.rows * tile->a.cols * rb_type_size(params->a_type));
    return tile->rates->call_seconds / 4 + bytes / tile->rates->memory <=
           RB_MOST_STAKE *
               rb_blas_least_seconds(params, backend, tile->rates, rb_tile_extent(tile));
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    if (params->centred) {
        tile.a_means = rb_take_means(&tile.workspace, tile.c.rows, tile.c.cols);
        tile.b_means = tile.a_means + tile.c.rows;
    }
    rb_weights weights;
    RB_TRY(fetch_weights(params, device, &tile, &weights));
    /* Zero the tile first: the methods write different parts above the diagonal, and each panel may
     * use either. */
    if (tile.diagonal && tile.first && !tile.last) RB_TRY(rb_fill_zero(device, tile.c));
    int products = 0;
    tile.has_last_b = false; /* the methods share one workspace */
    if (tries_digits(params, device->backend) && is_worth_scanning(params, device->backend, &tile))
        RB_TRY(rb_int8_run(params, device, tile, &weights, &products));
    if (!products) RB_TRY(rb_slices_run(params, device, tile, &weights, &products));
    *choice = (rb_choice){1U << (products ? RB_INT8 : RB_BLAS), products};
    return products ? RB_OK : rb_blas_run(params, device, tile, &weights);
}

static rb_accumulators accumulators(const rb_kernel_params *params, const rb_device *device,
                                    rb_tile tile) {
    (void)device;
    if (!params->centred) return (rb_accumulators){{tile.c}};
    rb_sum *means = rb_take_means(&tile.workspace, tile.c.rows, tile.c.cols);
    return (rb_accumulators){{tile.c},
                             rb_view_dense(means, RB_F64, tile.c.rows, 2),
                             rb_view_dense(means + tile.c.rows, RB_F64, tile.c.cols, 2)};
}

const rb_kernel rb_kernel_outer = {2, RB_MOST_INT8_DEPTH, cost, load, run, accumulators};
