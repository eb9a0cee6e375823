/* Keeps the connected components of the selected pairs: for each row, the lowest row that a chain
 * of pairs links it to. Each rank grows a forest over all rows, and no pair is stored. */
#include "sinks/clusters/forest.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/cpu/cpu.h"
#include "sinks/running.h"
#include "verify/check.h"

typedef struct {
    rb_running forest;
    int64_t *flag; /* on the device */
} linker;

static rb_status parse(rb_job *job, const char *text, rb_text *spelling) {
    (void)text, (void)spelling;
    job->params.selection.may_be_dense = true;
    return RB_OK;
}

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)records;
    return (rb_result){{{"/cluster", {job->m, 1}, RB_I64, true}}, 1};
}

static rb_sink_cost cost(const rb_job *job) {
    return (rb_sink_cost){.bytes = 8 * job->m, .spills = true};
}

static void *lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing) {
    linker self = {rb_running_lay_out(plan->job->n, from, outgoing)};
    RB_TAKE(&from->device, self.flag, 1);
    /* So that the cap has room for the forest that `finish` merges into. */
    if (!plan->resources.backend->is_host) rb_arena_take(&from->host, 8 * plan->job->n);
    return rb_arena_copy(&from->host, &self, sizeof self);
}

static rb_status open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    const linker *self = pipeline->sink_state;
    if (!self->forest.is_started && !pipeline->device->backend->is_host)
        RB_TRY(RB_WITH_CUDA(rb_cuda_load_forest(pipeline->ctx)));
    return rb_running_open_tile(pipeline, step, tile);
}

static void link_line(int64_t *forest, const rb_candidates *candidates, int64_t line) {
    const rb_selection *selection = &candidates->selection;
    rb_candidate_line own = rb_candidate_line_at(candidates, line);
    int64_t ancestor = own.row;
    for (int64_t first = 0; first < own.count; first += RB_CPU_STRETCH) {
        rb_span stretch = {first, rb_min(RB_CPU_STRETCH, own.count - first)};
        if (!rb_cpu_any_key_reaches(candidates->values, line, stretch, selection->sign,
                                    selection->limit))
            continue;
        for (int64_t at = first; at < rb_end(stretch); at++) {
            int64_t col = rb_candidate_col(candidates, line, at);
            if (selection->sign * rb_view_get(candidates->values, line, at) <= selection->limit &&
                rb_selection_admits(selection, own.row, col))
                ancestor = rb_link(forest, ancestor, col);
        }
    }
}

static rb_status take(rb_pipeline *pipeline, const rb_candidates *candidates) {
    int64_t *forest = ((linker *)pipeline->sink_state)->forest.words;
    rb_device *device = pipeline->device;
    if (!device->backend->is_host) return RB_WITH_CUDA(rb_cuda_link(device, forest, candidates));
#pragma omp parallel for schedule(dynamic, 8)                                                      \
    num_threads(rb_cpu_threads_on(device, candidates->values))
    for (int64_t line = 0; line < candidates->values.rows; line++)
        link_line(forest, candidates, line);
    return RB_OK;
}

static bool all_have_root(int64_t *forest, rb_span rows, int64_t root) {
    for (int64_t row = rows.first; row < rb_end(rows); row++)
        if (rb_root_of(forest, row) != root) return false;
    return true;
}

/* Skips a block whose rows and columns share one cluster already, which makes duplicates cheap. */
static rb_status needs(rb_pipeline *pipeline, rb_block block, bool *is_needed) {
    const linker *self = pipeline->sink_state;
    int64_t *forest = self->forest.words;
    if (!pipeline->device->backend->is_host)
        return RB_WITH_CUDA(
            rb_cuda_spans_trees(pipeline->device, forest, block, self->flag, is_needed));
    int64_t root = rb_root_of(forest, block.rows.first);
    *is_needed =
        !all_have_root(forest, block.rows, root) || !all_have_root(forest, block.cols, root);
    return RB_OK;
}

static void add_link(int64_t *merged, int64_t row, int64_t up) {
    if (up > 0 && up <= row) rb_link(merged, row, row - up);
}

static rb_status finish(rb_merge *merge) {
    const rb_job *job = merge->work->job;
    if (merge->work->world->rank != 0 || job->m == 0) return RB_OK;
    RB_SCOPED_MEMORY void *memory = NULL;
    RB_TRY(rb_host_allocate(job->ctx, 8 * job->m, &memory));
    int64_t *forest = memory, clusters = 0;
    memset(forest, 0, job->m * sizeof *forest);
    RB_TRY(rb_running_merge(merge, add_link, forest));
    for (int64_t row = 0; row < job->m; row++) { /* a parent has its label by now */
        clusters += forest[row] == 0;
        forest[row] = forest[row] == 0 ? row : forest[row - forest[row]];
    }
    rb_note(job->ctx, "%s in %s", rb_count_text(job->m, "row").text,
            rb_count_text(clusters, "cluster").text);
    return rb_merge_write(merge, 0, (rb_block){{0, job->m}, {0, 1}}, forest);
}

typedef struct {
    rb_recomputing recomputing;
    const rb_job *job;
    const double *labels;
    bool has_company[RB_LINES], has_link[RB_LINES];
} cluster_check;

static rb_status judge_pair(rb_recomputing *rows, int line, int64_t col, rb_plain_value want) {
    cluster_check *self = (cluster_check *)rows;
    int64_t row = rows->rows[line];
    double limit = self->job->params.selection.limit;
    if (self->labels[row] == self->labels[col]) {
        self->has_company[line] |= row != col;
        self->has_link[line] |= rb_is_perhaps_within(self->job, want, limit);
        return RB_OK;
    }
    if (!rb_is_surely_within(self->job, want, limit)) return RB_OK;
    return rb_fail_with(self->job->ctx, RB_ERROR_VERIFY,
                        "rows %" PRId64 " and %" PRId64
                        " are a pair at %.17Lg, but in two clusters",
                        row, col, want.value);
}

/* Most clusters may be single rows, so every second sample moves on to a row in a larger one. */
static void choose_lines(const rb_check *check, const double *labels, int64_t *lines) {
    const rb_job *job = check->job;
    rb_choose_lines(job->rows, rb_random(check->key, check->world->rank), lines);
    for (int line = 0; line < RB_LINES; line += 2)
        while (lines[line] + 1 < job->m && labels[lines[line]] == (double)lines[line])
            lines[line]++;
}

/* Each label must be a row that is its own label, and no later than its members. A few rows are
 * recomputed: each must share its label with every row that it surely pairs with and, unless it is
 * alone, must possibly pair with some row of that label. */
static rb_status verify(rb_check *check) {
    rb_job job = *check->job;
    check->has_no_values = true;
    if (job.m == 0) return RB_OK;
    RB_SCOPED_MEMORY void *memory = NULL;
    RB_TRY(rb_host_allocate(job.ctx, 8 * job.m, &memory));
    double *labels = memory;
    RB_TRY(rb_check_read(check, 0, labels));
    for (int64_t row = 0; row < job.m; row++)
        if (!(labels[row] >= 0 && labels[row] <= (double)row) ||
            labels[(int64_t)labels[row]] != labels[row])
            return rb_fail_entry(job.ctx, row, 0, labels[row], "the lowest row of its cluster");

    job.params.selection.is_upper = false; /* a row's link may be to an earlier one */
    rb_check of_all_pairs = *check;
    of_all_pairs.job = &job;
    cluster_check self = {{.visit = judge_pair}, &job, labels};
    choose_lines(check, labels, self.recomputing.rows);
    RB_TRY(job.operation->recompute(&of_all_pairs, &self.recomputing));
    for (int line = 0; line < RB_LINES; line++)
        if (self.has_company[line] && !self.has_link[line])
            return rb_fail_with(job.ctx, RB_ERROR_VERIFY,
                                "row %" PRId64 " pairs with no other row of its cluster",
                                self.recomputing.rows[line]);
    return RB_OK;
}

const rb_sink rb_sink_clusters = {
    .traits =
        RB_TAKES_RADIUS | RB_NEEDS_PAIRS | RB_NEEDS_ONE_OPERAND | RB_NEEDS_ALL_ROWS | RB_PAIRS_ONCE,
    .parse = parse,
    .datasets = datasets,
    .cost = cost,
    .lay_out = lay_out,
    .open_tile = open_tile,
    .take = take,
    .close_tile = rb_running_close_tile,
    .needs = needs,
    .save = rb_running_save,
    .finish = finish,
    .verify = verify,
};
