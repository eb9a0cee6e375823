#include "plan/cost_model.h"

/* The read amplification along one axis: a chunk on the edge of two parts is decoded for both. */
static double read_amplification(int64_t chunk, int64_t grain, int64_t part, int64_t whole) {
    if (part >= whole || grain % chunk == 0) return 1;
    return (double)rb_min(part + chunk, whole) / (double)part;
}

static double times_loaded(const rb_plan *plan, rb_input input) {
    if (plan->holds[input] != RB_HOLD_PANEL)
        return (plan->holds[input] != RB_HOLD_NONE) + plan->own_passes[input];
    double rounds = (double)plan->rounds, tiles = (double)plan->columns.parts;
    if (rb_job_is_symmetric(plan->job))
        tiles = (double)rb_plan_stripes_at_once(plan) * (rounds + 1) / 2;
    double times = rounds * tiles; /* the weights, for every tile */
    if (input == RB_A) times = tiles - rb_job_is_symmetric(plan->job);
    if (input == RB_B) times = rb_job_is_symmetric(plan->job) ? (rounds + 1) / 2 : rounds;
    return times * rb_plan_loads_per_tile(plan);
}

double rb_estimate_passes(const rb_plan *plan, rb_input input) {
    double passes = times_loaded(plan, input);
    if (passes == 0 || plan->holds[input] == RB_HOLD_NONE) return passes;
    rb_shape chunk = rb_operand_chunk(plan->job->inputs[input]);
    rb_shape window = rb_plan_window(plan, input);
    rb_tiling rows = input == RB_A ? plan->stripes : plan->columns;
    return passes *
           read_amplification(chunk.rows, rows.grain, window.rows,
                              rb_plan_input_rows(plan, input).count) *
           read_amplification(chunk.cols, plan->depths.grain, window.cols, plan->job->depth.count);
}

/* For each byte of an input, on one rank with all its readers. */
static double read_seconds_per_byte(const rb_plan *plan, rb_input input) {
    rb_operand operand = plan->job->inputs[input];
    if (operand.source->compressed) return 1 / (RB_INFLATE_RATE_PER_THREAD * plan->readers);
    int64_t rows = input == RB_B ? plan->tile.cols : plan->tile.rows;
    int64_t width = rb_max(1, operand.transposed ? rows : rb_plan_window(plan, input).cols);
    if (plan->holds[input] == RB_HOLD_NONE) width = rb_max(1, operand.source->shape.cols);
    double item_bytes = rb_job_stored_bytes(plan->job, input);
    double gap_bytes = (double)rb_max(0, operand.source->shape.cols - width) * item_bytes;
    double per_line = fmin(RB_READ_CALL_SECONDS, gap_bytes / RB_READ_RATE_PER_THREAD);
    return 1 / fmin(RB_READ_RATE_PER_THREAD * plan->readers, RB_MOST_READ_RATE) +
           per_line / ((double)width * item_bytes * plan->readers);
}

/* Fills in the read and the exchange, and returns the part of them that the first tile waits for.
 */
static double estimate_loading(const rb_plan *plan, rb_speeds speeds, rb_estimate *estimate) {
    double upload = 0, first_tile = 0, ranks = plan->ranks;
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        if (times_loaded(plan, input) == 0) continue;
        bool shared = rb_plan_shares(plan, input);
        double rows = (double)rb_plan_input_rows(plan, input).count;
        double bytes =
            rows * (double)plan->job->depth.count * rb_job_stored_bytes(plan->job, input);
        double arriving = bytes * times_loaded(plan, input) / (shared ? 1 : ranks);
        double read =
            bytes * rb_estimate_passes(plan, input) / ranks *
            fmax(speeds.read * read_seconds_per_byte(plan, input), 1 / speeds.most_read_rate);
        double copy = arriving / plan->resources.rates.link;
        double exchange = shared ? arriving / speeds.link_rate : 0;
        estimate->read += read;
        estimate->exchange += exchange;
        upload += copy;
        double own_rows = shared ? rows : rows / (double)rb_plan_stripes_at_once(plan);
        first_tile +=
            fmax(read, copy + exchange) * fmin(1, (double)rb_plan_tile_rows(plan, input) /
                                                      (own_rows * times_loaded(plan, input)));
    }
    estimate->read = fmax(estimate->read, upload);
    return first_tile;
}

static double tile_write_seconds(const rb_plan *plan, rb_speeds speeds) {
    const rb_job *job = plan->job;
    double rows = (double)plan->tile.rows,
           item_bytes = (double)rb_type_size(job->params.result_type);
    if (job->params.selects) /* a stripe's output, averaged over its tiles */
        return rows * (double)rb_sink_cost_of(job).row_bytes / speeds.write_rate /
               (double)plan->columns.parts;
    double calls = plan->tile.cols < job->n ? rows : 1;
    return rows * (double)plan->tile.cols * item_bytes / speeds.write_rate +
           calls * RB_WRITE_CALL_SECONDS;
}

/* How many whole tiles the busiest rank's work comes to. */
static double tiles_computed(const rb_plan *plan) {
    const rb_job *job = plan->job;
    double rounds = (double)plan->rounds, tiles = rounds * (double)plan->columns.parts;

    if (rb_job_is_symmetric(job)) return tiles / 2 + rounds * (RB_DIAGONAL_TILE_SHARE - 0.5);

    if (job->halves_diagonal && rb_plan_has_diagonal(plan) && plan->panels == 1)
        return tiles - rounds * (1 - RB_DIAGONAL_TILE_SHARE);
    if (!rb_job_is_upper(job)) return tiles;
    double skipped = (double)job->rows.first + (double)job->rows.count * (1 - 1 / rounds) / 2;
    skipped = (skipped - (double)job->cols.first) / (double)rb_max(job->cols.count, 1);
    return tiles * (1 - fmax(0, fmin(skipped, 0.999)));
}

/* A factor on a plan's score. Long steps raise it slightly. It rises steeply for a step that would
 * miss a checkpoint, or a kernel call that would delay a stop. */
static double penalty_of(const rb_plan *plan, double first_load, double tile_write) {
    double panels = (double)plan->panels;
    double checkpoint_seconds =
        plan->resources.checkpoint_seconds > 0 ? plan->resources.checkpoint_seconds : INFINITY;
    bool is_streamed = plan->holds[RB_B] == RB_HOLD_PANEL && plan->holds[RB_A] == RB_HOLD_PANEL;
    double computing = plan->tile_cost.seconds * (rb_plan_can_stop_in_tile(plan) ? 1 : panels);
    double call = plan->tile_cost.burst_seconds > 0 ? plan->tile_cost.burst_seconds : computing;
    double step = fmax(fmax(computing, tile_write), first_load / (is_streamed ? panels : 1));
    double soft_excess =
        step / fmin(RB_LONG_STEP_SECONDS, checkpoint_seconds / RB_STEPS_PER_CHECKPOINT);
    double longest = fmax(computing, plan->tile_cost.worst_seconds);
    double hard_excess = fmax(
        call / RB_LONG_STEP_SECONDS,
        longest / fmax(checkpoint_seconds / RB_STEPS_PER_CHECKPOINT, RB_SHORTEST_STEP_SECONDS));
    return (1 + fmax(0, soft_excess - 1) * RB_LONG_STEP_PENALTY) * fmax(1, hard_excess);
}

rb_estimate rb_estimate_at(const rb_plan *plan, rb_speeds speeds) {
    rb_estimate estimate = {0};
    if (plan->rounds == 0) return estimate;
    const rb_rates *rates = &plan->resources.rates;
    double first_load = estimate_loading(plan, speeds, &estimate);

    double rounds = (double)plan->rounds, panels = (double)plan->panels;
    double tiles = rounds * (double)plan->columns.parts;
    double tile_compute =
        speeds.compute * panels *
        (plan->tile_cost.seconds + (rb_plan_sweeps(plan) - 1) * rates->call_seconds);
    double computed = tiles_computed(plan);
    estimate.compute = computed * tile_compute;
    if (plan->columns.parts == 1 && plan->panels == 1 && !rb_job_is_upper(plan->job))
        estimate.compute -= speeds.compute * (rounds - 1) * plan->tile_cost.b_seconds;
    estimate.compute += plan->own_seconds;
    double tile_write = tile_write_seconds(plan, speeds);
    estimate.write = (rb_job_is_upper(plan->job) ? computed : tiles) * tile_write;
    if (plan->job->domain == RB_MIRRORED) estimate.write *= 2;
    if (plan->job->params.selects) tile_write *= (double)plan->columns.parts;
    if (rb_plan_sums_across_ranks(plan)) {
        estimate.exchange += computed * tile_write * speeds.write_rate / speeds.link_rate;
        estimate.write /= fmin(plan->ranks, computed + 1);
    }

    /* The first tile fills the pipeline, the last drains it, and the slowest stage sets the pace.
     */
    double load = estimate.read + estimate.exchange, all = load + estimate.compute + estimate.write;
    tile_compute = fmin(tile_compute, estimate.compute);
    double overlap_in_tile = plan->holds[RB_B] == RB_HOLD_PANEL ? 1 - 1 / panels : 0;
    double fill = first_load + tile_compute - overlap_in_tile * fmin(first_load, tile_compute);
    double rest =
        fmax(fmax(load - first_load, estimate.compute - tile_compute), estimate.write - tile_write);
    /* Stages also slow each other: a little with a GPU, and a lot when they share the cores. */
    bool on_host = plan->resources.backend->is_host;
    double contention = on_host ? RB_CONTENTION_ON_HOST : RB_CONTENTION_BESIDE_GPU;
    double fault_rate = fmin(RB_FAULT_RATE_PER_THREAD * plan->resources.threads, rates->memory);
    double allocation = (double)plan->device_bytes / (on_host ? fault_rate : rates->memory);
    estimate.total = (1 - contention) * (fill + rest + tile_write) + contention * all + allocation;
    estimate.penalty = penalty_of(plan, first_load, tile_write);
    return estimate;
}
