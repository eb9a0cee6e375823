/* The read and load stages: from the files to the device.
 *
 * A step's input is split into pieces of whole chunks, along the file's slow axis. Shared pieces
 * are dealt round-robin to the ranks, and a rank's pieces to its readers. Data keeps its stored
 * type and orientation, except that a packed input is unpacked on the device. */
#include "engine/stages.h"

#include "base/packed.h"
#include "engine/grid.h"
#include "engine/services.h"

typedef struct {
    const rb_panel_place *place;
    rb_operand operand;
    rb_block stored; /* in the source */
    bool shared;
    int rank, reader; /* who reads it */
} input_piece;

typedef struct {
    rb_pipeline *pipeline;
    int reader; /* the calling reader's number; unused by the loader */
    rb_status (*visit)(rb_pipeline *pipeline, const input_piece *piece, int reader);
    int64_t shared_pieces, own_pieces; /* so far */
} piece_walk;

static rb_status walk_place(piece_walk *walk, const rb_panel_place *place) {
    if (rb_cells(place->fresh) == 0) return RB_OK;
    const rb_plan *plan = walk->pipeline->plan;
    int me = walk->pipeline->world->rank;
    input_piece piece = {.place = place,
                         .operand = plan->job->inputs[place->holder],
                         .shared = rb_plan_shares(plan, place->holder)};
    const rb_source *source = piece.operand.source;
    rb_block stored = rb_operand_stored(piece.operand, place->fresh);
    int64_t cells = plan->read_piece_bytes / rb_type_size(source->type);
    /* A row's last byte may be mostly padding, so count on two packed calls to a byte, not four. */
    if (source->read_packed && stored.cols.count >= 8 &&
        cells >= 8 * source->chunk.rows * source->chunk.cols)
        cells = 2 * plan->read_piece_bytes;
    rb_pieces pieces = rb_pieces_of(stored, source->chunk, cells);
    for (int64_t index = 0; index < pieces.count; index++) {
        piece.stored = rb_piece(&pieces, index);
        piece.rank = piece.shared ? rb_grid_owner(plan, walk->shared_pieces++) : me;
        piece.reader = piece.rank == me ? (int)(walk->own_pieces++ % plan->readers) : -1;
        RB_TRY(walk->visit(walk->pipeline, &piece, walk->reader));
    }
    return RB_OK;
}

/* Visits every piece in order. `steps_done`, unless NULL, is advanced after each step. */
static rb_status walk_schedule(piece_walk walk, rb_counter *steps_done) {

    rb_schedule schedule = rb_schedule_of(walk.pipeline->plan, walk.pipeline->world->rank);
    for (rb_step step; rb_schedule_next(&schedule, &step);) {
        for (rb_input input = 0; input < RB_INPUTS; input++)
            RB_TRY(walk_place(&walk, &step.places[input]));
        if (steps_done) rb_counter_step(steps_done);
    }
    return RB_OK;
}

/* A piece as it is read and sent. */
static rb_view in_transit(const input_piece *piece, void *memory) {
    const rb_source *source = piece->operand.source;
    int64_t rows = piece->stored.rows.count, cols = piece->stored.cols.count;
    return source->read_packed ? rb_view_dense(memory, RB_U8, rows, rb_packed_bytes(cols))
                               : rb_view_dense(memory, source->type, rows, cols);
}

static rb_status read_piece(rb_pipeline *pipeline, const input_piece *piece, int reader) {
    if (piece->reader != reader) return RB_OK;
    const rb_source *source = piece->operand.source;
    rb_ring *ring = &pipeline->read_rings[reader];
    void *buffer, *scratch = rb_slot(pipeline->buffers.read_scratch, reader);
    RB_TRY(rb_ring_claim(ring, &buffer));
    rb_timeline_enter(pipeline->timeline, RB_PHASE_READ);
    RB_TRY(rb_timeline_leave(pipeline->timeline, RB_PHASE_READ,
                             (source->read_packed ? source->read_packed : source->read)(
                                 source, piece->stored, buffer, scratch)));
    pipeline->bytes_read += rb_view_bytes(in_transit(piece, buffer));
    rb_ring_publish(ring, (rb_contents){piece->stored});
    return RB_OK;
}

rb_status rb_stage_read(rb_pipeline *pipeline, int number) {
    return walk_schedule((piece_walk){.pipeline = pipeline, .reader = number, .visit = read_piece},
                         NULL);
}

static rb_status deliver(rb_pipeline *pipeline, const rb_transfer *piece, bool is_shared) {
    rb_view to = piece->block, from = rb_view_dense(piece->from, to.type, to.rows, to.cols);
    if (is_shared) {
        rb_grid_begin(pipeline, piece);
        return rb_grid_wait(pipeline);
    }
    rb_timeline_enter(pipeline->timeline, RB_PHASE_UPLOAD);
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_UPLOAD,
                             rb_device_copy(pipeline->device, RB_STREAM_UPLOAD, to, from));
}

static rb_status unpack(rb_pipeline *pipeline, rb_view to) {
    rb_device *device = pipeline->device;
    double seconds;
    rb_timeline_enter(pipeline->timeline, RB_PHASE_UPLOAD);
    RB_TRY(device->backend->start(device, RB_STREAM_UPLOAD));
    RB_TRY(device->backend->unpack(device, to, pipeline->buffers.packed_piece));
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_UPLOAD,
                             device->backend->finish(device, RB_STREAM_UPLOAD, &seconds));
}

static rb_status load_piece(rb_pipeline *pipeline, const input_piece *piece, int unused) {
    (void)unused;
    rb_view to =
        rb_input_view(pipeline, piece->place, rb_operand_stored(piece->operand, piece->stored));
    if (piece->operand.transposed) to = rb_view_transposed(to);
    bool is_packed = piece->operand.source->read_packed;
    rb_transfer delivery = {RB_BROADCAST,
                            is_packed ? in_transit(piece, pipeline->buffers.packed_piece) : to,
                            piece->rank};
    rb_ring *ring = piece->reader >= 0 ? &pipeline->read_rings[piece->reader] : NULL;
    rb_contents taken;
    if (ring) RB_TRY(rb_ring_take(ring, &delivery.from, &taken));
    RB_TRY(rb_counter_wait(&pipeline->steps_computed, piece->place->free_after));
    RB_TRY(deliver(pipeline, &delivery, piece->shared));
    if (ring) rb_ring_release(ring);
    return is_packed ? unpack(pipeline, to) : RB_OK;
}

rb_status rb_stage_load(rb_pipeline *pipeline, int number) {
    (void)number;
    return walk_schedule((piece_walk){.pipeline = pipeline, .visit = load_piece},
                         &pipeline->steps_loaded);
}
