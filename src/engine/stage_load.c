/* From the files to the device. What a step needs is cut into pieces, along the file's slow axis
 * and in whole chunks. The ranks take turns at the pieces that they share, and a rank's readers
 * take turns at its own. Data keeps its stored type and orientation all the way. */
#include "engine/stages.h"

typedef struct {
    const rb_supply *supply;
    rb_operand operand;
    rb_block stored; /* in the source */
    bool shared;
    int rank, reader; /* who reads it */
} input_piece;

typedef struct {
    rb_pipeline *pipeline;
    int reader; /* the walker's own number, if it is one */
    rb_status (*visit)(rb_pipeline *pipeline, const input_piece *piece, int reader);
    int64_t shared_pieces, own_pieces; /* so far */
} piece_walk;

static rb_status walk_supply(piece_walk *walk, const rb_supply *supply) {
    if (rb_cells(supply->fresh) == 0) return RB_OK;
    const rb_plan *plan = walk->pipeline->setup.plan;
    int me = walk->pipeline->setup.world->rank;
    input_piece piece = {.supply = supply,
                         .operand = plan->job->inputs[supply->holder],
                         .shared = rb_plan_shares(plan, supply->holder)};
    const rb_source *source = piece.operand.source;
    rb_pieces pieces = rb_pieces_of(rb_operand_stored(piece.operand, supply->fresh), source->chunk,
                                    plan->read_piece_bytes / rb_type_size(source->type));
    for (int64_t index = 0; index < pieces.count; index++) {
        piece.stored = rb_piece(&pieces, index);
        piece.rank = piece.shared ? (int)(walk->shared_pieces++ % plan->ranks) : me;
        piece.reader = piece.rank == me ? (int)(walk->own_pieces++ % plan->readers) : -1;
        RB_TRY(walk->visit(walk->pipeline, &piece, walk->reader));
    }
    return RB_OK;
}

/* Visits every piece in order, and steps `steps_done`, if there is one, after each step's. */
static rb_status walk_schedule(piece_walk walk, rb_counter *steps_done) {
    const rb_pipeline_setup *setup = &walk.pipeline->setup;
    rb_schedule schedule = rb_schedule_of(setup->plan, setup->world->rank);
    for (rb_step step; rb_schedule_next(&schedule, &step);) {
        for (rb_input input = 0; input < RB_INPUTS; input++)
            RB_TRY(walk_supply(&walk, &step.supplies[input]));
        if (steps_done) rb_counter_step(steps_done);
    }
    return RB_OK;
}

static rb_status read_piece(rb_pipeline *pipeline, const input_piece *piece, int reader) {
    if (piece->reader != reader) return RB_OK;
    const rb_source *source = piece->operand.source;
    rb_ring *ring = &pipeline->read_rings[reader];
    void *buffer, *scratch = rb_slot(pipeline->buffers.read_scratch, reader);
    RB_TRY(rb_ring_claim(ring, &buffer));
    rb_timeline_enter(pipeline->setup.timeline, RB_PHASE_READ);
    RB_TRY(rb_timeline_leave(pipeline->setup.timeline, RB_PHASE_READ,
                             source->read(source, piece->stored, buffer, scratch)));
    pipeline->bytes_read += rb_cells(piece->stored) * rb_type_size(source->type);
    rb_ring_publish(ring, (rb_parcel){piece->stored});
    return RB_OK;
}

rb_status rb_stage_read(rb_pipeline *pipeline, int number) {
    return walk_schedule((piece_walk){.pipeline = pipeline, .reader = number, .visit = read_piece},
                         NULL);
}

typedef struct {
    rb_view to;
    void *from; /* on the rank that read it */
    int root;
} piece_delivery;

static rb_status broadcast(rb_pipeline *pipeline, const void *arguments) {
    const piece_delivery *piece = arguments;
    if (piece->from)
        pipeline->bytes_sent += rb_view_bytes(piece->to) * (pipeline->setup.world->size - 1);
    return rb_exchange_broadcast(&pipeline->exchange, piece->to, piece->from, piece->root);
}

static rb_status upload(rb_pipeline *pipeline, const piece_delivery *piece) {
    rb_view from = rb_view_dense(piece->from, piece->to.type, piece->to.rows, piece->to.cols);
    rb_timeline_enter(pipeline->setup.timeline, RB_PHASE_UPLOAD);
    return rb_timeline_leave(
        pipeline->setup.timeline, RB_PHASE_UPLOAD,
        rb_device_copy(pipeline->setup.device, RB_LANE_UPLOAD, piece->to, from));
}

static rb_status load_piece(rb_pipeline *pipeline, const input_piece *piece, int unused) {
    (void)unused;
    rb_view to =
        rb_supply_view(pipeline, piece->supply, rb_operand_stored(piece->operand, piece->stored));
    piece_delivery delivery = {piece->operand.turned ? rb_view_turned(to) : to, NULL, piece->rank};
    rb_ring *ring = piece->reader >= 0 ? &pipeline->read_rings[piece->reader] : NULL;
    rb_parcel taken;
    if (ring) RB_TRY(rb_ring_take(ring, &delivery.from, &taken));
    RB_TRY(rb_counter_wait(&pipeline->steps_computed, piece->supply->free_after));
    RB_TRY(piece->shared ? rb_pipeline_together(pipeline, broadcast, &delivery)
                         : upload(pipeline, &delivery));
    if (ring) rb_ring_release(ring);
    return RB_OK;
}

rb_status rb_stage_load(rb_pipeline *pipeline, int number) {
    (void)number;
    return walk_schedule((piece_walk){.pipeline = pipeline, .visit = load_piece},
                         &pipeline->steps_loaded);
}
