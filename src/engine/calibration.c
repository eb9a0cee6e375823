#include "engine/calibration.h"

#include "base/clock.h"
#include "engine/pipeline.h"
#include "io/file.h"

#include <unistd.h>

/* Of the last corner. Under --top, preparing the rows weighs too much in a small one. */
#define TRIAL_SECONDS 0.25
#define TOP_TRIAL_SECONDS 1.0
#define MOST_PROBE_BYTES (64 * RB_MIB)
#define MOST_PROBE_SECONDS 0.03

enum { FIRST_SIDE = 32, MOST_SIDE = 1 << 30 };

/* A row's list of neighbours changes often at first, so a narrower corner than this is widened. */
enum { SETTLING_COLS = 65536 };

static rb_shape shape_of_corner(const rb_job *whole, int64_t side) {
    int64_t cols = side;
    if (whole->places > 0) cols = rb_max(side, rb_min(2 * side, rb_min(SETTLING_COLS, whole->n)));
    return (rb_shape){rb_min(whole->rows.count, side * side / cols), rb_min(whole->n, cols)};
}

static rb_job corner_of(const rb_job *whole, int64_t side) {
    rb_job job = *whole;
    bool takes_whole_rows = job.params.rule || (rb_keep_searches(job.params.selection) &&
                                                job.k <= RB_MOST_FILTER_DEPTH);
    if (!takes_whole_rows) job.k = rb_min(job.k, side);
    rb_shape shape = shape_of_corner(whole, side);
    job.m = shape.rows;
    job.n = shape.cols;
    job.symmetric = false; /* a small triangle wastes more than a large one */
    job.rows = (rb_span){0, job.m};
    job.cols = (rb_span){0, job.n};
    job.depth = (rb_span){0, job.k};
    job.places = rb_min(job.places, job.n);
    job.params.selection.top = rb_min(job.params.selection.top, job.n);
    job.counts_only = rb_keep_finds_pairs(job.params.selection);
    return job;
}

static rb_status run_plan(const rb_plan *plan, rb_device *device, const rb_output *scratch,
                          rb_tally *tally, rb_seconds *seconds) {
    const rb_job *job = plan->job;
    rb_world alone = {.size = 1, .node_size = 1};
    rb_work_list work = {&alone, job, .checkpoint = INFINITY};
    rb_result result = rb_result_of(job, 0);
    rb_timeline timeline = rb_timeline_of(device->backend, false);
    rb_progress unseen = {.next_at = INFINITY};
    rb_pipeline_setup setup = {&alone,          plan,
                               device,          &timeline,
                               &work,           job->counts_only ? NULL : scratch,
                               &result,         RB_TRANSPORT_MPI,
                               &(rb_spill){0},  .progress = &unseen,
                               .is_trial = true};
    rb_status status = rb_pipeline_run(&setup, tally);
    *seconds = rb_timeline_seconds(&timeline);
    rb_timeline_free(&timeline);
    return status;
}

/* Gives the longest phase's time. */
static rb_status try_corner(const rb_plan *whole, rb_job job, rb_device *device,
                            const rb_output *scratch, rb_calibration *trial, double *seconds) {
    rb_plan plan;
    rb_tally tally = {0};
    rb_seconds took;
    RB_TRY(rb_plan_make(&job, &whole->resources, 1, RB_SPLIT_ROWS, &plan));
    RB_TRY(run_plan(&plan, device, scratch, &tally, &took));
    trial->load_seconds = fmax(trial->load_seconds, tally.load_seconds);
    if (plan.estimate.read > 0) trial->read = took.read / plan.estimate.read;
    if (plan.estimate.compute > 0) trial->compute = took.compute / plan.estimate.compute;
    trial->pairs_per_entry = (double)tally.count.pairs / fmax(rb_job_entries(&job, job.rows), 1);
    *seconds = fmax(took.compute, fmax(took.read, took.write));
    return RB_OK;
}

static double terms_of_corner(const rb_job *whole, double side) {
    rb_job job = corner_of(whole, (int64_t)side);
    return (double)job.m * (double)job.n * (double)job.k;
}

/* Small corners are slower than any model says, so they only find the size of the last one. */
static rb_status try_corners(const rb_plan *whole, rb_device *device, const rb_output *scratch,
                             rb_calibration *trial) {
    double side = FIRST_SIDE, seconds, all_terms = terms_of_corner(whole->job, MOST_SIDE);
    double aim = whole->job->places > 0 ? TOP_TRIAL_SECONDS : TRIAL_SECONDS;
    RB_TRY(try_corner(whole, corner_of(whole->job, FIRST_SIDE), device, scratch, trial, &seconds));
    for (bool is_last = false;;) { /* that one woke the libraries */
        rb_job job = corner_of(whole->job, (int64_t)side);
        RB_TRY(try_corner(whole, job, device, scratch, trial, &seconds));
        double terms = terms_of_corner(whole->job, side);
        if (is_last || seconds >= aim / 2 || terms == all_terms) return RB_OK;
        is_last = seconds >= aim / 20;
        double wanted = fmin(terms * (is_last ? aim / seconds : 8), all_terms);
        while (terms_of_corner(whole->job, side) < wanted) side = 16 * ceil(side * 1.03 / 16);
    }
}

static rb_status probe_disk(const rb_output *scratch, int64_t result_bytes, bool syncs,
                            rb_calibration *trial) {
    static char piece[RB_MIB];
    rb_dataset pieces = {.shape = {INT32_MAX, sizeof piece}, .type = RB_U8};
    memset(piece, 1, sizeof piece);
    int64_t count = 0, most = rb_clamp(result_bytes, RB_MIB, MOST_PROBE_BYTES) / RB_MIB;
    double started = rb_now();
    while (count < most && rb_now() < started + MOST_PROBE_SECONDS)
        RB_TRY(rb_output_write(scratch, &pieces, (rb_block){{count++, 1}, {0, RB_MIB}}, piece));
    trial->write = (double)(count * RB_MIB) / (rb_now() - started);
    started = rb_now();
    if (syncs) RB_TRY(rb_output_sync(scratch));
    trial->disk = syncs ? (double)(count * RB_MIB) / (rb_now() - started) : INFINITY;
    return RB_OK;
}

rb_status rb_calibrate(const rb_plan *plan, rb_device *device, const char *beside, bool syncs,
                       rb_calibration *trial) {
    const rb_job *job = plan->job;
    *trial = (rb_calibration){.read = 1, .compute = 1};
    rb_output scratch = rb_output_named(beside, false, false);
    RB_TRY(rb_scratch_file(beside, &scratch.writer));
    rb_status status =
        probe_disk(&scratch, rb_job_lists_pairs(job) ? MOST_PROBE_BYTES : rb_job_result_bytes(job),
                   syncs, trial);
    if (status == RB_OK && rb_job_terms(job) > 0)
        status = try_corners(plan, device, &scratch, trial);
    close(scratch.writer);
    return status;
}
