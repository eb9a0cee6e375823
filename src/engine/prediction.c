#include "engine/prediction.h"

#include "plan/cost_model.h"

/* A listed pair is written to a sorted run, to its rank's spill file, and to the output. */
enum { WRITES_OF_A_PAIR = 3 };

/* The factor by which the ranks of one host slow each other's kernels. */
static double oversubscription(const rb_placement *placement) {
    if (!placement->device.backend->is_host) return placement->gpu_sharers;
    return fmax(1,
                (double)placement->node_ranks * placement->device.threads / placement->node_cores);
}

/* A file takes writes no faster from several ranks of a host than from one. */
static rb_speeds calibrated_speeds(const rb_plan *plan, const rb_placement *placement,
                                   rb_calibration calibration, rb_cluster cluster) {
    double ranks = plan->ranks, write = calibration.write / placement->node_ranks;
    return (rb_speeds){
        .read = calibration.read,
        .compute = cluster.compute > 0 ? 1 : calibration.compute * oversubscription(placement),
        .most_read_rate = cluster.read > 0 ? cluster.read / ranks : INFINITY,
        .write_rate = cluster.write > 0 ? fmin(write, cluster.write / ranks) : write,
        .link_rate = cluster.link,
    };
}

/* Adds the time to flush the output, which overlaps the work from the first round on. Whole rows
 * are flushed as they are written, and narrow tiles at the next checkpoint. */
static void add_syncing(const rb_plan *plan, double syncing, rb_estimate *seconds) {
    double rounds = rb_sink_cost_of(plan->job).record_bytes ? 1 : (double)rb_max(plan->rounds, 1);
    double since_checkpoint = fmin(1, plan->resources.checkpoint_seconds / 4 / seconds->total);
    double left_for_the_end = fmax(1 / rounds, plan->columns.parts == 1 ? 0 : since_checkpoint);
    seconds->total =
        fmax(seconds->total + syncing * left_for_the_end, seconds->total / rounds + syncing);
    seconds->write = fmax(seconds->write, syncing);
}

rb_prediction rb_predict_by_model(const rb_plan *plan) {
    rb_speeds speeds = rb_speeds_of(plan);
    rb_prediction prediction = {rb_estimate_at(plan, speeds), .cluster = plan->resources.cluster};
    prediction.cluster.link = speeds.link_rate;
    return prediction;
}

rb_seconds rb_predicted_seconds(const rb_prediction *prediction) {
    const rb_estimate *estimate = &prediction->seconds;
    return (rb_seconds){estimate->total,   prediction->startup, estimate->read,
                        estimate->compute, estimate->exchange,  estimate->write};
}

rb_prediction rb_predict(const rb_plan *plan, const rb_placement *placement,
                         rb_calibration calibration, rb_cluster stated, double ready,
                         int world_size) {
    const rb_job *job = plan->job;
    rb_prediction prediction = {
        .cluster = stated, .calibration = calibration, .is_calibrated = true};
    prediction.cluster.link = rb_speeds_of(plan).link_rate;
    rb_speeds speeds = calibrated_speeds(plan, placement, calibration, prediction.cluster);
    rb_estimate *seconds = &prediction.seconds;
    *seconds = rb_estimate_at(plan, speeds);

    double bytes = (double)rb_sink_cost_of(job).bytes, ranks = plan->ranks;
    if (rb_sink_cost_of(job).record_bytes) {
        bytes = calibration.pairs_per_entry * rb_job_entries(job, job->rows) *
                (double)rb_sink_cost_of(job).record_bytes;
        double listing = WRITES_OF_A_PAIR * bytes / ranks / speeds.write_rate;
        seconds->write += listing;
        seconds->total += listing;
    }

    if (stated.write == 0)
        add_syncing(plan, bytes / ranks * placement->node_ranks / calibration.disk, seconds);

    double early = job->beforehand.read_seconds + job->beforehand.compute_seconds;
    prediction.startup =
        fmax(ready - early, 0) + early * world_size / ranks + calibration.load_seconds;
    if (world_size == 1 && ranks > 1) prediction.startup += RB_MPI_START_SECONDS;
    seconds->total += prediction.startup;
    return prediction;
}
