/* Keeps the values above the diagonal, row after row in one long vector, as SciPy's pdist does. */
#include "sinks/matrix.h"

#include "engine/services.h"

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)records;
    rb_shape shape = {job->n * (job->n - 1) / 2, 1};
    return (rb_result){{{job->dataset, shape, job->params.result_type, .is_vector = true}}, 1};
}

static rb_status write_rows(rb_pipeline *pipeline, rb_contents contents, void *memory) {
    int64_t n = pipeline->job->n;
    rb_block block = contents.block;
    rb_dataset line = *contents.dataset;
    line.shape = (rb_shape){1, line.shape.rows};
    for (int64_t row = block.rows.first; row < rb_end(block.rows); row++) {
        rb_span cols = rb_overlap(block.cols, (rb_span){row + 1, n});
        if (cols.count == 0) break;
        rb_view part = rb_view_block(rb_contents_view(contents, memory),
                                     rb_block_within((rb_block){{row, 1}, cols}, block));
        rb_block place = {{0, 1}, {rb_condensed_place(n, row, cols.first), cols.count}};
        RB_TRY(rb_write_block(pipeline, &line, place, part.data));
    }
    return RB_OK;
}

const rb_sink rb_sink_condensed = {
    .traits = RB_NEEDS_ONE_OPERAND | RB_NEEDS_ALL_ROWS | RB_PAIRS_ONCE,
    .datasets = datasets,
    .cost = rb_matrix_cost,
    .lay_out = rb_matrix_lay_out,
    .open_tile = rb_matrix_open_tile,
    .close_tile = rb_matrix_close_tile,
    .write = write_rows,
};
