#include "engine/report.h"

#include "base/log.h"
#include "base/text.h"
#include "io/file.h"
#include "io/json.h"

void rb_describe_device(const rb_placement *placement, char *text, size_t capacity) {
    const rb_gpu *gpu = &placement->gpu;
    if (placement->device.backend->is_host)
        snprintf(text, capacity, "cpu");
    else
        snprintf(text, capacity, "cuda:%d %s %s", gpu->index, gpu->name, gpu->uuid);
}

/* Bytes and counts are summed over the ranks; each time is the slowest rank's. */
static rb_rank_report whole_job(const rb_report *report) {
    rb_rank_report all = {0};
    for (int rank = 0; rank < report->plan->ranks; rank++) {
        const rb_rank_report *one = &report->ranks[rank];
        all.tally.bytes.read += one->tally.bytes.read;
        all.tally.bytes.sent += one->tally.bytes.sent;
        all.tally.bytes.written += one->tally.bytes.written;
        all.tally.methods |= one->tally.methods;
        all.tally.products = (int)rb_max(all.tally.products, one->tally.products);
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
        if (tally->methods & 1U << method)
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

const char *rb_join_key_text(const rb_job *job) {
    return rb_rule_has_key(&job->rule) ? job->rule.key_text : "none, so every pair is tested";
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
    if (job->params.method == RB_INT8 && all.tally.methods & 1U << RB_BLAS)
        rb_note("int8 stepped aside for BLAS where it met NaN, infinity, or entries of too wide a "
                "range");
    if (all.tally.products > 0)
        rb_note("a block took at most %s", rb_count_text(all.tally.products, "int8 product").text);
    if (job->params.method == RB_FILTER && all.tally.methods & 1U << RB_DIRECT)
        rb_note("the filter stepped aside for the direct kernel: it needs whole rows of at most "
                "16384 columns in memory, compute capability 8.0 on a GPU, and distances that "
                "stand out from the rounding of the rows' norms");
    if (job->params.rule) rb_note("join key: %s", rb_join_key_text(job));
    if (job->params.rule && !plan->resources.backend->is_host)
        rb_note("compiled the rule in %s", rb_seconds_text(all.tally.load_seconds).text);
    char datasets[256];
    rb_describe_result(result, datasets, sizeof datasets);
    if (job->counts_only)
        rb_note("counted %s in %s", rb_count_text(report->pairs, "pair").text,
                rb_seconds_text(seconds->total).text);
    else
        rb_note("wrote %s:%s, %s, in %s", output_path, datasets,
                rb_bytes_text(rb_result_bytes(result)).text, rb_seconds_text(seconds->total).text);

    rb_named_phase longest = rb_longest_phase(seconds);
    double work = job->params.rule ? report->workload.entries : report->workload.flops;
    rb_note(
        "kernel %s on %s (%s), %s; the bottleneck was %s (%s)", kernel_text(plan, &all.tally).text,
        rb_count_text(plan->ranks, "rank").text, plan->resources.backend->name,
        rb_rate_text(work / fmax(seconds->compute, 1e-9), job->params.rule ? "pairs" : "FLOP").text,
        longest.name, rb_seconds_text(longest.seconds).text);
}

static void write_seconds(FILE *file, const rb_seconds *seconds) {
    fprintf(file,
            "\"seconds\": {\"total\": %.9f, \"startup\": %.9f, \"read\": %.9f, \"compute\": %.9f, "
            "\"exchange\": %.9f, \"write\": %.9f}",
            seconds->total, seconds->startup, seconds->read, seconds->compute, seconds->exchange,
            seconds->write);
}

static void write_processors(FILE *file, const rb_processors *processors) {
    fputs(",\n     \"processor\": ", file);
    rb_json_string(file, processors->model);
    fputs(", \"cores\": [", file);
    for (int core = 0, listed = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &processors->cores)) fprintf(file, listed++ ? ", %d" : "%d", core);
    fputs("]", file);
    if (processors->quota < INT64_MAX)
        fprintf(file, ", \"core_quota\": %" PRId64, processors->quota);
}

static void write_rank(FILE *file, const rb_plan *plan, const rb_rank_report *rank) {
    fputs("    {\"host\": ", file);
    rb_json_string(file, rank->host);
    fputs(", \"device\": ", file);
    rb_json_string(file, rank->device);
    fprintf(file, ", \"rows\": %" PRId64 ",\n     ", rank->tally.rows);
    write_seconds(file, &rank->seconds);
    write_processors(file, &rank->processors);
    fprintf(file, ",\n     \"peak_host_bytes\": %" PRId64 ", \"peak_device_bytes\": %" PRId64 "}",
            rank->tally.host_bytes,
            plan->resources.backend->is_host ? 0 : rank->tally.device_bytes);
}

static void write_word(FILE *file, const char *key, const char *word) {
    fprintf(file, "  \"%s\": \"%s\",\n", key, word);
}

bool rb_is_start_of_report(const char *text) {
    int length = 0;
    sscanf(text, "{ \"version\": \"%*[^\"]\", \"command\": \"%*[^\"]\", \"backend\":%n", &length);
    return length > 0;
}

rb_status rb_report_write(const rb_report *report, const char *path) {
    const rb_plan *plan = report->plan;
    const rb_job *job = plan->job;
    rb_rank_report all = whole_job(report);
    FILE *file = fopen(path, "we");
    if (!file) return rb_fail_writing(path);
    fputs("{\n", file);
    write_word(file, "version", RB_VERSION);
    write_word(file, "command", job->command);
    write_word(file, "backend", plan->resources.backend->name);
    if (report->is_predicted) fputs("  \"predicted\": true,\n", file);
    write_word(file, "kernel", kernel_text(plan, &all.tally).text);
    if (all.tally.products > 0) fprintf(file, "  \"int8_products\": %d,\n", all.tally.products);
    write_word(file, "transport", rb_transport_name(report->transport));
    write_word(file, "split", rb_split_name(plan->split));
    write_word(file, "dtype", rb_type_name(job->params.result_type));
    fprintf(file, "  \"ranks\": %d,\n  \"threads\": %d,\n", plan->ranks, plan->resources.threads);
    fprintf(file, "  \"shape\": {\"m\": %" PRId64 ", \"n\": %" PRId64 ", \"k\": %" PRId64 "},\n",
            job->transposed ? job->n : job->rows.count, job->transposed ? job->rows.count : job->n,
            job->k);
    fprintf(file, "  \"flops\": %.0f,\n", report->workload.flops);
    fprintf(file,
            "  \"bytes\": {\"read\": %" PRId64 ", \"sent\": %" PRId64 ", \"written\": %" PRId64
            "},\n  ",
            all.tally.bytes.read, all.tally.bytes.sent, all.tally.bytes.written);
    write_seconds(file, &all.seconds);
    if (job->params.rule) {
        fputs(",\n  \"rule\": {\"key\": ", file);
        rb_json_string(file, job->rule.key_text);
        fprintf(file, ", \"compile_seconds\": %.9f}", all.tally.load_seconds);
    }
    fprintf(file, ",\n  \"resumed_rows\": %" PRId64 ",\n  \"per_rank\": [\n",
            report->workload.untouched_rows);
    for (int rank = 0; rank < plan->ranks; rank++) {
        write_rank(file, plan, &report->ranks[rank]);
        fputs(rank + 1 < plan->ranks ? ",\n" : "\n  ]\n}\n", file);
    }
    return rb_file_close(file, path);
}
