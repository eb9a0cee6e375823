#include "engine/calibration.h"

#include "base/clock.h"
#include "engine/coordinator.h"
#include "io/file.h"
#include "plan/planner.h"

#include <stdlib.h>
#include <unistd.h>

/* The time that the last and largest corner should take. A sink that warms up gets longer, since
 * preparing the rows would dominate a small corner. */
#define CORNER_SECONDS 0.25
#define WARMING_CORNER_SECONDS 1.0
#define MOST_PROBE_BYTES (64 * RB_MIB)
#define MOST_PROBE_SECONDS 0.03

enum { FIRST_SIDE = 32, MOST_SIDE = 1 << 30 };

/* A corner is widened until its rows are past their warm-up. */
static rb_shape shape_of_corner(const rb_job *whole, int64_t side) {
    int64_t warm = rb_min(rb_sink_cost_of(whole).warm_up_cols, whole->n);
    int64_t cols = rb_max(side, rb_min(2 * side, warm));
    return (rb_shape){rb_min(whole->rows.count, side * side / cols), rb_min(whole->n, cols)};
}

static rb_job corner_of(const rb_job *whole, int64_t side) {
    rb_job job = *whole;
    if (job.row_use == RB_ANY_PANELS) job.k = rb_min(job.k, side);
    rb_shape shape = shape_of_corner(whole, side);
    job.m = shape.rows;
    job.n = shape.cols;
    /* A small triangle wastes more work on its diagonal than a large one, so time a rectangle. */
    if (rb_job_is_symmetric(&job)) job.domain = RB_RECTANGLE;
    job.rows = (rb_span){0, job.m};
    job.cols = (rb_span){0, job.n};
    job.depth = (rb_span){0, job.k};
    if (job.sink->shrink) job.sink->shrink(&job);
    return job;
}

/* Runs one corner and updates `found`. `seconds` is the time of its longest phase. */
static rb_status try_corner(const rb_plan *whole, rb_job job, rb_device *device,
                            const rb_output *scratch, rb_calibration *found, double *seconds) {
    rb_plan plan;
    rb_tally tally = {0};
    rb_seconds took;
    rb_resources resources = whole->resources;
    resources.cluster = (rb_cluster){0}; /* it is this host that is measured */
    RB_TRY(rb_plan_make(&job, &resources, 1, RB_ROWS_GRID, &plan));
    rb_result result = rb_result_of(&job, 0);
    RB_TRY(rb_run_alone(&plan, device, &scratch->store, &result, &tally, &took));
    found->load_seconds = fmax(found->load_seconds, tally.load_seconds);
    if (plan.estimate.read > 0) found->read = took.read / plan.estimate.read;
    if (plan.estimate.compute > 0) found->compute = took.compute / plan.estimate.compute;
    found->pairs_per_entry = (double)tally.total / fmax(rb_job_entries(&job, job.rows), 1);
    *seconds = fmax(took.compute, fmax(took.read, took.write));
    return RB_OK;
}

static double terms_of_corner(const rb_job *whole, double side) {
    rb_job job = corner_of(whole, (int64_t)side);
    return (double)job.m * (double)job.n * (double)job.k;
}

/* Small corners are slower than any model says, so they only find the size of the last one. */
static rb_status try_corners(const rb_plan *whole, rb_device *device, const rb_output *scratch,
                             rb_calibration *found) {
    double side = FIRST_SIDE, seconds, all_terms = terms_of_corner(whole->job, MOST_SIDE);
    double aim = rb_sink_cost_of(whole->job).warm_up_cols ? WARMING_CORNER_SECONDS : CORNER_SECONDS;
    RB_TRY(try_corner(whole, corner_of(whole->job, FIRST_SIDE), device, scratch, found, &seconds));
    for (bool is_last = false;;) { /* the run above warmed up the libraries */
        rb_job job = corner_of(whole->job, (int64_t)side);
        RB_TRY(try_corner(whole, job, device, scratch, found, &seconds));
        double terms = terms_of_corner(whole->job, side);
        if (is_last || seconds >= aim / 2 || terms == all_terms) return RB_OK;
        is_last = seconds >= aim / 20;
        double wanted = fmin(terms * (is_last ? aim / seconds : 8), all_terms);
        while (terms_of_corner(whole->job, side) < wanted) side = 16 * ceil(side * 1.03 / 16);
    }
}

static rb_status probe_disk(const rb_output *scratch, int64_t result_bytes, bool syncs, char *piece,
                            rb_calibration *found) {
    rb_dataset pieces = {.shape = {INT32_MAX, RB_MIB}, .type = RB_U8};
    memset(piece, 1, RB_MIB);
    int64_t count = 0, most = rb_clamp(result_bytes, RB_MIB, MOST_PROBE_BYTES) / RB_MIB;
    double started = rb_now();
    while (count < most && rb_now() < started + MOST_PROBE_SECONDS)
        RB_TRY(rb_output_write(scratch, &pieces, (rb_block){{count++, 1}, {0, RB_MIB}}, piece));
    found->write = (double)(count * RB_MIB) / (rb_now() - started);
    started = rb_now();
    if (syncs) RB_TRY(rb_output_sync(scratch));
    found->disk = syncs ? (double)(count * RB_MIB) / (rb_now() - started) : INFINITY;
    return RB_OK;
}

rb_status rb_calibrate(const rb_plan *plan, rb_device *device, const char *beside, bool syncs,
                       rb_calibration *found) {
    const rb_job *job = plan->job;
    *found = (rb_calibration){.read = 1, .compute = 1};
    rb_output scratch = rb_output_named(job->ctx, beside, false, false);
    RB_TRY(rb_scratch_file(device->ctx, beside, &scratch.writer));
    rb_sink_cost sink = rb_sink_cost_of(job);
    char *piece = malloc(RB_MIB);
    rb_status status = piece
                           ? probe_disk(&scratch, sink.record_bytes ? MOST_PROBE_BYTES : sink.bytes,
                                        syncs, piece, found)
                           : rb_fail(device->ctx, "out of host memory");
    free(piece);
    if (status == RB_OK && rb_job_terms(job) > 0)
        status = try_corners(plan, device, &scratch, found);
    close(scratch.writer);
    return status;
}
