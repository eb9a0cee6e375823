#include "kernels/filter_pass.h"

int64_t rb_filter_list_rows(const rb_filtering *self, int32_t state) {
    int64_t count = 0;
    for (int32_t row = 0; row < self->tile.a.rows; row++)
        if (self->states[row] == state) self->listed[count++] = row;
    return count;
}

rb_status rb_filter_copy_rows(const rb_filtering *self, rb_filter_side *side, rb_view rows) {
    const rb_backend *backend = self->device->backend;
    rb_metric metric = self->params->metric;
    rb_stats_pass pass = {metric, rows, side->stats, 0, rows.cols};
    if (rb_metric_needs_stats(metric)) RB_TRY(backend->find_row_stats(self->device, &pass));
    return backend->convert(self->device, side->exact, rows,
                            rb_preparing(metric, side->stats, false));
}

rb_status rb_filter_encode(const rb_filtering *self, const rb_filter *filter, rb_filter_side *side,
                           rb_view rows, int64_t step) {
    const rb_code_table *table = self->device->backend->codes;
    side->rough =
        rb_coded_view(&filter->code, table, side->rough.data, (rb_shape){rows.rows, rows.cols});
    rb_encoding call = {filter->code, {side->rough, side->norms}, rows, step, side->stats, true};
    return table->encode(self->device, &call);
}

rb_status rb_filter_find_norms(const rb_filtering *self, const rb_filter *filter,
                               const rb_filter_side *side) {
    if (filter->code.kind) return RB_OK; /* coding has found them */
    return self->device->backend->add_squares(self->device, side->exact, filter->centre,
                                              side->stats, true);
}

rb_status rb_filter_take_rows(const rb_filtering *self, rb_filter *filter, rb_view rows) {
    rb_filter_side *side = &filter->a;
    side->stored = rows;
    side->exact.rows = filter->values.rows = rows.rows;
    side->rough.rows = rb_round_up(rows.rows, self->device->backend->search->rough_padding.a_rows);
    return filter->code.kind ? rb_filter_encode(self, filter, side, rows, 1)
                             : rb_filter_copy_rows(self, side, rows);
}

/* Under --top, B is filtered in ranges of doubling length, and pruning after each raises the rows'
 * thresholds. So a row gains about `top` survivors in each range. */
static rb_status sift_all(rb_device *device, const rb_filter *filter, const rb_tile *tile) {
    const rb_search_table *table = device->backend->search;
    int64_t cols = filter->block.cols.count;
    double rows = (double)rb_filter_rows(filter);
    double terms = (double)(filter->a.rough.cols * (filter->code.kind ? 4 : 1) + 64);
    double column_seconds = 2 * rows * terms / tile->rates->filter;
    int64_t widest =
        rb_round_up((int64_t)fmin(RB_BURST_SECONDS / column_seconds, (double)cols) + 1, 512);
    bool prunes = filter->selection.top > 0;
    int64_t prune_at = prunes ? rb_round_up(2 * rb_filter_keeps(filter), 128) : cols;
    for (int64_t first = 0; first < cols;) {
        rb_span places = {first, rb_min(widest, rb_min(prune_at, cols) - first)};
        RB_TRY(table->sift(device, filter, places));
        first = rb_end(places);
        if (prunes && (first == prune_at || first == cols)) {
            RB_TRY(table->prune(device, filter));
            prune_at *= 2;
        }
        RB_TRY(tile->consumer->pace(tile->consumer, rows * (double)places.count,
                                    column_seconds * (double)places.count));
    }
    return RB_OK;
}

rb_status rb_filter_sift(const rb_filtering *self, const rb_filter *filter, int64_t *overflowed) {
    int64_t rows = rb_filter_rows(filter);
    RB_TRY(rb_filter_find_norms(self, filter, &filter->a));
    RB_TRY(self->device->backend->search->round_rows(self->device, filter, false));
    RB_TRY(sift_all(self->device, filter, &self->tile));
    RB_TRY(rb_copy_array(self->device, self->counts, filter->counts, RB_I32, rows));
    *overflowed = 0;
    for (int64_t row = 0; row < rows; row++) *overflowed += self->counts[row] > filter->values.cols;
    return RB_OK;
}

rb_status rb_filter_hand_over(const rb_filtering *self, const rb_filter *filter,
                              const int32_t *rows) {
    RB_TRY(self->device->backend->search->refine(self->device, filter));
    for (int64_t at = 0; at < rb_filter_rows(filter); at++)
        if (self->counts[at] <= filter->values.cols)
            self->states[rows ? rows[at] : at] = RB_ROW_IS_DONE;
    rb_candidates candidates = {filter->selection, filter->values,  filter->block,
                                filter->rows,      filter->columns, filter->counts};
    return self->tile.consumer->take(self->tile.consumer, &candidates);
}
