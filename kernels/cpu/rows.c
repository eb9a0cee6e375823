/* Passes along each row of an operand. */
#include "kernels/cpu/cpu.h"

void rb_cpu_count_invalid(rb_invalid_tally *tally, rb_invalid_kind kind, int64_t row) {
#pragma omp critical(rb_flaws)
    {
        tally->rows[kind]++;
        if (~(uint64_t)row > tally->first_complement[kind])
            tally->first_complement[kind] = ~(uint64_t)row;
    }
}

static rb_moments moments_of(rb_view bytes, int64_t row) {
    int64_t sum = 0, squares = 0;
    for (int64_t col = 0; col < bytes.cols; col++) {
        int64_t entry = rb_byte_at(bytes, row, col);
        sum += entry, squares += entry * entry;
    }
    return (rb_moments){(double)sum, (double)squares};
}

enum { ANGLE_BLOCK_SIDE = 128 };

/* The columns' moments are put side by side, so that the loop vectorises. */
RB_VECTORISED static void finish_block(const rb_direct *call, rb_block block) {
    rb_formula formula = call->formula;
    double sums[ANGLE_BLOCK_SIDE] = {0}, squares[ANGLE_BLOCK_SIDE] = {0};
    for (int64_t col = 0; col < block.cols.count; col++) {
        rb_moments moments = rb_moments_of(&formula.b_stats[block.cols.first + col]);
        sums[col] = moments.sum, squares[col] = moments.squares;
    }
    for (int64_t row = block.rows.first; row < rb_end(block.rows); row++) {
        double *line = (double *)call->c.data + rb_view_at(call->c, row, block.cols.first);
        rb_moments own = rb_moments_of(&formula.a_stats[row]);
        int64_t count =
            rb_min(block.cols.count, call->lower_only ? row + 1 - block.cols.first : INT64_MAX);
#pragma omp simd
        for (int64_t col = 0; col < count; col++)
            line[col] = rb_exact_angle(formula.metric, (double)formula.depth, line[col], own,
                                       (rb_moments){sums[col], squares[col]});
    }
}

rb_status rb_cpu_finish_angles(rb_device *device, const rb_direct *call) {
    rb_pieces blocks = rb_pieces_of(rb_block_of((rb_shape){call->c.rows, call->c.cols}),
                                    (rb_shape){ANGLE_BLOCK_SIDE, ANGLE_BLOCK_SIDE}, 1);
#pragma omp parallel for schedule(dynamic) num_threads(rb_cpu_threads_on(device, call->c))
    for (int64_t index = 0; index < blocks.count; index++)
        finish_block(call, rb_piece(&blocks, index));
    return RB_OK;
}

rb_status rb_cpu_find_row_stats(rb_device *device, const rb_stats_pass *pass) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, pass->panel))
    for (int64_t row = 0; row < pass->panel.rows; row++) {
        rb_invalid_kind kind = pass->sums_moments
                                   ? rb_stats_add_moments(pass, row, moments_of(pass->panel, row))
                                   : rb_stats_add_row(pass, row);
        if (kind != RB_INVALID_KINDS)
            rb_cpu_count_invalid(pass->tally, kind, pass->first_row + row);
    }
    return RB_OK;
}

/* This many rows are summed in one loop, to hide the latency of the additions. */
enum { SIDE_BY_SIDE = 16 };

RB_VECTORISED static void add_squares_of(rb_view rows, const void *centre, rb_row_stats *stats,
                                         bool first) {
    double sums[SIDE_BY_SIDE];
    for (int64_t row = 0; row < rows.rows; row++) sums[row] = first ? 0 : stats[row].squares;
    for (int64_t col = 0; col < rows.cols; col++)
        for (int64_t row = 0; row < rows.rows; row++) {
            double entry =
                rb_view_get(rows, row, col) - (centre ? rb_load_entry(centre, rows.type, col) : 0);
            sums[row] = rows.type == RB_F32 ? fmaf((float)entry, (float)entry, (float)sums[row])
                                            : fma(entry, entry, sums[row]);
        }
    for (int64_t row = 0; row < rows.rows; row++) stats[row].squares = sums[row];
}

rb_status rb_cpu_add_squares(rb_device *device, rb_view rows, const void *centre,
                             rb_row_stats *stats, bool first) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, rows))
    for (int64_t top = 0; top < rows.rows; top += SIDE_BY_SIDE)
        add_squares_of(rb_view_rows(rows, (rb_span){top, rb_min(SIDE_BY_SIDE, rows.rows - top)}),
                       centre, stats + top, first);
    return RB_OK;
}

rb_status rb_cpu_pack_words(rb_device *device, rb_view to, rb_view rows, bool is_split) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, rows))
    for (int64_t row = 0; row < to.cols; row++)
        for (int64_t word = 0; word < to.rows; word++) {
            uint64_t bits = row < rows.rows ? rb_row_word(rows, row, word, is_split) : 0;
            memcpy((double *)to.data + rb_view_at(to, word, row), &bits, sizeof bits);
        }
    return RB_OK;
}

rb_status rb_cpu_gather(rb_device *device, rb_view to, rb_view from, const int32_t *rows) {
    int64_t size = rb_type_size(to.type);
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, to))
    for (int64_t row = 0; row < to.rows; row++)
        for (int64_t col = 0; col < to.cols; col++)
            memcpy((char *)to.data + rb_view_at(to, row, col) * size,
                   (const char *)from.data + rb_view_at(from, rows[row], col) * size, size);
    return RB_OK;
}
