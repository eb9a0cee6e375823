/* The check of one rectangle of the result, which is all of it unless memory is short.
 * Private to this folder.
 *
 * Everything that a check expects is a sum over the depth. So each rank sums over its own part of
 * the depth, the ranks add up, and then each reads its own rows of the result and compares. */
#ifndef RB_VERIFY_REGION_H
#define RB_VERIFY_REGION_H

#include "engine/job.h"

typedef long double rb_wide;

/* A sum, and the sum of its terms' sizes, by which the error that it may have is measured. */
typedef struct {
    rb_wide value, size;
} rb_reference;

/* A row of A or of B. */
typedef struct {
    bool finite;
    rb_sum mean;   /* under --center; else 0 */
    double spread; /* the standard deviation, which is no less than the mean absolute one */
} rb_row_facts;

enum { RB_LINES = 4 }; /* rows, and columns, whose every entry is recomputed */

typedef struct {
    rb_span span; /* of the result's rows for A, and of its columns for B */
    rb_row_facts *facts;

    int64_t lines[RB_LINES];   /* the sampled rows of this operand */
    double *line_values;       /* RB_LINES x the current depth */
    rb_reference *against_lines; /* span.count x RB_LINES: each row against the other's lines */
} rb_side;

/* For one column of B, the sums over its rows: times the probe, and the 1-norm and squared 2-norm. */
typedef struct {
    rb_wide probed, norm1, squares;
    rb_wide likely_norm; /* what errors in proportion to the entries can add up to in the probe */
} rb_probe_column;

/* For one row of the result: what the probe should give, and how far off it may be. */
typedef struct {
    rb_wide value, likely_size, full_size;
} rb_probe_row;

/* What has been read of one row of the result. */
typedef struct {
    rb_wide probed, init_size;
    bool unprobeable; /* an entry overflowed, or started from NaN or infinity */
} rb_row_total;

typedef struct {
    const rb_job *job;
    int threads;
    uint64_t key; /* of this run's random numbers */
    rb_side sides[2];

    rb_span depth; /* the part in hand */
    rb_wide *weights;
    bool weights_finite;

    rb_probe_column *probe_columns;
    rb_probe_row *probe_rows;
} rb_region;

static inline bool rb_region_is_probed(const rb_region *region) {
    return region->job->is_sum;
}

/* `values` are centred rows of one side, from its row `first` on, over the depth in hand. */
void rb_lines_add(const rb_region *region, rb_input side, rb_view values, int64_t first);

/* For each part of the depth: add all of B, weigh its sums, and then add all of A. */
void rb_probe_add_b(const rb_region *region, rb_view values, int64_t first);
void rb_probe_weigh(const rb_region *region);
void rb_probe_add_a(const rb_region *region, rb_view values, int64_t first);

/* A random number for each column of the result, from 1/2 to 1 in size. */
double rb_probe_factor(const rb_region *region, int64_t col);

typedef struct {
    double worst_error; /* over the sum of the terms' sizes */
    double worst_share; /* of the error that is allowed */
} rb_verdict;

/* Judges a block of the result, and adds it to `totals`, which has an entry for each of its rows.
 * `init` has no data if the job has none. */
rb_status rb_judge_block(const rb_region *region, rb_block block, rb_view result, rb_view init,
                         rb_row_total *totals, rb_verdict *verdict);

/* Judges a row by its probe, once all its entries are in `total`. */
rb_status rb_judge_row(const rb_region *region, int64_t row, const rb_row_total *total);

#endif
