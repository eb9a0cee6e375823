/* Decides, from the ranges of their rows, the fewest int8 products that multiply two panels as
 * accurately as is promised. docs/int8.md gives the argument. */
#pragma once

#include "kernels/slices.h"

/* The worst of a panel's rows in each respect, leaving out rows of zeros. A row's "reach" is its
 * norm after scaling. */
typedef struct {
    bool is_unfit; /* NaN, infinity, or rows near the ends of a double's range */
    bool is_bytes; /* each row is a power of two times whole numbers from -128 to 127 */
    double norm;
    double exact_reach, exact_entry; /* at the least scale that rounds nothing */
    double whole_reach;              /* the first of those, over rows of whole numbers; else 0 */
    double norm_over_least, norm_over_largest, largest_over_norm;
    double zeros;
    double deficit; /* the sum of log2(largest / entry), over a row's other entries */
} rb_panel_range;

rb_panel_range rb_panel_range_of(const rb_row_range *rows, int64_t count, int64_t depth);

/* How one operand is sliced. */
typedef struct {
    int slices;
    bool are_residues;
    double reach; /* that no row may pass */
} rb_side_slicing;

typedef struct {
    int products; /* 0: these panels need BLAS */
    rb_side_slicing a, b;
} rb_verdict;

typedef struct {
    rb_type result_type;
    int64_t depth, total_depth; /* of the panels, and of the whole sum */
    bool blas_sums_in_blocks;   /* which makes it more accurate, and so harder to match */
} rb_promise;

rb_verdict rb_guard(rb_panel_range a, rb_panel_range b, rb_promise promise);

/* The same for planning: what ordinary data of two types is likely to need. */
int rb_guard_expects(rb_type a, rb_type b, rb_promise promise);

/* The power of two that a row is multiplied by. */
double rb_row_scale(const rb_row_range *row, double reach);
