/* c = z * diag(w) * transpose(z), where z = g - mean for a call g and 0 for a missing one. With m
 * for "is called", z = g - mean * m. So c = (z w) * transpose(g) - (mean z w) * transpose(m), where
 * the second factors are small integers, and each first one has three values for a variant. The
 * first factors are split into int8 digits. docs/int8.md has the bound. */
#include "ops/kinship/kernel.h"

#include "engine/services.h"
#include "kernels/method.h"

/* Ways to give a variant's genotypes their values. */
typedef enum { Z, Z_W, MINUS_MEAN_Z_W, GENOTYPE, CALLED } valuation;

static bool takes_int8(const rb_kernel_params *params, const rb_backend *backend) {
    return params->method == RB_INT8 || (params->method == RB_AUTO && !backend->is_host);
}

/* Fills in the values of genotypes 0, 1 and 2 for each of the tile's variants. */
static void fill_values(const rb_kernel_params *params, const rb_tile *tile, valuation kind,
                        double *values) {
    for (int64_t variant = 0; variant < tile->a.cols; variant++) {
        double mean = rb_kinship_of(params)->means[tile->first_depth + variant];
        double factor =
            kind == Z ? 1 : rb_kinship_of(params)->method->weight(mean) * (kind == Z_W ? 1 : -mean);
        for (int call = 0; call < 3; call++)
            *values++ = kind == CALLED ? 1 : kind == GENOTYPE ? call : (call - mean) * factor;
    }
}

typedef struct {
    void *sums, *calls; /* tiles; the first only under --above */
    double *values[2];  /* on the device, for BLAS */
    double *host_values;
    rb_view factors; /* for int8: a small integer for each call of b */
} kinship_buffers;

/* The accumulators come first, so that they stay in place from one panel to the next. */
static kinship_buffers take_buffers(const rb_kernel_params *params, bool int8, rb_extent extent,
                                    rb_arena *arena, rb_arena *host) {
    kinship_buffers buffers = {0};
    if (rb_kinship_counts_calls(params))
        buffers.calls = rb_arena_view(arena, RB_F64, extent.rows, extent.cols).data;
    if (params->selects)
        buffers.sums = rb_arena_view(arena, params->result_type, extent.rows, extent.cols).data;
    buffers.host_values = rb_arena_view(host, RB_F64, 3, extent.depth).data;
    for (int side = 0; side < 2 && !int8; side++)
        buffers.values[side] = rb_arena_view(arena, RB_F64, 3, extent.depth).data;
    if (!int8) return buffers;
    int64_t cols = rb_round_up(extent.cols, RB_INT8_ALIGNMENT);
    buffers.factors = rb_arena_view(
        arena, RB_I8, rb_kinship_of(params)->has_missing_calls ? cols : RB_INT8_ALIGNMENT,
        rb_round_up(extent.depth, RB_INT8_ALIGNMENT));
    return buffers;
}

static rb_tile_cost cost(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent) {
    bool int8 = takes_int8(params, backend);
    rb_arena arena = {0}, host = {0};
    take_buffers(params, int8, extent, &arena, &host);
    rb_kernel_params wide = *params;
    wide.result_type = RB_F64;
    rb_tile_cost cost = int8 ? rb_int8_cost(params, rates, extent)
                             : rb_blas_cost(&wide, backend, rates, extent, true);
    cost.workspace_bytes += arena.used;
    cost.host_workspace_bytes += host.used;
    if (int8 ? rb_kinship_of(params)->has_missing_calls : rb_kinship_counts_calls(params))
        cost.seconds *= 2.1;
    /* The host's part. */
    if (int8) cost.seconds += 4 * rates->call_seconds + 50e-9 * (double)extent.depth;
    return cost;
}

static rb_status load(const rb_kernel_params *params, rb_device *device) {
    const rb_backend *backend = device->backend;
    RB_TRY(backend->load_kernels(device));
    if (params->selects) RB_TRY(backend->search->load(device));
    return backend->load_gemm(device, takes_int8(params, backend) ? RB_I8 : params->result_type);
}

static rb_status multiply_by_blas(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                                  const kinship_buffers *buffers, valuation of_a, valuation of_b) {
    for (int side = 0; side < 2; side++) {
        fill_values(params, &tile, side ? of_b : of_a, buffers->host_values);
        RB_TRY(rb_copy_array(device, buffers->values[side], buffers->host_values, RB_F64,
                             3 * tile.a.cols));
    }
    rb_kernel_params own = *params;
    own.result_type = tile.c.type;
    return rb_blas_run(&own, device, tile,
                       &(rb_weights){1, .call_values = {buffers->values[0], buffers->values[1]}});
}

/* Chooses how many int8 digits to use. Each term may be off by its share of the documented error
 * bound, in which a factor counts as at least the mean. Over many terms the error must also stay
 * below that of BLAS. */
static rb_slicing choose_slicing(const rb_kernel_params *params, const rb_tile *tile,
                                 valuation kind, const double *values) {
    if (kind == CALLED) return RB_WHOLE_DIGIT;
    double least = INFINITY, total = 0, largest = 0, count = (double)tile->a.cols;
    for (int64_t variant = 0; variant < tile->a.cols; variant++) {
        double size = fabs(values[3 * variant]); /* of genotype 0 */
        least = size < least ? size : least;
        total += size;
        largest = fabs(values[3 * variant + 2]) > largest ? fabs(values[3 * variant + 2]) : largest;
    }
    double unit = rb_unit_roundoff(params->result_type);
    return rb_slicing_within(
        largest, fmin((double)params->depth * least / 2, total / sqrt(count) / 5) * unit);
}

static rb_status multiply_by_digits(const rb_kernel_params *params, rb_device *device,
                                    const rb_call_product *product, const kinship_buffers *buffers,
                                    valuation of_a, bool accumulate) {
    fill_values(params, &product->tile, of_a, buffers->host_values);
    rb_slicing slicing = choose_slicing(params, &product->tile, of_a, buffers->host_values);
    if (slicing.limb_count == 0)
        return rb_fail(device->ctx, "the rarest variants are too rare for int8; use --kernel blas");
    return rb_calls_multiply(device, product, buffers->host_values, &slicing, accumulate);
}

static rb_status run_int8(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                          const kinship_buffers *buffers) {
    bool has_missing = rb_kinship_of(params)->has_missing_calls;
    rb_call_product product;
    RB_TRY(rb_calls_prepare(params, device, tile, &product));
    if (has_missing) {
        fill_values(params, &tile, GENOTYPE, buffers->host_values);
        RB_TRY(rb_calls_value_b(device, &product, buffers->host_values, buffers->factors));
    }
    RB_TRY(multiply_by_digits(params, device, &product, buffers, Z_W, !tile.first));
    /* Without missing calls all rows of m are equal, so only a few are stored. */
    fill_values(params, &tile, CALLED, buffers->host_values);
    RB_TRY(rb_calls_value_b(device, &product, buffers->host_values, buffers->factors));
    RB_TRY(multiply_by_digits(params, device, &product, buffers, MINUS_MEAN_Z_W, true));
    if (!rb_kinship_counts_calls(params)) return RB_OK;
    product.tile.c = rb_view_dense(buffers->calls, RB_F64, tile.c.rows, tile.c.cols);
    return multiply_by_digits(params, device, &product, buffers, CALLED, !tile.first);
}

static kinship_buffers buffers_of(const rb_kernel_params *params, const rb_device *device,
                                  rb_tile *tile) {
    return take_buffers(params, takes_int8(params, device->backend), rb_tile_extent(tile),
                        &tile->workspace, &tile->host_workspace);
}

/* The sums, and the calls that each pair shares, if those are counted. */
static rb_accumulators accumulators(const rb_kernel_params *params, const rb_device *device,
                                    rb_tile tile) {
    kinship_buffers buffers = buffers_of(params, device, &tile);
    if (params->selects) tile.c.data = buffers.sums;
    return (rb_accumulators){
        {tile.c, rb_view_dense(buffers.calls, RB_F64, tile.c.rows, tile.c.cols)}};
}

static rb_status multiply(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                          rb_view calls) {
    kinship_buffers buffers = buffers_of(params, device, &tile);
    if (takes_int8(params, device->backend)) return run_int8(params, device, tile, &buffers);
    RB_TRY(multiply_by_blas(params, device, tile, &buffers, Z_W, Z));
    tile.c = calls;
    return calls.data ? multiply_by_blas(params, device, tile, &buffers, CALLED, CALLED) : RB_OK;
}

static rb_status divide(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                        rb_view calls) {
    return device->backend->divide(
        device,
        &(rb_division){tile->c, calls, rb_kinship_of(params)->divisor, tile->invalid, tile->place});
}

static rb_status run(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice) {
    rb_accumulators sums = accumulators(params, device, tile);
    tile.c = sums.of_pairs[0];
    *choice = (rb_choice){1U << (takes_int8(params, device->backend) ? RB_INT8 : RB_BLAS)};
    RB_TRY(multiply(params, device, tile, sums.of_pairs[1]));
    if (!params->selects || !tile.last) return RB_OK;
    RB_TRY(divide(params, device, &tile, sums.of_pairs[1]));
    return tile.consumer->take(tile.consumer, &(rb_candidates){tile.selection, tile.c, tile.place});
}

const rb_kernel rb_kernel_kinship = {2, RB_MOST_INT8_DEPTH, cost, load, run, accumulators};

rb_status rb_kinship_epilogue(rb_pipeline *pipeline, const rb_step *step, rb_tile tile,
                              rb_tile_values *values) {
    const rb_kernel_params *params = &pipeline->job->params;
    values->counts = accumulators(params, pipeline->device, tile).of_pairs[1];
    if (values->counts.data) RB_TRY(rb_complete_sums(pipeline, step, values->counts));
    RB_TRY(rb_start_work(pipeline));
    for (int part = 0; part < RB_KEPT_PARTS; part++) {
        if (rb_cells(step->kept[part]) == 0) continue;
        rb_tile kept = {.c = rb_kept_view(step, part, tile.c),
                        .place = step->kept[part],
                        .invalid = tile.invalid};
        RB_TRY(divide(params, pipeline->device, &kept, rb_kept_view(step, part, values->counts)));
    }
    return rb_finish_work(pipeline);
}
