/* From finished parcels on the device to the output file. Each rank writes its own in place, which
 * is all the gathering that there is. */
#include "engine/stages.h"

#include "io/store/runs.h"

/* piece = alpha * piece + beta * init, in float64 with one last rounding to the result's type. */
RB_INLINE void combine_as(rb_type type, void *piece, const double *init, int64_t cells,
                          const rb_job *job) {
    double alpha = job->alpha, beta = job->beta;
    for (int64_t at = 0; at < cells; at++) {
        double value = alpha * rb_load_entry(piece, type, at);
        rb_store_entry(piece, type, at, init ? value + beta * init[at] : value);
    }
}

static rb_status combine(rb_pipeline *pipeline, rb_view piece, rb_block block) {
    const rb_plan *plan = pipeline->setup.plan;
    rb_timeline *timeline = pipeline->setup.timeline;
    rb_operand init = plan->job->init;
    double *values = pipeline->buffers.init_piece;
    if (init.source) {
        rb_view into = rb_view_dense(values, RB_F64, piece.rows, piece.cols);
        rb_timeline_enter(timeline, RB_PHASE_READ);
        RB_TRY(rb_timeline_leave(timeline, RB_PHASE_READ,
                                 rb_operand_read_doubles(init, block, into, plan->readers)));
        pipeline->bytes_read += rb_cells(block) * rb_type_size(init.source->type);
    }
    rb_timeline_enter(timeline, RB_PHASE_COMBINE);
    if (piece.type == RB_F32)
        combine_as(RB_F32, piece.data, values, rb_cells(block), plan->job);
    else
        combine_as(RB_F64, piece.data, values, rb_cells(block), plan->job);
    return rb_timeline_leave(timeline, RB_PHASE_COMBINE, RB_OK);
}

/* The first entry of `part` that is not finite, unless an earlier one is known. */
static void find_non_finite(rb_pipeline *pipeline, rb_view part, rb_block place) {
    const rb_job *whole = pipeline->setup.work->job;
    for (int64_t row = 0; row < part.rows; row++)
        for (int64_t col = 0; col < part.cols; col++) {
            if (isfinite(rb_view_get(part, row, col))) continue;
            int64_t number =
                (place.rows.first + row - whole->rows.first) * whole->n + place.cols.first + col;
            if (~(uint64_t)number > pipeline->non_finite_complement)
                pipeline->non_finite_complement = ~(uint64_t)number;
            return;
        }
}

/* A NaN or an infinity in a factor spoils a whole row or column of a product, so the piece's first
 * row and column show it. One in --init spoils a single entry. */
static void watch_product(rb_pipeline *pipeline, rb_view piece, rb_block place) {
    rb_span rows = {0, pipeline->setup.plan->job->init.source ? piece.rows : 1};
    find_non_finite(pipeline, rb_view_rows(piece, rows), place);
    find_non_finite(pipeline, rb_view_cols(piece, (rb_span){0, 1}), place);
}

static rb_status narrow(rb_pipeline *pipeline, rb_view records) {
    rb_timeline *timeline = pipeline->setup.timeline;
    rb_timeline_enter(timeline, RB_PHASE_COMBINE);
    return rb_timeline_leave(
        timeline, RB_PHASE_COMBINE,
        rb_narrow_records(pipeline->setup.plan->job, records.data, records.rows));
}

static rb_status unload_tile(rb_pipeline *pipeline, rb_view tile, rb_contents contents) {
    rb_block place = contents.block;
    const rb_pipeline_setup *setup = &pipeline->setup;
    const rb_job *job = setup->plan->job;
    rb_shape grain = job->init.source ? rb_operand_chunk(job->init) : (rb_shape){1, 1};
    rb_pieces pieces =
        rb_pieces_of(place, grain, setup->plan->write_piece_bytes / rb_type_size(tile.type));
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block block = rb_piece(&pieces, index);
        void *memory;
        RB_TRY(rb_ring_claim(&pipeline->write_ring, &memory));
        contents.block = block;
        rb_view piece = rb_contents_view(contents, memory);
        rb_view from = rb_view_block(tile, rb_block_within(block, place));
        rb_timeline_enter(setup->timeline, RB_PHASE_DOWNLOAD);
        RB_TRY(rb_timeline_leave(setup->timeline, RB_PHASE_DOWNLOAD,
                                 rb_device_copy(setup->device, RB_STREAM_DOWNLOAD, piece, from)));
        if (job->init.source || job->alpha != 1) RB_TRY(combine(pipeline, piece, block));
        if (rb_job_is_product(job)) watch_product(pipeline, piece, block);
        if (rb_job_lists_pairs(job)) RB_TRY(narrow(pipeline, piece));
        rb_ring_publish(&pipeline->write_ring, contents);
    }
    return RB_OK;
}

static rb_status pass_on(rb_pipeline *pipeline, rb_contents contents) {
    void *memory;
    RB_TRY(rb_ring_claim(&pipeline->write_ring, &memory));
    rb_ring_publish(&pipeline->write_ring, contents);
    return RB_OK;
}

rb_status rb_stage_unload(rb_pipeline *pipeline, int number) {
    (void)number;
    for (;;) {
        void *memory;
        rb_contents contents;
        RB_TRY(rb_ring_take(&pipeline->tiles, &memory, &contents));
        RB_TRY(memory && !contents.ends_list
                   ? unload_tile(pipeline, rb_contents_view(contents, memory), contents)
                   : pass_on(pipeline, contents));
        rb_ring_release(&pipeline->tiles);
        if (!memory) return RB_OK;
    }
}

/* The part of each row that lies above the diagonal goes to its place in one long line. */
static rb_status write_condensed(rb_pipeline *pipeline, rb_contents contents, void *memory) {
    int64_t n = pipeline->setup.plan->job->n;
    rb_block block = contents.block;
    rb_dataset line = *contents.dataset;
    line.shape = (rb_shape){1, line.shape.rows};
    for (int64_t row = block.rows.first; row < rb_end(block.rows); row++) {
        rb_span cols = rb_overlap(block.cols, (rb_span){row + 1, n});
        if (cols.count == 0) break;
        rb_view part = rb_view_block(rb_contents_view(contents, memory),
                                     rb_block_within((rb_block){{row, 1}, cols}, block));
        rb_block place = {{0, 1}, {rb_condensed_place(n, row, cols.first), cols.count}};
        RB_TRY(rb_output_write(pipeline->setup.output, &line, place, part.data));
        pipeline->bytes_written += rb_view_bytes(part);
    }
    return RB_OK;
}

static rb_status write_block(rb_pipeline *pipeline, rb_contents contents, void *memory) {
    const rb_job *job = pipeline->setup.plan->job;
    if (job->params.selection.mode == RB_KEEP_CONDENSED)
        return write_condensed(pipeline, contents, memory);
    contents.block.rows.first -= pipeline->setup.work->job->rows.first;
    RB_TRY(rb_output_write(pipeline->setup.output, contents.dataset, contents.block, memory));
    pipeline->bytes_written += rb_view_bytes(rb_contents_view(contents, memory));
    return RB_OK;
}

static rb_status end_list(rb_pipeline *pipeline, rb_runs *runs, rb_block block) {
    rb_span sorted;
    int64_t size = runs->file.item_bytes;
    RB_TRY(rb_runs_finish(runs, &sorted));
    return rb_spill_note(pipeline->setup.spill, RB_SAVED_PAIRS, (rb_task){block},
                         (rb_span){sorted.first * size, sorted.count * size});
}

/* A list's length is known only at the end, so pairs are sorted on the spill file and wait there.
 */
static rb_status write_parcel(rb_pipeline *pipeline, rb_runs *runs, rb_contents contents,
                              void *memory) {
    rb_timeline *timeline = pipeline->setup.timeline;
    bool has_pairs = !pipeline->setup.output;
    if (!contents.ends_list) {
        rb_timeline_enter(timeline, RB_PHASE_WRITE);
        RB_TRY(rb_timeline_leave(timeline, RB_PHASE_WRITE,
                                 has_pairs ? rb_runs_add(runs, memory, contents.block.rows.count)
                                           : write_block(pipeline, contents, memory)));
    }
    if (!has_pairs) return RB_OK;
    rb_timeline_enter(timeline, RB_PHASE_COMBINE);
    return rb_timeline_leave(timeline, RB_PHASE_COMBINE,
                             contents.ends_list ? end_list(pipeline, runs, contents.block)
                                                : rb_runs_tidy(runs));
}

rb_status rb_stage_write(rb_pipeline *pipeline, int number) {
    (void)number;
    const rb_plan *plan = pipeline->setup.plan;
    const rb_spill *spill = pipeline->setup.spill;
    rb_runs runs = rb_runs_in(spill->descriptor, spill->path.text, rb_record_bytes(plan->job),
                              pipeline->buffers.sorting, rb_plan_sorting_bytes(plan));
    void *memory;
    do {
        rb_contents contents;
        RB_TRY(rb_ring_take(&pipeline->write_ring, &memory, &contents));
        if (memory) RB_TRY(write_parcel(pipeline, &runs, contents, memory));
        rb_ring_release(&pipeline->write_ring);
    } while (memory);
    rb_counter_cancel(&pipeline->checkpoints.made);
    return RB_OK;
}
