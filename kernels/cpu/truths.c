/* Packs rows into bits: 1 for any entry but 0. */
#include "kernels/cpu/cpu.h"

enum { SEEN_NAN = 1, SEEN_OTHER = 2 };

/* Gives a byte of 0 or 1 for each entry, and what it has seen besides 0 and 1. */
RB_INLINE int truths_as(rb_type type, const void *data, int64_t stride, int count,
                        uint8_t *truths) {
    int seen = 0;
    for (int at = 0; at < count; at++) {
        double entry = rb_load_entry(data, type, at * stride);
        truths[at] = entry != 0;
        seen |= isnan(entry) ? SEEN_NAN : entry != 0 && entry != 1 ? SEEN_OTHER : 0;
    }
    return seen;
}

RB_INLINE int truths_of(rb_view row, uint8_t *truths) {
    int count = (int)row.cols;
    if (rb_type_size(row.type) == 1 && row.col_stride == 1) {
        uint8_t all = 0;
        for (int at = 0; at < count; at++) {
            all |= ((const uint8_t *)row.data)[at];
            truths[at] = ((const uint8_t *)row.data)[at] != 0;
        }
        return all > 1 ? SEEN_OTHER : 0;
    }
    if (row.type == RB_F32 && row.col_stride == 1)
        return truths_as(RB_F32, row.data, 1, count, truths);
    if (row.type == RB_F64 && row.col_stride == 1)
        return truths_as(RB_F64, row.data, 1, count, truths);
    return truths_as(row.type, row.data, row.col_stride, count, truths);
}

/* Entries and bits need only be in the same order in both operands. */
RB_VECTORISED static int pack_row(rb_view to, rb_view rows, int64_t row, int64_t *ones) {
    enum { AT_ONCE = 1024 };
    int seen = 0;
    for (int64_t first = 0; first < rows.cols; first += AT_ONCE) {
        uint64_t truths[AT_ONCE / 8] = {0};
        rb_span cols = {first, rb_min(AT_ONCE, rows.cols - first)};
        seen |= truths_of(rb_view_block(rows, (rb_block){{row, 1}, cols}), (uint8_t *)truths);
        for (int64_t word = 0; 64 * word < cols.count; word++) {
            uint64_t bits = 0;
            for (int at = 0; at < 8; at++) bits |= truths[8 * word + at] << at;
            ((uint64_t *)to.data)[rb_view_at(to, first / 64 + word, row)] = bits;
            *ones += __builtin_popcountll(bits);
        }
    }
    return seen;
}

rb_status rb_cpu_pack_truths(rb_device *device, rb_view to, rb_view rows, rb_row_stats *stats,
                             bool first, bool *is_binary) {
    int seen = 0;
#pragma omp parallel for reduction(| : seen) num_threads(rb_cpu_threads_on(device, rows))
    for (int64_t row = 0; row < rows.rows; row++) {
        int64_t count = 0;
        int own = pack_row(to, rows, row, &count);
        stats[row].squares =
            (first ? 0 : stats[row].squares) + (own & SEEN_NAN ? NAN : (double)count);
        seen |= own;
    }
    *is_binary = !(seen & SEEN_OTHER);
    return RB_OK;
}
