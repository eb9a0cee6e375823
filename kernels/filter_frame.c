#include "kernels/filter_frame.h"

/* The median of so many rows lies within a third of the data's spread from that of all. */
enum { ROWS_FOR_CENTRE = 15, SAMPLED_ROWS = 64 /* for the typical norm */ };

rb_frame rb_frame_take(rb_view exact, rb_arena *arena, rb_arena *host) {
    rb_frame frame = {rb_arena_view(arena, exact.type, 2, exact.cols)};
    RB_TAKE(host, frame.chosen, 1);
    RB_TAKE(host, frame.samples, SAMPLED_ROWS);
    frame.sampled_rows = rb_arena_view(host, exact.type, ROWS_FOR_CENTRE, exact.cols);
    return frame;
}

/* The median of a column's finite entries, and half the range of their middle half. */
static double median_of(rb_view rows, int64_t col, double *spread) {
    double sorted[ROWS_FOR_CENTRE] = {0};
    int count = 0;
    for (int64_t row = 0; row < rows.rows; row++) {
        double entry = rb_view_get(rows, row, col);
        if (!isfinite(entry)) continue;
        int at = count++;
        for (; at > 0 && sorted[at - 1] > entry; at--) sorted[at] = sorted[at - 1];
        sorted[at] = entry;
    }
    *spread = (sorted[3 * count / 4] - sorted[count / 4]) / 2;
    return sorted[count / 2];
}

/* The margins grow with the rows' norms, and a shift changes no distance. So rows that lie far from
 * the origin are measured from their middle. */
rb_status rb_choose_centre(rb_device *device, const rb_filter *filter, const rb_frame *frame) {
    frame->chosen->offset = 0;
    if (!rb_margin_takes_centre(filter->margin)) return RB_OK;
    rb_view some = filter->b.exact, on_host = frame->sampled_rows;
    some.rows = on_host.rows = rb_min(some.rows, ROWS_FOR_CENTRE);
    some.row_stride *= rb_min(filter->b.exact.rows / some.rows, INT32_MAX / 8 / some.cols);
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, on_host, some));
    double offset = 0, spread = 0;
    for (int64_t col = 0; col < on_host.cols; col++) {
        double own_spread, median = median_of(on_host, col, &own_spread);
        rb_view_set(on_host, 0, col, median);
        offset = hypot(offset, median);
        spread = hypot(spread, own_spread);
    }
    if (offset <= 2 * spread) return RB_OK;
    frame->chosen->offset = offset;
    return device->backend->copy(device, RB_STREAM_COMPUTE,
                                 rb_view_rows(frame->centres, (rb_span){0, 1}),
                                 rb_view_rows(on_host, (rb_span){0, 1}));
}

/* Brings the geometric mean of B's norms near to 1. That mean is robust to a few outliers. */
rb_status rb_choose_gain(rb_device *device, const rb_filter *filter, const rb_frame *frame) {
    frame->chosen->gain = 1;
    bool has_unit_rows = rb_metric_normalises(filter->margin.metric) && !filter->centre;
    if (filter->margin.is_exact || has_unit_rows) return RB_OK;
    int64_t rows = filter->b.exact.rows, count = rb_min(rows, SAMPLED_ROWS);
    int64_t stride = rows / count * (int64_t)(sizeof(rb_row_stats) / sizeof(double));
    rb_view squares = {&filter->b.stats->squares, RB_F64, count, 1, stride, 1};
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE,
                                 rb_view_dense(frame->samples, RB_F64, count, 1), squares));
    int exponents = 0, usable = 0;
    for (int64_t at = 0; at < count; at++)
        if (isnormal(frame->samples[at])) {
            exponents += ilogb(frame->samples[at]);
            usable++;
        }
    double gain = usable ? ldexp(1, -exponents / usable / 2) : INFINITY;
    /* However tight B is, rows as far from its centre as the origin is must not be too large. */
    if (filter->centre) gain = fmin(gain, ldexp(1, 11 - ilogb(frame->chosen->offset)));
    frame->chosen->gain =
        gain <= filter->margin.range && gain >= 1 / filter->margin.range ? gain : 0;
    return RB_OK;
}
