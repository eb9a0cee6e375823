#include "ops/bench.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "verify/verify.h"

#include <stdlib.h>

enum { MOST_RUNS = 9, CHECKED_ENTRIES = 256 };

#define ENOUGH_SECONDS 1.0

typedef struct {
    rb_tile host, device;
} tiles;

static void take_matrices(const rb_bench_case *test, int64_t workspace_bytes, rb_arena *arena,
                          rb_tile *tile) {
    const rb_kernel_params *params = &test->params;
    rb_extent extent = test->extent;
    *tile = (rb_tile){.first = true, .last = true, .diagonal = test->symmetric};
    tile->a = rb_arena_view(arena, params->a_type, extent.rows, extent.depth);
    tile->b =
        test->symmetric ? tile->a : rb_arena_view(arena, params->b_type, extent.cols, extent.depth);
    tile->weights = rb_arena_view(arena, RB_F64, 1, extent.depth);
    tile->c = rb_arena_view(arena, params->result_type, extent.rows, extent.cols);
    tile->workspace.memory = rb_arena_take(arena, workspace_bytes);
}

static rb_status fill(rb_device *device, rb_fill fill, const char *name, rb_view host,
                      rb_view on_device) {
    fill.key = rb_fill_key(0, name);
    rb_fill_entries(&fill, host.type, 0, host.rows * host.cols, host.data, device->threads);
    return rb_device_copy(device, RB_STREAM_UPLOAD, on_device, host);
}

/* The obvious loop, for one entry. */
static bool entry_is_right(const rb_kernel_params *params, const rb_tile *tile, int64_t row,
                           int64_t col) {
    long double sum = 0, size = 0;
    if (params->kernel == &rb_kernel_pairwise)
        return rb_distance_is_right(params, rb_view_rows(tile->a, (rb_span){row, 1}),
                                    rb_view_rows(tile->b, (rb_span){col, 1}),
                                    rb_view_get(tile->c, row, col));
    for (int64_t at = 0; at < tile->a.cols; at++) {
        long double a = rb_view_get(tile->a, row, at), b = rb_view_get(tile->b, col, at);
        long double weight =
            params->has_weight_vector ? rb_view_get(tile->weights, 0, at) : params->weight;
        long double term = a * b * (weight - params->shift);
        sum += term;
        size += fabsl(term);
    }
    return fabsl(rb_view_get(tile->c, row, col) - sum) <=
           (tile->a.cols + 8) * size * rb_unit_roundoff(tile->c.type);
}

static rb_status check(const rb_kernel_params *params, const rb_tile *tile) {
    for (int sample = 0; sample < CHECKED_ENTRIES; sample++) {
        int64_t row = (int64_t)(rb_random(1, sample) % tile->c.rows);
        int64_t col = (int64_t)(rb_random(2, sample) % tile->c.cols);
        if (!entry_is_right(params, tile, row, col))
            return rb_fail_with(RB_ERROR_VERIFY,
                                "kernel %s got entry (%" PRId64 ", %" PRId64 ") wrong; suspect the "
                                "GPU or the BLAS library",
                                rb_method_name(params->method), row, col);
    }
    return RB_OK;
}

static rb_status run_once(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                          double *seconds) {
    rb_choice choice;
    RB_TRY(device->backend->start(device, RB_STREAM_COMPUTE));
    RB_TRY(params->kernel->run(params, device, tile, &choice));
    if (tile.diagonal) RB_TRY(device->backend->mirror(device, tile.c));
    return device->backend->finish(device, RB_STREAM_COMPUTE, seconds);
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static rb_status measure(const rb_bench_case *test, rb_device *device, const tiles *on,
                         double *seconds) {
    RB_TRY(fill(device, test->fill, "A", on->host.a, on->device.a));
    if (!test->symmetric) RB_TRY(fill(device, test->fill, "B", on->host.b, on->device.b));
    RB_TRY(fill(device, (rb_fill){.kind = RB_FILL_UNIFORM}, "w", on->host.weights,
                on->device.weights));
    RB_TRY(rb_fill_zero(device, on->device.c)); /* the last case's result may lie here */
    RB_TRY(run_once(&test->params, device, on->device, seconds));
    RB_TRY(rb_device_copy(device, RB_STREAM_DOWNLOAD, on->host.c, on->device.c));
    RB_TRY(check(&test->params, &on->host));

    double times[MOST_RUNS], spent = 0;
    int runs = 0;
    for (; runs < MOST_RUNS && spent < ENOUGH_SECONDS; spent += times[runs++])
        RB_TRY(run_once(&test->params, device, on->device, &times[runs]));
    qsort(times, runs, sizeof *times, by_size);
    *seconds = times[runs / 2];
    return RB_OK;
}

rb_status rb_bench(const rb_bench_case *test, rb_device *device, const rb_rates *rates,
                   double *seconds) {
    const rb_backend *backend = device->backend;
    rb_tile_cost cost = test->params.kernel->cost(&test->params, backend, rates, test->extent);
    rb_arena host = {0}, on_device = {0};
    tiles on;
    take_matrices(test, cost.host_workspace_bytes, &host, &on.host);
    take_matrices(test, cost.workspace_bytes, &on_device, &on.device);

    void *host_memory, *device_memory = NULL;
    rb_status status = rb_host_allocate(host.used, &host_memory);
    if (status == RB_OK) status = backend->allocate(device, on_device.used, &device_memory);
    if (status == RB_OK) {
        take_matrices(test, cost.host_workspace_bytes, &(rb_arena){.memory = host_memory},
                      &on.host);
        take_matrices(test, cost.workspace_bytes, &(rb_arena){.memory = device_memory}, &on.device);
        on.device.host_workspace = on.host.workspace;
        on.device.slices = cost.slices;
        on.device.rates = rates;
        status = measure(test, device, &on, seconds);
    }
    free(host_memory);
    return status == RB_OK ? backend->release(device, device_memory) : status;
}
