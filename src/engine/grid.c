#include "engine/grid.h"

void rb_grid_begin(rb_pipeline *pipeline, const rb_transfer *transfer) {
    pipeline->transfers_begun++;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->transfer = transfer;
    pthread_cond_signal(&pipeline->wake_up);
    pthread_mutex_unlock(&pipeline->lock);
}

rb_status rb_grid_wait(rb_pipeline *pipeline) {
    return rb_counter_wait(&pipeline->transfers_done, pipeline->transfers_begun);
}

static rb_status run_transfer(rb_pipeline *pipeline, const rb_transfer *transfer) {
    rb_view block = transfer->block;
    bool is_root = transfer->root == pipeline->world->rank;
    if (transfer->kind == RB_BROADCAST) {
        if (is_root) pipeline->bytes_sent += rb_view_bytes(block) * (pipeline->world->size - 1);
        return rb_exchange_broadcast(&pipeline->exchange, block, transfer->from, transfer->root);
    }
    if (transfer->kind == RB_REDUCE) {
        if (!is_root) pipeline->bytes_sent += rb_view_bytes(block);
        return rb_exchange_reduce(&pipeline->exchange, block, transfer->root);
    }
    rb_world_reduce(pipeline->world, block.data, (int)block.rows, RB_SUM_TWO_DOUBLES);
    return RB_OK;
}

rb_status rb_grid_run_transfer(rb_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    const rb_transfer *transfer = pipeline->transfer;
    pipeline->transfer = NULL;
    pthread_mutex_unlock(&pipeline->lock);
    rb_timeline_enter(pipeline->timeline, RB_PHASE_EXCHANGE);
    RB_TRY(
        rb_timeline_leave(pipeline->timeline, RB_PHASE_EXCHANGE, run_transfer(pipeline, transfer)));
    rb_counter_step(&pipeline->transfers_done);
    return RB_OK;
}
