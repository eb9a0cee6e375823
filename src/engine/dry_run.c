/* The output of --dry-run: the plan as text, and the predicted report. */
#include "engine/report.h"

#include "base/text.h"
#include "plan/cost_model.h"

#include <stdio.h>
#include <stdlib.h>

static void print_input(FILE *out, const rb_plan *plan, rb_input input) {
    static const char *const holds[] = {"streamed in panels", "held a stripe at a time",
                                        "held whole", "streamed in batches"};
    if (rb_estimate_passes(plan, input) == 0) return;
    fprintf(out, "input       %s: %s; passes: %.3g%s\n", plan->job->inputs[input].source->name,
            holds[plan->holds[input]], rb_estimate_passes(plan, input),
            rb_plan_sharers(plan, input) > 1 ? "; each piece read by one rank and passed on" : "");
}

static void print_bytes(FILE *out, const char *what, int64_t bytes, int ranks) {
    fprintf(out, "%-11s %" PRId64 " bytes (%s; %s a rank)\n", what, bytes,
            rb_bytes_text(bytes).text, rb_bytes_text(bytes / ranks).text);
}

static rb_seconds likely_seconds(const rb_plan *plan, const rb_prediction *prediction) {
    const rb_estimate *estimate = prediction ? &prediction->seconds : &plan->estimate;
    return (rb_seconds){estimate->total,    prediction ? prediction->startup : 0,
                        estimate->read,     estimate->compute,
                        estimate->exchange, estimate->write};
}

static rb_text rate_text(double rate, const char *if_unstated) {
    return rate > 0 ? rb_text_of("%s/s", rb_bytes_text((int64_t)rate).text)
                    : rb_text_of("%s", if_unstated);
}

static void print_prediction(FILE *out, const rb_prediction *prediction, int ranks) {
    const rb_estimate *seconds = &prediction->seconds;
    const rb_cluster *cluster = &prediction->cluster;
    fprintf(out, "time        about %.2f s, by a model and a short trial on this host\n",
            seconds->total);
    fprintf(out,
            "phases      start-up %.2f s; overlapping: read %.2f, exchange %.2f, compute %.2f, "
            "write %.2f\n",
            prediction->startup, seconds->read, seconds->exchange, seconds->compute,
            seconds->write);
    if (ranks > 1)
        fprintf(
            out,
            "assumed     a link of %s into each rank; the files read at %s, and written at %s\n",
            rate_text(cluster->link, "").text,
            rate_text(cluster->read, "the page cache's rate").text,
            rate_text(cluster->write, "each host's rate").text);
}

static void print_result(FILE *out, const rb_plan *plan) {
    rb_result result = rb_result_of(plan->job, 0);
    char datasets[256];
    rb_describe_result(&result, datasets, sizeof datasets);
    if (rb_sink_cost_of(plan->job).record_bytes) {
        fprintf(out, "written     %" PRId64 " bytes for each pair that is found\n",
                rb_sink_cost_of(plan->job).record_bytes);
        return;
    }
    fprintf(out, "result      %s\n", result.count ? datasets : "a count");
    print_bytes(out, "written", rb_result_bytes(&result), plan->ranks);
}

static void print_shares(FILE *out, const rb_plan *plan) {
    int64_t least = INT64_MAX, most = 0;
    for (int row = 0; row < plan->grid.rows; row++) {
        int64_t rows = rb_plan_rows_of(plan, row * plan->grid.cols);
        least = rb_min(least, rows);
        most = rb_max(most, rows);
    }
    fprintf(out,
            "shares      %" PRId64 " to %" PRId64 " rows a rank, up to %" PRId64
            " columns, and up to %" PRId64 " of the summed dimension\n",
            least, most, rb_min(rb_plan_passes(plan) * plan->tile.cols, plan->job->cols.count),
            rb_tiling_part(plan->depths, 0).count);
}

void rb_print_plan(FILE *out, const rb_plan *plan, rb_transport transport,
                   const rb_placement *placement, const rb_prediction *prediction) {
    const rb_job *job = plan->job;
    char device[160];
    rb_describe_device(placement, device, sizeof device);
    if (job->operation->title)
        fprintf(out, "job         %s: a %s on %" PRId64 " x %" PRId64 " pairs\n",
                job->operation->command, job->operation->title, job->rows.count, job->n);
    else
        fprintf(out, "job         %s: %" PRId64 " x %" PRId64 " %s, summed over %" PRId64 "%s\n",
                job->operation->command, job->rows.count, job->n,
                rb_type_name(job->params.result_type), job->k,
                rb_job_is_symmetric(job) ? "; one triangle, mirrored"
                : rb_job_is_upper(job)   ? "; one triangle"
                                         : "");
    fprintf(out, "ranks       %d, %d to a host like this one, each with %s and a device like %s\n",
            plan->ranks, placement->node_ranks,
            rb_count_text(plan->resources.threads, "thread").text, device);
    int idle = plan->ranks - rb_grid_size(plan->grid);
    fprintf(out, "grid        %s%s, over %s\n", rb_grid_text(plan->grid).text,
            idle ? rb_text_of(", with %s idle", rb_count_text(idle, "rank").text).text : "",
            rb_transport_name(transport));
    print_shares(out, plan);
    fprintf(out, "kernel      %s\n", rb_method_name(plan->tile_cost.method));
    if (job->operation->print_plan) job->operation->print_plan(job, out);
    fprintf(out,
            "tiles       up to %" PRId64 " x %" PRId64 ", in %s; %s of up to %" PRId64 " a tile\n",
            plan->tile.rows, plan->tile.cols, rb_count_text(plan->rounds, "round").text,
            rb_count_text(plan->panels, "panel").text, plan->tile.depth);
    fprintf(out, "memory      %s on the host", rb_bytes_text(plan->host_bytes).text);
    if (!plan->resources.backend->is_host)
        fprintf(out, " and %s on the GPU", rb_bytes_text(plan->device_bytes).text);
    fprintf(out, ", for each rank\n");
    for (rb_input input = 0; input < RB_INPUTS; input++) print_input(out, plan, input);
    rb_traffic traffic = rb_plan_traffic(plan);
    print_bytes(out, "read", traffic.read, plan->ranks);
    print_bytes(out, "sent", traffic.sent, plan->ranks);
    print_result(out, plan);
    if (prediction) print_prediction(out, prediction, plan->ranks);
    rb_seconds seconds = likely_seconds(plan, prediction);
    fprintf(out, "bottleneck  likely %s\n", rb_longest_phase(&seconds).name);
}

rb_status rb_report_predict(const rb_plan *plan, rb_transport transport, rb_rank_report model,
                            const rb_prediction *prediction, const char *path) {
    const rb_job *job = plan->job;
    rb_rank_report *ranks = calloc(plan->ranks, sizeof *ranks);
    if (!ranks) return rb_fail(plan->job->ctx, "out of host memory for the report");
    model.seconds = likely_seconds(plan, prediction);
    model.tally = (rb_tally){.load_seconds = prediction ? prediction->calibration.load_seconds : 0,
                             .host_bytes = plan->host_bytes,
                             .device_bytes = plan->device_bytes};
    rb_traffic traffic = rb_plan_traffic(plan);
    for (int rank = 0; rank < plan->ranks; rank++) {
        ranks[rank] = model;
        ranks[rank].tally.rows = rb_plan_rows_of(plan, rank);
        ranks[rank].tally.bytes.received =
            rank < rb_grid_size(plan->grid) ? traffic.sent / rb_grid_size(plan->grid) : 0;
    }
    traffic.received = ranks[0].tally.bytes.received;
    ranks[0].tally.bytes = traffic; /* the report has only their sum */
    rb_report report = {plan, transport, ranks, {.flops = rb_job_flops(job)}, .is_predicted = true};
    rb_status status = rb_report_write(&report, path);
    free(ranks);
    return status;
}
