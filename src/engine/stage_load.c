/* The read and load stages: from the files, and from other ranks, to the device. A rank's pieces go
 * round its readers. Data keeps its stored type and orientation, except that a packed input is
 * unpacked on the device. */
#include "engine/stages.h"

#include "engine/grid.h"
#include "engine/services.h"

static rb_status read_piece(rb_pipeline *pipeline, const rb_delivery *delivery, int reader) {
    const rb_source *source = pipeline->job->inputs[delivery->place->holder].source;
    rb_ring *ring = &pipeline->read_rings[reader];
    void *buffer, *scratch = rb_slot(pipeline->buffers.read_scratch, reader);
    RB_TRY(rb_ring_claim(ring, &buffer));
    rb_timeline_enter(pipeline->timeline, RB_PHASE_READ);
    RB_TRY(rb_timeline_leave(pipeline->timeline, RB_PHASE_READ,
                             (source->read_packed ? source->read_packed : source->read)(
                                 source, delivery->own, buffer, scratch)));
    pipeline->bytes_read += rb_view_bytes(rb_piece_in_transit(source, delivery->own, buffer));
    rb_ring_publish(ring, (rb_contents){delivery->own});
    if (pipeline->exchange.uses[RB_INPUT_CHANNEL]) rb_pipeline_wake(pipeline); /* to send it */
    return RB_OK;
}

/* A buffer is free once the loader has released it, and the shifts that send its piece have ended.
 */
rb_status rb_stage_read(rb_pipeline *pipeline, int number) {
    int64_t readers = pipeline->plan->readers, shifts = 0, sent_after[RB_READ_SLOTS] = {0};
    rb_deliveries all = rb_deliveries_of(pipeline->plan, pipeline->world->rank);
    for (rb_delivery each; rb_deliveries_next(&all, &each);) {
        shifts += each.kind == RB_SHIFT;
        if (rb_cells(each.own) == 0 || each.own_number % readers != number) continue;
        int64_t *last_shift = &sent_after[each.own_number / readers % RB_READ_SLOTS];
        if (each.kind == RB_SHIFT) *last_shift = shifts;
        if (each.kind != RB_OWN_PIECE) continue;
        RB_TRY(rb_grid_await_sent(pipeline, *last_shift));
        RB_TRY(read_piece(pipeline, &each, number));
    }
    return RB_OK;
}

static rb_status copy_in(rb_pipeline *pipeline, const rb_panel_place *place, rb_block piece,
                         void *memory) {
    rb_device *device = pipeline->device;
    rb_operand operand = pipeline->job->inputs[place->holder];
    rb_view from = rb_piece_in_transit(operand.source, piece, memory), packed = from;
    rb_view to = rb_input_view(pipeline, place, rb_operand_stored(operand, piece));
    if (operand.transposed) to = rb_view_transposed(to);
    if (!operand.source->read_packed) return rb_device_copy(device, RB_STREAM_UPLOAD, to, from);
    double seconds;
    packed.data = pipeline->buffers.packed_piece;
    RB_TRY(rb_device_copy(device, RB_STREAM_UPLOAD, packed, from));
    RB_TRY(device->backend->unpack(device, to, packed.data));
    return device->backend->finish(device, RB_STREAM_UPLOAD, &seconds);
}

static rb_status upload(rb_pipeline *pipeline, const rb_panel_place *place, rb_block piece,
                        void *memory) {
    if (rb_cells(piece) == 0) return RB_OK;
    rb_timeline_enter(pipeline->timeline, RB_PHASE_UPLOAD);
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_UPLOAD,
                             copy_in(pipeline, place, piece, memory));
}

static rb_status load(rb_pipeline *pipeline, const rb_delivery *delivery) {
    void *memory;
    RB_TRY(rb_counter_wait(&pipeline->steps_computed, delivery->place->free_after));
    if (delivery->kind == RB_OWN_PIECE) {
        rb_ring *ring = &pipeline->read_rings[delivery->own_number % pipeline->plan->readers];
        RB_TRY(rb_ring_take(ring, &memory, &(rb_contents){0}));
        RB_TRY(upload(pipeline, delivery->place, delivery->own, memory));
        rb_ring_release(ring);
    } else {
        RB_TRY(rb_grid_await_shift(pipeline, &memory));
        RB_TRY(upload(pipeline, delivery->place, delivery->received, memory));
        rb_grid_release_shift(pipeline);
    }
    return RB_OK;
}

rb_status rb_stage_load(rb_pipeline *pipeline, int number) {
    (void)number;
    rb_deliveries all = rb_deliveries_of(pipeline->plan, pipeline->world->rank);
    for (rb_delivery each; rb_deliveries_next(&all, &each);)
        if (each.kind == RB_END_OF_STEP)
            rb_counter_step(&pipeline->steps_loaded);
        else
            RB_TRY(load(pipeline, &each));
    return RB_OK;
}
