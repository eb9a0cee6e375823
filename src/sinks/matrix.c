/* Keeps every value, and the counts that come with them. A tile is computed in the very buffer in
 * which it leaves the device, unless the engine holds it while the layers add it up. */
#include "sinks/matrix.h"

#include "engine/services.h"

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)records;
    rb_shape shape = {job->rows.count, job->n};
    return (rb_result){
        {{job->dataset, shape, job->params.result_type}, {job->count_dataset, shape, RB_I32}},
        job->count_dataset ? 2 : 1};
}

rb_sink_cost rb_matrix_cost(const rb_job *job) {
    int64_t cells = job->rows.count * job->cols.count * (job->domain == RB_MIRRORED ? 2 : 1);
    if (rb_job_is_upper(job)) cells = (int64_t)rb_job_entries(job, job->rows);
    return (rb_sink_cost){cells *
                          (rb_type_size(job->params.result_type) + (job->count_dataset ? 4 : 0))};
}

/* One tile is written while the next is computed, and a mirror block needs one more. */
void *rb_matrix_lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing) {
    const rb_job *job = plan->job;
    int slots = plan->rounds * rb_plan_passes(plan) > 1 && !rb_plan_overlaps_sums(plan) ? 2 : 1;
    if (job->domain == RB_MIRRORED || (rb_job_is_symmetric(job) && plan->stripes.parts > 1))
        slots++;
    *outgoing =
        rb_arena_slots(&from->device, slots,
                       plan->tile.rows * plan->tile.cols * rb_type_size(job->params.result_type));
    return NULL;
}

rb_status rb_matrix_open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    return rb_cells(step->tile) > 0 ? rb_ring_claim(&pipeline->outgoing, &tile->c.data) : RB_OK;
}

/* With no data in `from`, every entry is k. */
static rb_status send_copy(rb_pipeline *pipeline, int dataset, rb_block block, rb_view from) {
    rb_contents contents = {block, &pipeline->result->datasets[dataset]};
    void *memory;
    RB_TRY(rb_start_block(pipeline, &memory));
    RB_TRY(pipeline->device->backend->convert(
        pipeline->device, rb_contents_view(contents, memory),
        from.data ? from : rb_view_dense(NULL, RB_F64, 0, 0),
        (rb_adjustment){.scale = 1, .padding = (double)pipeline->job->k}));
    return rb_send_block(pipeline, contents);
}

/* A published tile can still be read for its mirror image, as only this thread reuses buffers. */
rb_status rb_matrix_close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile) {
    const rb_job *job = pipeline->job;
    if (!tile.values.data || step->writer != pipeline->world->rank) return RB_OK;
    bool mirrors = (rb_job_is_symmetric(job) && !step->diagonal) || job->domain == RB_MIRRORED;
    rb_block mirror = rb_block_transposed(step->tile);
    if (rb_plan_overlaps_sums(pipeline->plan))
        RB_TRY(send_copy(pipeline, 0, step->tile, tile.values));
    else
        rb_ring_publish(&pipeline->outgoing,
                        (rb_contents){step->tile, &pipeline->result->datasets[0]});
    if (mirrors) RB_TRY(send_copy(pipeline, 0, mirror, rb_view_transposed(tile.values)));
    if (!job->count_dataset) return RB_OK;
    RB_TRY(send_copy(pipeline, 1, step->tile, tile.counts));
    return mirrors ? send_copy(pipeline, 1, mirror, rb_view_transposed(tile.counts)) : RB_OK;
}

const rb_sink rb_sink_matrix = {
    .datasets = datasets,
    .cost = rb_matrix_cost,
    .lay_out = rb_matrix_lay_out,
    .open_tile = rb_matrix_open_tile,
    .close_tile = rb_matrix_close_tile,
};
