#include "engine/report.h"

#include "base/context.h"
#include "base/text.h"
#include "io/file.h"

void rb_describe_device(const rb_placement *placement, char *text, size_t capacity) {
    const rb_gpu *gpu = &placement->gpu;
    if (placement->device.backend->is_host)
        snprintf(text, capacity, "cpu");
    else if (rb_placement_is_card(placement))
        snprintf(text, capacity, "%s", gpu->name);
    else
        snprintf(text, capacity, "cuda:%d %s %s", gpu->index, gpu->name, gpu->uuid);
}

rb_rank_report rb_describe_rank(const rb_world *world, const rb_placement *placement) {
    rb_rank_report mine = {.processors.quota = INT64_MAX};
    rb_describe_device(placement, mine.device, sizeof mine.device);
    if (rb_placement_is_card(placement)) return mine; /* its host is not this one */
    mine.processors = rb_host_processors("");
    memcpy(mine.host, world->host, sizeof mine.host);
    return mine;
}

/* Bytes and counts are summed over the ranks; each time is the slowest rank's. */
static rb_rank_report whole_job(const rb_report *report) {
    rb_rank_report all = {0};
    for (int rank = 0; rank < report->plan->ranks; rank++) {
        const rb_rank_report *one = &report->ranks[rank];
        all.tally.bytes.read += one->tally.bytes.read;
        all.tally.bytes.sent += one->tally.bytes.sent;
        all.tally.bytes.written += one->tally.bytes.written;
        all.tally.ran.methods |= one->tally.ran.methods;
        all.tally.ran.products = (int)rb_max(all.tally.ran.products, one->tally.ran.products);
        all.tally.load_seconds = fmax(all.tally.load_seconds, one->tally.load_seconds);
        all.seconds = (rb_seconds){
            fmax(all.seconds.total, one->seconds.total),
            fmax(all.seconds.startup, one->seconds.startup),
            fmax(all.seconds.read, one->seconds.read),
            fmax(all.seconds.compute, one->seconds.compute),
            fmax(all.seconds.exchange, one->seconds.exchange),
            fmax(all.seconds.write, one->seconds.write),
        };
    }
    return all;
}

/* What really ran: "int8", or "blas+int8" if panels differed. */
static rb_text kernel_text(const rb_plan *plan, const rb_tally *tally) {
    rb_text names = {""};
    for (rb_method method = 0; method < RB_METHODS; method++)
        if (tally->ran.methods & 1U << method)
            rb_append(names.text, sizeof names.text, "%s%s", names.text[0] ? "+" : "",
                      rb_method_name(method));
    return names.text[0] ? names : rb_text_of("%s", rb_method_name(plan->tile_cost.method));
}

void rb_describe_result(const rb_result *result, char *text, size_t capacity) {
    text[0] = '\0';
    for (int at = 0; at < result->count; at++) {
        const rb_dataset *dataset = &result->datasets[at];
        rb_text cols =
            dataset->is_vector ? (rb_text){""} : rb_text_of(" x %" PRId64, dataset->shape.cols);
        rb_append(text, capacity, "%s%s (%" PRId64 "%s %s)", text[0] ? " and " : "", dataset->name,
                  dataset->shape.rows, cols.text, rb_type_name(dataset->type));
    }
}

rb_named_phase rb_longest_phase(const rb_seconds *seconds) {
    const rb_named_phase phases[] = {{"start-up", seconds->startup},
                                     {"reading", seconds->read},
                                     {"computing", seconds->compute},
                                     {"the exchange", seconds->exchange},
                                     {"writing", seconds->write}};
    rb_named_phase longest = phases[0];
    for (int at = 1; at < RB_COUNT(phases); at++)
        if (phases[at].seconds > longest.seconds) longest = phases[at];
    return longest;
}

void rb_report_summarise(const rb_report *report, const char *output_path,
                         const rb_result *result) {
    const rb_plan *plan = report->plan;
    const rb_job *job = plan->job;
    rb_rank_report all = whole_job(report);
    const rb_seconds *seconds = &all.seconds;
    if (job->operation->summarise) job->operation->summarise(plan, &all.tally);
    char datasets[256];
    rb_describe_result(result, datasets, sizeof datasets);
    if (result->count == 0)
        rb_note(job->ctx, "counted %s in %s", rb_count_text(report->total, "pair").text,
                rb_seconds_text(seconds->total).text);
    else
        rb_note(job->ctx, "wrote %s:%s, %s, in %s", output_path, datasets,
                rb_bytes_text(rb_result_bytes(result)).text, rb_seconds_text(seconds->total).text);

    rb_named_phase longest = rb_longest_phase(seconds);
    bool skips_most = all.tally.ran.methods & 1U << RB_TREE;
    bool has_flops = job->operation->kernel->flops_per_term > 0 && !skips_most;
    double work = has_flops ? report->workload.flops : report->workload.entries;
    rb_note(job->ctx, "kernel %s on %s (%s%s), %s; the bottleneck was %s (%s)",
            kernel_text(plan, &all.tally).text, rb_count_text(plan->ranks, "rank").text,
            plan->resources.backend->name,
            plan->ranks > 1 ? rb_text_of(", grid %s", rb_grid_text(plan->grid).text).text : "",
            rb_rate_text(work / fmax(seconds->compute, 1e-9), has_flops ? "FLOP" : "pairs").text,
            longest.name, rb_seconds_text(longest.seconds).text);
}

bool rb_is_start_of_report(const char *text) {
    int length = 0;
    sscanf(text + (*text == '['),
           " { \"version\": \"%*[^\"]\", \"command\": \"%*[^\"]\", \"backend\":%n", &length);
    return length > 0;
}

static json_t *seconds_as_json(const rb_seconds *seconds) {
    return json_pack("{sf sf sf sf sf sf}", "total", seconds->total, "startup", seconds->startup,
                     "read", seconds->read, "compute", seconds->compute, "exchange",
                     seconds->exchange, "write", seconds->write);
}

static json_t *rank_as_json(const rb_plan *plan, const rb_rank_report *rank) {
    const rb_processors *processors = &rank->processors;
    json_t *cores = json_array();
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &processors->cores)) json_array_append_new(cores, json_integer(core));
    json_t *quota = processors->quota < INT64_MAX ? json_integer(processors->quota) : NULL;
    return json_pack("{ss ss sI so ss so so* sI sI sI}", "host", rank->host, "device", rank->device,
                     "rows", (json_int_t)rank->tally.rows, "seconds",
                     seconds_as_json(&rank->seconds), "processor", processors->model, "cores",
                     cores, "core_quota", quota, "bytes_received",
                     (json_int_t)rank->tally.bytes.received, "peak_host_bytes",
                     (json_int_t)rank->tally.host_bytes, "peak_device_bytes",
                     (json_int_t)(plan->resources.backend->is_host ? 0 : rank->tally.device_bytes));
}

json_t *rb_report_as_json(const rb_report *report) {
    const rb_plan *plan = report->plan;
    const rb_job *job = plan->job;
    rb_rank_report all = whole_job(report);
    rb_traffic bytes = all.tally.bytes;
    double flops = report->workload.flops;
    json_int_t rows = job->rows.count, cols = job->n;
    json_t *ranks = json_array();
    for (int rank = 0; rank < plan->ranks; rank++)
        json_array_append_new(ranks, rank_as_json(plan, &report->ranks[rank]));
    json_t *whole = json_pack(
        "{ss ss ss so* ss ss ss s[iii] ss si si s{sI sI sI} so s{sI sI sI} so sI so}", "version",
        RB_VERSION, "command", job->operation->command, "backend", plan->resources.backend->name,
        "predicted", report->is_predicted ? json_true() : NULL, "kernel",
        kernel_text(plan, &all.tally).text, "transport", rb_transport_name(report->transport),
        "split", rb_plan_split_name(plan), "grid", plan->grid.rows, plan->grid.cols,
        plan->grid.layers, "dtype", rb_type_name(job->params.result_type), "ranks", plan->ranks,
        "threads", plan->resources.threads, "shape", "m", job->transposed ? cols : rows, "n",
        job->transposed ? rows : cols, "k", (json_int_t)job->k, "flops",
        flops < 0x1p63 ? json_integer(llround(flops)) : json_real(flops), "bytes", "read",
        (json_int_t)bytes.read, "sent", (json_int_t)bytes.sent, "written",
        (json_int_t)bytes.written, "seconds", seconds_as_json(&all.seconds), "resumed_rows",
        (json_int_t)report->workload.untouched_rows, "per_rank", ranks);
    if (job->operation->report)
        json_object_update_new(whole, job->operation->report(job, &all.tally));
    return whole;
}

rb_status rb_json_write(rb_context *ctx, const json_t *json, const char *path) {
    FILE *file = fopen(path, "we");
    if (!file) return rb_fail_writing(ctx, path);
    bool is_whole = json_dumpf(json, file, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0;
    fputc('\n', file);
    RB_TRY(rb_file_close(ctx, file, path));
    return is_whole ? RB_OK : rb_fail(ctx, "cannot put the report for %s into JSON", path);
}

rb_status rb_report_write(const rb_report *report, const char *path) {
    json_t *json = rb_report_as_json(report);
    rb_status status = rb_json_write(report->plan->job->ctx, json, path);
    json_decref(json);
    return status;
}
