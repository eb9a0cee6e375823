/* The unload and write stages: from the sink's blocks on the device to the store. Each rank writes
 * its own blocks in place, so nothing is gathered. */
#include "engine/stages.h"

#include "base/memory.h"
#include "engine/services.h"

static rb_status copy_out(rb_pipeline *pipeline, rb_view to, rb_view from) {
    rb_timeline_enter(pipeline->timeline, RB_PHASE_DOWNLOAD);
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_DOWNLOAD,
                             rb_device_copy(pipeline->device, RB_STREAM_DOWNLOAD, to, from));
}

/* With `publishes` false, the pieces are only shown to the operation. */
static rb_status unload(rb_pipeline *pipeline, rb_view on_device, rb_contents contents,
                        bool publishes) {
    const rb_job *job = pipeline->job;
    rb_block place = contents.block;
    rb_shape grain = job->init.source ? rb_operand_chunk(job->init) : (rb_shape){1, 1};
    rb_pieces pieces = rb_pieces_of(
        place, grain, pipeline->plan->write_piece_bytes / rb_type_size(on_device.type));
    for (int64_t index = 0; index < pieces.count; index++) {
        void *memory;
        RB_TRY(rb_ring_claim(&pipeline->write_ring, &memory));
        contents.block = rb_piece(&pieces, index);
        rb_view piece = rb_contents_view(contents, memory);
        RB_TRY(copy_out(pipeline, piece,
                        rb_view_block(on_device, rb_block_within(contents.block, place))));
        if (job->operation->host_epilogue)
            RB_TRY(job->operation->host_epilogue(pipeline, piece, contents.block));
        if (publishes) rb_ring_publish(&pipeline->write_ring, contents);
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
    void *memory;
    do {
        rb_contents contents;
        RB_TRY(rb_ring_take(&pipeline->outgoing, &memory, &contents));
        RB_TRY(memory && !contents.is_marker
                   ? unload(pipeline, rb_contents_view(contents, memory), contents, true)
                   : pass_on(pipeline, contents));
        rb_ring_release(&pipeline->outgoing);
    } while (memory);
    return RB_OK;
}

/* The store starts at the first row that the job computes, which --rows may move. */
static rb_block in_store(const rb_pipeline *pipeline, rb_block block) {
    block.rows.first -= pipeline->work->job->rows.first;
    return block;
}

static rb_status write_in_place(rb_pipeline *pipeline, rb_contents contents, void *memory) {
    return rb_write_block(pipeline, contents.dataset, in_store(pipeline, contents.block), memory);
}

rb_status rb_stage_write(rb_pipeline *pipeline, int number) {
    (void)number;
    const rb_sink *sink = pipeline->job->sink;
    void *memory;
    do {
        rb_contents contents;
        RB_TRY(rb_ring_take(&pipeline->write_ring, &memory, &contents));
        if (memory)
            RB_TRY((sink->write ? sink->write : write_in_place)(pipeline, contents, memory));
        rb_ring_release(&pipeline->write_ring);
    } while (memory);
    rb_counter_cancel(&pipeline->checkpoints.saved); /* which ends the sync stage */
    return RB_OK;
}

/* A GPU fills a new array faster than one thread can fault its pages in. So others do that ahead of
 * the writer, while the operands load. */
#define TOUCHED_BYTES (8 * RB_MIB)

static rb_view array_to_touch(const rb_pipeline *pipeline, int dataset) {
    const rb_store *store = pipeline->store;
    if (!store || !store->view || dataset >= pipeline->result->count ||
        pipeline->device->backend->is_host || pipeline->plan->resources.has_result_on_device)
        return (rb_view){0};
    rb_view array = store->view(store, &pipeline->result->datasets[dataset]);
    bool is_dense = array.col_stride == 1 && array.row_stride == array.cols;
    /* A larger one may be a mapped file, whose pages would be written twice. */
    return is_dense && rb_view_bytes(array) <= pipeline->plan->resources.host_bytes ? array
                                                                                    : (rb_view){0};
}

int rb_touchers_of(const rb_pipeline *pipeline) {
    int64_t parts = rb_view_bytes(array_to_touch(pipeline, 0)) / TOUCHED_BYTES;
    return (int)rb_min(rb_min(parts / 4, pipeline->plan->resources.threads / 2), RB_MOST_TOUCHERS);
}

rb_status rb_stage_touch(rb_pipeline *pipeline, int number) {
    int64_t step = rb_touchers_of(pipeline) * TOUCHED_BYTES;
    for (int dataset = 0; dataset < pipeline->result->count; dataset++) {
        rb_view array = array_to_touch(pipeline, dataset);
        int64_t bytes = rb_view_bytes(array);
        for (int64_t first = number * TOUCHED_BYTES; first < bytes; first += step) {
            RB_TRY(rb_counter_wait(&pipeline->steps_computed, 0)); /* which a failure cancels */
            rb_fault_in((char *)array.data + first, rb_min(TOUCHED_BYTES, bytes - first));
        }
    }
    return RB_OK;
}

static rb_status store_on_device(rb_pipeline *pipeline, rb_view values, rb_contents contents) {
    rb_view all = pipeline->store->view(pipeline->store, contents.dataset);
    RB_TRY(copy_out(pipeline, rb_view_block(all, in_store(pipeline, contents.block)), values));
    pipeline->bytes_written += rb_view_bytes(values);
    if (!pipeline->job->operation->host_epilogue) return RB_OK;
    rb_contents first_row = contents, first_col = contents;
    first_row.block.rows.count = first_col.block.cols.count = 1;
    RB_TRY(unload(pipeline, values, first_row, false));
    return unload(pipeline, values, first_col, false);
}

rb_status rb_stage_store_on_device(rb_pipeline *pipeline, int number) {
    (void)number;
    void *memory;
    do {
        rb_contents contents;
        RB_TRY(rb_ring_take(&pipeline->outgoing, &memory, &contents));
        if (memory) RB_TRY(store_on_device(pipeline, rb_contents_view(contents, memory), contents));
        rb_ring_release(&pipeline->outgoing);
    } while (memory);
    return RB_OK;
}
