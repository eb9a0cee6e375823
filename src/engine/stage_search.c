/* The compute stage of a search: from its findings on the device to parcels on the device. */
#include "engine/compute.h"

#include "base/clock.h"
#include "base/random.h"
#include "kernels/tile_rule.h"

/* The device is waited for this often, which is when progress shows and a failure is noticed. */
#define PACE_SECONDS 0.1

static const rb_job *job_of(const rb_searcher *self) {
    return self->pipeline->setup.plan->job;
}

static rb_device *device_of(const rb_searcher *self) {
    return self->pipeline->setup.device;
}

static rb_top top_of(const rb_searcher *self) {
    rb_top top = self->pipeline->buffers.top;
    top.rows = self->stripe;
    return top;
}

/* Gives the parcel's memory with the work started, once a slot is free. */
static rb_status start_parcel(rb_pipeline *pipeline, void **memory) {
    RB_TRY(rb_ring_claim(&pipeline->tiles, memory));
    return rb_start_work(pipeline);
}

static rb_status finish_parcel(rb_pipeline *pipeline, rb_contents contents) {
    RB_TRY(rb_finish_work(pipeline));
    rb_ring_publish(&pipeline->tiles, contents);
    return RB_OK;
}

static rb_status take_neighbours(rb_consumer *sink, rb_findings findings) {
    const rb_searcher *self = (rb_searcher *)sink;
    rb_top top = top_of(self);
    return device_of(self)->backend->search->add_to_top(device_of(self), &top, findings.candidates);
}

static rb_status sort_neighbours(const rb_searcher *self) {
    rb_top top = top_of(self);
    RB_TRY(rb_start_work(self->pipeline));
    RB_TRY(device_of(self)->backend->search->sort_top(device_of(self), &top));
    return rb_finish_work(self->pipeline);
}

/* They are the nearest among the job's columns before `end`. */
static rb_status shelve_neighbours(const rb_searcher *self, rb_spill *spill, int64_t end) {
    rb_pipeline *pipeline = self->pipeline;
    rb_top top = top_of(self);
    rb_span bytes = {spill->end, 0},
            cols = {job_of(self)->cols.first, end - job_of(self)->cols.first};
    RB_TRY(sort_neighbours(self));
    for (int dataset = RB_INDICES; dataset <= RB_VALUES; dataset++) {
        rb_view lists = rb_view_dense(NULL, pipeline->setup.result->datasets[dataset].type,
                                      top.rows.count, top.selection.top);
        RB_TRY(start_parcel(pipeline, &lists.data));
        RB_TRY(device_of(self)->backend->search->list_top(device_of(self), &top, lists, 0));
        RB_TRY(rb_finish_work(pipeline));
        RB_TRY(rb_shelve(pipeline, spill, lists, &bytes));
    }
    return rb_spill_note(spill, RB_SAVED_NEIGHBOURS, (rb_task){{top.rows, cols}}, bytes);
}

static rb_status send_neighbours(const rb_searcher *self) {
    rb_pipeline *pipeline = self->pipeline;
    rb_device *device = device_of(self);
    rb_top top = top_of(self);
    RB_TRY(sort_neighbours(self));
    rb_span all = {0, job_of(self)->places};
    int64_t width = rb_plan_places_at_once(pipeline->setup.plan);
    for (int64_t first = 0; first < all.count; first += width)
        for (int dataset = 0; dataset < pipeline->setup.result->count; dataset++) {
            rb_contents contents = {{top.rows, rb_overlap((rb_span){first, width}, all)},
                                    &pipeline->setup.result->datasets[dataset]};
            void *memory;
            RB_TRY(start_parcel(pipeline, &memory));
            RB_TRY(device->backend->search->list_top(device, &top,
                                                     rb_contents_view(contents, memory), first));
            RB_TRY(finish_parcel(pipeline, contents));
        }
    return RB_OK;
}

static rb_view counts_view(int64_t *counts, int64_t rows) {
    return rb_view_dense(counts, RB_I64, 1, rows);
}

static rb_status clear_counts(const rb_searcher *self, int64_t rows) {
    return rb_fill_zero(device_of(self),
                        rb_view_dense(self->pipeline->buffers.counts, RB_F64, 1, rows));
}

static rb_status fetch_counts(const rb_searcher *self, int64_t rows) {
    const rb_buffers *buffers = &self->pipeline->buffers;
    return device_of(self)->backend->copy(device_of(self), RB_STREAM_COMPUTE,
                                          counts_view(buffers->host_counts, rows),
                                          counts_view(buffers->counts, rows));
}

static rb_span rows_of(rb_findings findings) {
    return (findings.join ? findings.join->block : findings.candidates->block).rows;
}

static rb_status count_pairs(rb_device *device, rb_findings findings, int64_t *counts) {
    return findings.join
               ? device->backend->join->count_pairs(device, findings.join, counts)
               : device->backend->search->count_pairs(device, findings.candidates, counts);
}

static rb_status list_pairs(rb_device *device, rb_findings findings, const int64_t *starts,
                            rb_span window, void *pairs) {
    const rb_backend *backend = device->backend;
    return findings.join
               ? backend->join->list_pairs(device, findings.join, starts, window, pairs)
               : backend->search->list_pairs(device, findings.candidates, starts, window, pairs);
}

static rb_status take_counts(rb_consumer *sink, rb_findings findings) {
    const rb_searcher *self = (rb_searcher *)sink;
    int64_t first = rows_of(findings).first - self->stripe.first;
    return count_pairs(device_of(self), findings, self->pipeline->buffers.counts + first);
}

static rb_status add_counts(const rb_searcher *self, int64_t *pairs) {
    RB_TRY(rb_start_work(self->pipeline));
    RB_TRY(fetch_counts(self, self->stripe.count));
    for (int64_t row = 0; row < self->stripe.count; row++)
        *pairs += self->pipeline->buffers.host_counts[row];
    return rb_finish_work(self->pipeline);
}

/* Also keeps the counts of a few rows for --verify, drawn evenly from all of this rank's. */
static rb_status sum_counts(const rb_searcher *self) {
    rb_pair_count *count = &self->pipeline->tally.count;
    RB_TRY(add_counts(self, &count->pairs));
    if (!rb_job_has_whole_rows(job_of(self))) return RB_OK;
    count->rows += self->stripe.count;
    for (int sample = 0; sample < RB_SAMPLED_ROWS; sample++) {
        int64_t row = (int64_t)(rb_random((uint64_t)(rb_now() * 1e9), sample) % count->rows);
        if (row >= self->stripe.count) continue;
        count->sampled_rows[sample] = self->stripe.first + row;
        count->sampled_pairs[sample] = self->pipeline->buffers.host_counts[row];
    }
    return RB_OK;
}

static rb_status take_pairs(rb_consumer *sink, rb_findings findings) {
    const rb_searcher *self = (rb_searcher *)sink;
    rb_pipeline *pipeline = self->pipeline;
    rb_device *device = device_of(self);
    int64_t rows = rows_of(findings).count, pairs = 0;
    int64_t *starts = pipeline->buffers.host_counts, *on_device = pipeline->buffers.counts;
    RB_TRY(clear_counts(self, rows + 1));
    RB_TRY(count_pairs(device, findings, on_device));
    RB_TRY(fetch_counts(self, rows + 1));
    for (int64_t row = 0; row <= rows; row++) {
        int64_t count = starts[row];
        starts[row] = pairs;
        pairs += count;
    }
    if (pairs == 0) return RB_OK;
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, counts_view(on_device, rows + 1),
                                 counts_view(starts, rows + 1)));
    RB_TRY(rb_finish_work(pipeline));
    int64_t batch = rb_plan_pairs_at_once(pipeline->setup.plan);
    for (int64_t first = 0; first < pairs; first += batch) {
        rb_span window = {first, rb_min(batch, pairs - first)};
        void *memory;
        RB_TRY(start_parcel(pipeline, &memory));
        RB_TRY(list_pairs(device, findings, on_device, window, memory));
        RB_TRY(finish_parcel(pipeline, rb_parcel_of_pairs(job_of(self), window.count)));
    }
    return rb_start_work(pipeline);
}

static rb_status end_list(rb_searcher *self, int64_t end) {
    void *memory;
    RB_TRY(rb_ring_claim(&self->pipeline->tiles, &memory));
    rb_block block = {self->stripe, {self->listed_to, end - self->listed_to}};
    rb_ring_publish(&self->pipeline->tiles, (rb_contents){block, .ends_list = true});
    self->listed_to = end;
    self->lists_kept++;
    return RB_OK;
}

/* As pairs of a row with itself. */
static rb_status send_diagonal(const rb_searcher *self, const rb_candidates *candidates,
                               rb_span rows) {
    rb_pipeline *pipeline = self->pipeline;
    rb_device *device = device_of(self);
    rb_view diagonal = rb_view_block(
        candidates->values, rb_block_within((rb_block){rows, {rows.first, 1}}, candidates->block));
    diagonal.row_stride++;
    rb_pair *pairs = pipeline->buffers.transit;
    rb_view values = rb_view_dense(pairs, diagonal.type, rows.count, 1);
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, values, diagonal));
    RB_TRY(rb_finish_work(pipeline));
    for (int64_t at = rows.count - 1; at >= 0; at--) { /* from the end, since they widen in place */
        rb_pair pair = {rows.first + at, rows.first + at, rb_view_get(values, at, 0)};
        memcpy(&pairs[at], &pair, sizeof pair);
    }
    rb_contents contents = rb_parcel_of_pairs(job_of(self), rows.count);
    void *memory;
    RB_TRY(start_parcel(pipeline, &memory));
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, rb_contents_view(contents, memory),
                                 rb_contents_view(contents, pairs)));
    RB_TRY(finish_parcel(pipeline, contents));
    return rb_start_work(pipeline);
}

static rb_status take_relatives(rb_consumer *sink, rb_findings findings) {
    const rb_searcher *self = (rb_searcher *)sink;
    const rb_plan *plan = self->pipeline->setup.plan;
    rb_span own = rb_overlap(findings.candidates->block.rows, findings.candidates->block.cols);
    int64_t batch =
        rb_min(rb_plan_pairs_at_once(plan), plan->write_piece_bytes / (int64_t)sizeof(rb_pair));
    for (int64_t first = own.first; first < rb_end(own); first += batch)
        RB_TRY(send_diagonal(self, findings.candidates, rb_overlap((rb_span){first, batch}, own)));
    return take_pairs(sink, findings);
}

static rb_status pace(rb_consumer *sink, double pairs) {
    rb_searcher *self = (rb_searcher *)sink;
    rb_pipeline *pipeline = self->pipeline;
    const rb_plan *plan = pipeline->setup.plan;
    /* The direct kernel's pace, since the filter may have left the tile to it. */
    double terms = (self->unpaced_pairs += pairs) * (double)(plan->tile.depth + 16);
    if (terms < PACE_SECONDS * plan->resources.rates.direct_f32 / 4) return RB_OK;
    RB_TRY(rb_finish_work(pipeline));
    double done = fmin(self->unpaced_pairs, self->step_pairs);
    pipeline->terms_done = pipeline->terms_done + done * (double)plan->tile.depth;
    self->step_pairs -= done;
    self->unpaced_pairs = 0;
    RB_TRY(rb_notice_cancelling(pipeline));
    return rb_start_work(pipeline);
}

rb_searcher rb_searcher_of(rb_pipeline *pipeline) {
    const rb_job *job = pipeline->setup.plan->job;
    rb_searcher self = {{job->counts_only ? take_counts : take_pairs, pace}, pipeline};
    if (rb_job_is_kinship(job) && !job->counts_only) self.sink.take = take_relatives;
    if (job->params.selection.mode == RB_KEEP_TOP)
        self.sink = (rb_consumer){take_neighbours, pace, pipeline->buffers.top.bounds};
    return self;
}

/* A batch goes to the device as it is, and the kernel steps over the heads of its records. */
static rb_status search_batch(rb_searcher *self, rb_search *search, rb_view batch) {
    const rb_job *job = job_of(self);
    rb_device *device = device_of(self);
    rb_partner *first = rb_slot(self->pipeline->buffers.windows[RB_B], 0);
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE,
                                 rb_view_dense(first, RB_U8, batch.rows, batch.cols), batch));
    rb_view numbers = rb_view_dense(&first->number, RB_I64, batch.rows, 1);
    numbers.row_stride = batch.cols / rb_type_size(RB_I64);
    search->tile.b =
        rb_view_dense(first + 1, job->rule.types[RB_B], batch.rows, rb_job_width(job, RB_B));
    search->tile.b.row_stride = batch.cols / rb_type_size(search->tile.b.type);
    search->tile.has_last_b = false;
    search->place.cols.count = batch.rows;
    RB_TRY(rb_rule_search_rows(&job->params, device, search, numbers));
    search->is_first = false;
    return rb_notice_cancelling(self->pipeline);
}

static rb_status search_partners(rb_searcher *self, rb_search search, int64_t round) {
    rb_partition *partition = self->pipeline->setup.partition;
    search.is_first = true; /* an earlier stripe may have had no partners */
    for (rb_span common = partition->common;;) {
        rb_view batch;
        RB_TRY(rb_partition_next(partition, round, &common, &batch));
        if (batch.rows == 0) return RB_OK;
        RB_TRY(search_batch(self, &search, batch));
    }
}

static rb_status search_tile(rb_searcher *self, const rb_step *step) {
    rb_pipeline *pipeline = self->pipeline;
    const rb_plan *plan = pipeline->setup.plan;
    const rb_kernel_params *params = &plan->job->params;
    rb_search search = {
        .tile = rb_step_tile(pipeline, step),
        .place = step->tile,
        .is_first_pass = step->is_first_pass,
        .is_first = pipeline->last_b.rows.count == 0,
        .sink = &self->sink,
        .invalid = pipeline->buffers.invalid,
        .largest = plan->tile,
        .method = plan->tile_cost.method,
    };
    pipeline->last_b = (rb_block){step->tile.cols, step->depth};
    self->step_pairs = step->is_first_pass ? 0 : rb_step_entries(plan->job, step);
    double terms = pipeline->terms_done + self->step_pairs * (double)step->depth.count;
    rb_methods methods = 1U << search.method;
    RB_TRY(rb_plan_is_partitioned(plan)
               ? search_partners(self, search, step->round)
               : params->kernel->search(params, device_of(self), &search, &methods));
    pipeline->tally.methods |= methods;
    pipeline->terms_done = terms;
    self->unpaced_pairs = 0;
    return RB_OK;
}

rb_status rb_searcher_take_step(rb_searcher *self, const rb_step *step) {
    const rb_job *job = job_of(self);
    bool ranks = job->params.selection.mode == RB_KEEP_TOP;
    self->stripe = step->stripe;
    if (step->stripe.count == 0) return RB_OK;
    rb_partition *partition = self->pipeline->setup.partition;
    if (rb_plan_is_partitioned(self->pipeline->setup.plan) && !partition->is_open)
        RB_TRY(rb_partition_build(partition, self->pipeline));
    RB_TRY(rb_start_work(self->pipeline));
    if (step->in_first_tile && step->opens) {
        self->listed_to = job->cols.first;
        rb_top top = top_of(self);
        RB_TRY(ranks ? device_of(self)->backend->search->clear_top(device_of(self), &top)
                     : clear_counts(self, step->stripe.count));
    }
    if (rb_cells(step->tile) > 0) RB_TRY(search_tile(self, step));
    RB_TRY(rb_finish_work(self->pipeline));
    if (!step->in_last_tile || !step->last || step->is_first_pass) return RB_OK;
    if (job->counts_only) return sum_counts(self);
    if (!ranks) return end_list(self, rb_end(job->cols));
    if (!rb_job_shelves_neighbours(job)) return send_neighbours(self);
    self->lists_kept++;
    return shelve_neighbours(self, self->pipeline->setup.spill, rb_end(job->cols));
}

rb_status rb_searcher_make_cut(rb_searcher *self, const rb_step *step, rb_cut *cut) {
    const rb_job *job = job_of(self);
    cut->pairs = self->pipeline->tally.count.pairs;
    cut->kept_count = self->lists_kept;
    if (step->stripe.count == 0 || cut->position.tile_start == cut->position.round_start)
        return RB_OK;
    if (job->counts_only) return add_counts(self, &cut->pairs);
    if (rb_job_lists_pairs(job)) {
        cut->kept_count++;
        return end_list(self, step->column.first);
    }
    RB_TRY(rb_open_drafts(self->pipeline));
    return shelve_neighbours(self, &cut->provisional, step->column.first);
}
