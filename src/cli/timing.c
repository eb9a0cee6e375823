#include "cli/timing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/process.h"
#include "engine/coordinator.h"
#include "job/in_memory.h"
#include "plan/planner.h"
#include "verify/verify.h"

#include <stdlib.h>

enum { MOST_RUNS = 9 };

#define ENOUGH_SECONDS 1.0
#define MOST_CPU_SECONDS 10.0

rb_status rb_generate_on(rb_device *device, rb_fill fill, rb_named_matrix *made) {
    rb_view host = made->matrix;
    made->device = device;
    RB_TRY(device->backend->allocate(device, rb_view_bytes(host), &made->matrix.data));
    RB_TRY(rb_host_allocate(rb_process, rb_view_bytes(host), &host.data));
    fill.key = rb_fill_key(0, made->name);
    rb_fill_entries(&fill, host.type, 0, host.rows * host.cols, host.data, device->threads);
    rb_status status = rb_device_copy(device, RB_STREAM_ARRAYS, made->matrix, host);
    free(host.data);
    return status;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static rb_status measure(const rb_plan *plan, rb_device *device, const rb_store *store,
                         const rb_result *result, double *seconds) {
    rb_world alone = rb_world_alone(device->ctx);
    rb_tally tally;
    rb_seconds took;
    RB_TRY(rb_run_alone(plan, device, store, result, &tally, &took));
    RB_TRY(rb_check_result(&(rb_check){&alone, plan->job, store, result, NULL, &plan->resources}));
    double times[MOST_RUNS], end = rb_now() + ENOUGH_SECONDS;
    int runs = 0;
    do {
        RB_TRY(rb_run_alone(plan, device, store, result, &tally, &took));
        times[runs++] = took.compute;
    } while (runs < MOST_RUNS && rb_now() < end);
    qsort(times, runs, sizeof *times, by_size);
    *seconds = times[runs / 2];
    return RB_OK;
}

rb_status rb_time_job(const rb_job *job, rb_device *device, const rb_resources *resources,
                      double *seconds) {
    rb_plan plan;
    rb_result result = rb_result_of(job, 0);
    *seconds = 0;
    RB_TRY(rb_plan_make(job, resources, 1, RB_ROWS_GRID, &plan));
    if (device->backend->is_host && plan.estimate.compute > MOST_CPU_SECONDS) return RB_OK;
    const rb_dataset *only = result.datasets;
    rb_view values = rb_view_dense(NULL, only->type, only->shape.rows, only->shape.cols);
    RB_TRY(device->backend->allocate(device, rb_view_bytes(values), &values.data));
    rb_memory_store store = rb_memory_store_empty();
    store.arrays[0] = (rb_named_matrix){only->name, values, device, rb_process};
    rb_status status = measure(&plan, device, &store.store, &result, seconds);
    rb_status released = device->backend->release(device, values.data);
    return status != RB_OK ? status : released;
}
