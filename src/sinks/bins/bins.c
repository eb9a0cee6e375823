/* Keeps a histogram of the values, as numpy.histogram would make it. */
#include "sinks/bins/edges.h"

#include "engine/services.h"
#include "sinks/running.h"

#include <stdlib.h>

enum { MOST_BINS = 1000000, HISTOGRAMS = 1 + RB_ROWS_APART, EDGES_AT_ONCE = 4096 };

typedef struct {
    rb_running running;
    rb_histograms histograms;
    rb_view edges, edges_on_host;
} counter;

static bool scan_real(const char **text, double *value) {
    size_t length = strcspn(*text, ":");
    rb_text number = rb_text_of("%.*s", (int)length, *text);
    *text += length;
    return length < sizeof number.text && rb_is_real(number.text, value) && rb_scan_word(text, ":");
}

/* What is wrong with the bins, or NULL. */
static const char *read_bins(const char *text, rb_bins *bins) {
    int64_t count;
    if (!scan_real(&text, &bins->low) || !scan_real(&text, &bins->high))
        return "it takes LO:HI:N, such as 0:2:100 for 100 bins from 0 to 2";
    if (!rb_is_whole(text, 1, MOST_BINS, &count))
        return "N must be a whole number of bins, from 1 to 1000000";
    bins->count = (int)count;
    if (!isfinite(bins->high - bins->low)) return "LO, HI and their difference must be finite";
    if (bins->low >= bins->high) return "LO must be less than HI";
    for (int edge = 0; edge < bins->count; edge++)
        if (rb_bin_edge(bins, RB_F64, edge) >= rb_bin_edge(bins, RB_F64, edge + 1))
            return "the bins are so narrow that f64 cannot tell their edges apart; take fewer";
    return NULL;
}

static rb_status parse(rb_job *job, const char *text, rb_text *spelling) {
    rb_bins bins;
    const char *fault = read_bins(text, &bins);
    if (fault) return rb_fail_usage(job->ctx, "--bins %s: %s", text, fault);
    int64_t bytes = (int64_t)sizeof bins + 8 * (int64_t)HISTOGRAMS * bins.count;
    if (!(job->sink_params = calloc(1, bytes))) return rb_fail(job->ctx, "out of host memory");
    *(rb_bins *)job->sink_params = bins;
    job->host_bytes += bytes;

    rb_selection *selection = &job->params.selection;
    double farthest = selection->sign > 0 ? bins.high : -bins.low;
    selection->limit = fmax(farthest, (float)farthest); /* for the filter, in either type */
    selection->may_be_dense = true;
    *spelling = rb_text_of("%s:%s:%d", rb_exact_text(bins.low).text, rb_exact_text(bins.high).text,
                           bins.count);
    return RB_OK;
}

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)records;
    const rb_bins *bins = job->sink_params;
    return (rb_result){{{"/counts", {bins->count, 1}, RB_I64, true},
                        {"/edges", {bins->count + 1, 1}, RB_F64, true}},
                       2,
                       .omits_names = true};
}

static rb_sink_cost cost(const rb_job *job) {
    rb_result result = datasets(job, 0);
    return (rb_sink_cost){.bytes = rb_result_bytes(&result), .spills = true};
}

static void *lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing) {
    const rb_job *job = plan->job;
    int count = ((const rb_bins *)job->sink_params)->count;
    rb_type type = plan->resources.backend->is_host ? RB_F64 : job->params.result_type;
    counter self = {rb_running_lay_out((int64_t)HISTOGRAMS * count, from, outgoing)};
    self.edges = rb_arena_view(&from->device, type, 1, count + 1);
    self.edges_on_host = rb_arena_view(&from->host, type, 1, count + 1);
    self.histograms = (rb_histograms){count, self.edges.data, self.running.words};
    rb_choose_rows_apart(job, self.histograms.rows_apart);
    return rb_arena_copy(&from->host, &self, sizeof self);
}

static rb_status open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    const counter *self = pipeline->sink_state;
    if (self->running.is_started) return RB_OK;
    if (!pipeline->device->backend->is_host) RB_TRY(RB_WITH_CUDA(rb_cuda_load_bins(pipeline->ctx)));
    rb_bin_edges(pipeline->job->sink_params, pipeline->job->params.result_type,
                 self->edges_on_host);
    RB_TRY(rb_copy_now(pipeline, self->edges, self->edges_on_host));
    return rb_running_open_tile(pipeline, step, tile);
}

static rb_status take(rb_pipeline *pipeline, const rb_candidates *candidates) {
    const counter *self = pipeline->sink_state;
    rb_device *device = pipeline->device;
    return device->backend->is_host
               ? rb_cpu_count_bins(device, &self->histograms, candidates)
               : RB_WITH_CUDA(rb_cuda_count_bins(device, &self->histograms, candidates));
}

static void add_count(int64_t *merged, int64_t index, int64_t count) {
    merged[index] += count;
}

static rb_status write_edges(rb_merge *merge, const rb_bins *bins) {
    double edges[EDGES_AT_ONCE];
    for (int first = 0; first <= bins->count; first += EDGES_AT_ONCE) {
        int count = (int)rb_min(EDGES_AT_ONCE, bins->count + 1 - first);
        for (int at = 0; at < count; at++)
            edges[at] = rb_bin_edge(bins, merge->work->job->params.result_type, first + at);
        RB_TRY(rb_merge_write(merge, RB_EDGES_DATASET, (rb_block){{first, count}, {0, 1}}, edges));
    }
    return RB_OK;
}

static rb_status finish(rb_merge *merge) {
    rb_bins *bins = merge->work->job->sink_params;
    if (merge->work->world->rank != 0) return RB_OK;
    RB_TRY(rb_running_merge(merge, add_count, bins->merged));
    for (int at = bins->count; at < HISTOGRAMS * bins->count; at++)
        bins->merged[at % bins->count] += bins->merged[at];
    RB_TRY(write_edges(merge, bins));
    return rb_merge_write(merge, RB_COUNTS_DATASET, (rb_block){{0, bins->count}, {0, 1}},
                          bins->merged);
}

const rb_sink rb_sink_bins = {
    .traits = RB_PAIRS_ONCE | RB_NEEDS_ALL_ROWS,
    .parse = parse,
    .datasets = datasets,
    .cost = cost,
    .lay_out = lay_out,
    .open_tile = open_tile,
    .take = take,
    .close_tile = rb_running_close_tile,
    .save = rb_running_save,
    .finish = finish,
    .verify = rb_check_bins,
};
