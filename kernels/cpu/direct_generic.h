/* The direct kernel on the CPU. A C file defines `real` and RB_NAMED(), and includes this. */
#include "kernels/cpu/bits.h"
#include "kernels/cpu/cpu.h"
#include "kernels/formulas.h"
#include "kernels/rescue.h"

/* A thread copies a block's operands next to each other, so that they stay in its cache. Within
 * the block it works on a strip at a time: four rows, each one cache line wide. */
enum {
    BLOCK_ROWS = 128,
    BLOCK_COLS = 512 / sizeof(real),
    BLOCK_DEPTH = 64,
    STRIP_ROWS = 4,
    STRIP_COLS = 64 / sizeof(real),
};

/* The lines of `a` and `b` are padded, since a power-of-two stride causes cache conflict misses. */
typedef struct {
    _Alignas(64) real a[BLOCK_DEPTH][BLOCK_ROWS + STRIP_COLS];
    _Alignas(64) real b[BLOCK_DEPTH][BLOCK_COLS + STRIP_COLS];
    _Alignas(64) real sums[BLOCK_ROWS][BLOCK_COLS];
    _Alignas(64) real others[BLOCK_ROWS][BLOCK_COLS];     /* only under RB_TWO_SUMS */
    _Alignas(64) real parameters[BLOCK_ROWS][BLOCK_COLS]; /* only under RB_PAIR_SCALE */
} block_memory;

static const real *entry_of(rb_view view, int64_t row, int64_t col) {
    return (const real *)view.data + row * view.row_stride + col;
}

/* Fills up the last strip with zeros, since leftovers could be slow subnormal numbers. */
RB_INLINE void copy_line(real *to, const real *from, int64_t count) {
    for (int64_t at = 0; at < count; at++) to[at] = from[at];
    for (int64_t at = count; at % STRIP_COLS != 0; at++) to[at] = 0;
}

/* How many steps are added to a sum while it stays in a register. */
RB_INLINE int lines_at_once(rb_metric metric, bool is_split) {
    return rb_metric_has(metric, RB_COSTLY) ? 1 + is_split : RB_CPU_DEPTH_PADDING;
}

RB_INLINE void add_to_pair(rb_metric metric, bool is_split, real p, block_memory *memory, int row,
                           int col, int first) {
    bool has_other = rb_metric_has(metric, RB_TWO_SUMS);
    real sum = memory->sums[row][col], other = has_other ? memory->others[row][col] : 0;
    if (rb_metric_has(metric, RB_PAIR_SCALE)) p = memory->parameters[row][col];
#pragma GCC unroll 4
    for (int at = 0; at < lines_at_once(metric, is_split); at += 1 + is_split) {
        real a = memory->a[first + at][row], b = memory->b[first + at][col];
        sum = is_split ? rb_step_split(metric, sum, &other, a, memory->a[first + at + 1][row], b,
                                       memory->b[first + at + 1][col], p)
                       : rb_step_sum(metric, sum, &other, a, b, p);
    }
    memory->sums[row][col] = sum;
    if (has_other) memory->others[row][col] = other;
}

RB_INLINE void add_to_strip(rb_metric metric, bool is_split, real p, block_memory *memory, int top,
                            int left, int depth) {
    for (int at = 0; at < depth; at += lines_at_once(metric, is_split))
#pragma GCC unroll 4
        for (int row = 0; row < STRIP_ROWS; row++)
#pragma omp simd
            for (int col = 0; col < STRIP_COLS; col++)
                add_to_pair(metric, is_split, p, memory, top + row, left + col, at);
}

RB_INLINE void add_to_block(rb_metric metric, bool is_split, real p, block_memory *memory, int rows,
                            int cols, int depth) {
    for (int left = 0; left < cols; left += STRIP_COLS)
        for (int top = 0; top < rows; top += STRIP_ROWS)
            add_to_strip(metric, is_split, p, memory, top, left, depth);
}

static void load_sums(real (*sums)[BLOCK_COLS], rb_view from, rb_block block, bool first) {
    memset(sums, 0, rb_round_up(block.rows.count, STRIP_ROWS) * sizeof *sums);
    for (int64_t row = 0; row < block.rows.count && !first; row++)
        copy_line(sums[row], entry_of(from, block.rows.first + row, block.cols.first),
                  block.cols.count);
}

static void store_sums(real (*sums)[BLOCK_COLS], rb_view to, rb_block block) {
    for (int64_t row = 0; row < block.rows.count; row++)
        memcpy((real *)entry_of(to, block.rows.first + row, block.cols.first), sums[row],
               block.cols.count * sizeof(real));
}

static void find_parameters(const rb_formula *formula, rb_block block, block_memory *memory) {
    memset(memory->parameters, 0, sizeof memory->parameters);
    for (int64_t row = 0; row < block.rows.count; row++)
        for (int64_t col = 0; col < block.cols.count; col++)
            memory->parameters[row][col] = (real)rb_step_parameter(
                formula->metric, formula->p, &formula->a_stats[block.rows.first + row],
                &formula->b_stats[block.cols.first + col]);
}

RB_INLINE void finish_block(rb_metric metric, rb_formula formula, rb_block block,
                            block_memory *memory) {
    for (int64_t row = 0; row < block.rows.count; row++)
#pragma omp simd
        for (int64_t col = 0; col < block.cols.count; col++)
            memory->sums[row][col] = rb_finish_sum(
                metric, memory->sums[row][col],
                rb_metric_has(metric, RB_TWO_SUMS) ? memory->others[row][col] : 0, formula.p,
                (real)formula.depth, &formula.a_stats[block.rows.first + row],
                &formula.b_stats[block.cols.first + col]);
}

RB_INLINE void add_steps(rb_metric metric, const rb_direct *call, rb_block block,
                         block_memory *memory) {
    int rows = (int)block.rows.count, cols = (int)block.cols.count;
    for (int64_t first = 0; first < call->a.rows; first += BLOCK_DEPTH) {
        int depth = (int)rb_min(BLOCK_DEPTH, call->a.rows - first);
        for (int at = 0; at < depth; at++) {
            copy_line(memory->a[at], entry_of(call->a, first + at, block.rows.first), rows);
            copy_line(memory->b[at], entry_of(call->b, first + at, block.cols.first), cols);
        }
        if (sizeof(real) == 8 && rb_metric_has(metric, RB_SUBTRACTS) && call->is_split)
            add_to_block(metric, true, (real)call->formula.p, memory, rows, cols, depth);
        else
            add_to_block(metric, false, (real)call->formula.p, memory, rows, cols, depth);
    }
}

_Static_assert((int)BLOCK_ROWS <= (int)RB_BIT_BLOCK_SIDE &&
                   (int)BLOCK_COLS <= (int)RB_BIT_BLOCK_SIDE,
               "a block's counts must fit");

/* The steps of these metrics only count, so their order does not matter. */
RB_INLINE void add_bits(rb_metric metric, const rb_direct *call, rb_block block,
                        block_memory *memory) {
    _Alignas(64) int32_t counts[RB_BIT_BLOCK_SIDE][RB_BIT_BLOCK_SIDE];
    rb_view a = call->a, b = call->b;
    memset(counts, 0, rb_round_up(block.rows.count, RB_BIT_STRIP_ROWS) * sizeof *counts);
    for (int64_t first = 0; first < a.rows; first += RB_MOST_BIT_WORDS)
        rb_cpu_count_bits(&(rb_bit_block){
            rb_metric_preparation(metric) == RB_AS_TRUTHS,
            (const uint64_t *)a.data + rb_view_at(a, first, block.rows.first),
            (const uint64_t *)b.data + rb_view_at(b, first, block.cols.first), a.row_stride,
            b.row_stride, (int)rb_min(RB_MOST_BIT_WORDS, a.rows - first), (int)block.rows.count,
            (int)block.cols.count, counts});
    for (int64_t row = 0; row < block.rows.count; row++)
#pragma omp simd
        for (int64_t col = 0; col < block.cols.count; col++) {
            real *sum = &memory->sums[row][col];
            if (metric == RB_BITS)
                rb_set_word(sum, rb_word_of(*sum) + (uint32_t)counts[row][col]);
            else
                *sum += (real)counts[row][col];
        }
}

RB_INLINE void compute_block_of(rb_metric metric, const rb_direct *call, rb_block block) {
    block_memory memory;
    bool has_others = rb_metric_has(metric, RB_TWO_SUMS);
    load_sums(memory.sums, call->c, block, call->first);
    if (has_others) load_sums(memory.others, call->others, block, call->first);
    if (rb_metric_has(metric, RB_PAIR_SCALE)) find_parameters(&call->formula, block, &memory);

    if (metric == RB_BITS || (rb_metric_has(metric, RB_COUNTS) && call->has_truths))
        add_bits(metric, call, block, &memory);
    else
        add_steps(metric, call, block, &memory);

    if (call->last) finish_block(metric, call->formula, block, &memory);
    if (has_others && !call->last) store_sums(memory.others, call->others, block);
    store_sums(memory.sums, call->c, block);
}

#define DEFINE_FOR(metric, ...)                                                                    \
    RB_VECTORISED static void compute_##metric(const rb_direct *call, rb_block block) {            \
        compute_block_of(metric, call, block);                                                     \
    }
RB_FOR_EACH_METRIC(DEFINE_FOR)

#define NAME_FOR(metric, ...) compute_##metric,
static void (*const compute_block[])(const rb_direct *, rb_block) = {RB_FOR_EACH_METRIC(NAME_FOR)};

void RB_NAMED(rb_cpu_direct)(const rb_direct *call, int threads) {
    rb_pieces blocks = rb_pieces_of(rb_block_of((rb_shape){call->c.rows, call->c.cols}),
                                    (rb_shape){BLOCK_ROWS, BLOCK_COLS}, 1);
#pragma omp parallel for schedule(dynamic) num_threads(blocks.count > 1 ? threads : 1)
    for (int64_t index = 0; index < blocks.count; index++) {
        rb_block block = rb_piece(&blocks, index);
        if (!call->lower_only || block.cols.first < rb_end(block.rows))
            compute_block[call->formula.metric](call, block);
    }
}

/* Returns the marks of all rows together. */
RB_VECTORISED static int mark_rows(rb_view packed, uint8_t *restrict marks) {
    memset(marks, 0, packed.cols);
    for (int64_t at = 0; at < packed.rows; at++) {
        const real *line = entry_of(packed, at, 0);
        for (int64_t row = 0; row < packed.cols; row++) marks[row] |= rb_mark_entry(line[row]);
    }
    int all = 0;
    for (int64_t row = 0; row < packed.cols; row++) all |= marks[row];
    return all;
}

void RB_NAMED(rb_cpu_rescue)(const rb_direct *call, const rb_rescue *memory, int threads) {
    rb_view a = call->a, b = call->b, c = call->c;
    real *carry = memory->carry.data;
    int any_marks = mark_rows(a, memory->a_marks) | mark_rows(b, memory->b_marks);
    bool visits_all = carry && (call->first || call->last);
    if (!any_marks && !visits_all) return;
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads)
    for (int64_t row = 0; row < c.rows; row++)
        for (int64_t col = 0; col < (call->lower_only ? row + 1 : c.cols); col++) {
            int marks = memory->a_marks[row] | memory->b_marks[col];
            real unused = 0;
            if (marks || visits_all)
                rb_rescue_pair((real *)c.data + rb_view_at(c, row, col),
                               carry ? carry + row * c.cols + col : &unused, entry_of(a, 0, row),
                               a.row_stride, entry_of(b, 0, col), b.row_stride, a.rows, marks,
                               call->first, call->last);
        }
}
