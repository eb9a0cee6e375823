/* The passes of corr over the rows of a tile. rows.h and pairs.h have their arithmetic, which
 * passes_cpu.c and passes_cuda.cu only deal out. */
#pragma once

#include "kernels/backend.h"
#include "kernels/invalid.h"

#include <assert.h>

/* An entry is a value if it is at least `least`. Otherwise, and so for NaN, it is a gap. */
typedef struct {
    rb_view entries;
    double least;
} rb_gapped_rows;

/* A row's deviations are its values times 2^-exponent, less `shift`, and 0 in its gaps. The scale
 * keeps their squares in range, and the shift keeps their sums from cancelling. */
typedef struct {
    double count; /* of the values */
    double shift;
    double sum, squares; /* of the deviations; `squares` is 0 just if all the values are equal */
    double whole_reach;  /* their largest magnitude if they are whole numbers; else infinity */
    int exponent;
    int has_infinity; /* and then nothing but the count is set */
} rb_summary;

static_assert(sizeof(rb_summary) == 5 * sizeof(double) + 2 * sizeof(int),
              "the host copies summaries, so each of their bytes must be written");

typedef struct {
    rb_gapped_rows rows;
    rb_summary *summaries;
} rb_summarising;

/* For rows with no gaps. */
typedef struct {
    rb_view entries;
    rb_view sorted; /* f64, to work in */
    rb_view ranks;  /* i32: twice each rank, so that the mean rank of a tie is whole too */
} rb_ranking;

/* The plane of a power holds the deviations raised to it. That of 0 is the mask of the values. */
enum { RB_MASK, RB_DEVIATIONS, RB_SQUARED, RB_POWERS };

typedef struct {
    rb_gapped_rows rows;
    const rb_summary *summaries;
    rb_view planes[RB_POWERS]; /* padded with zeros; no data for one that is not needed */
} rb_plane_making;

/* What a pair needs to know of its row of A, or of B. */
typedef struct {
    rb_gapped_rows rows;
    const rb_summary *summaries;
    /* Of its deviations, over the columns that each pair shares. They have no data if the other
     * side has no gaps. */
    rb_view sums, squares;
} rb_pair_side;

/* What is asked of every pair. */
typedef struct {
    bool is_covariance;
    bool has_one_operand;
    int64_t least_count;
    int64_t width; /* of the result */

    /* Under --above, NaN takes the place of a pair that is not to be listed. */
    double least_size; /* or 0 */
    bool is_upper;
    int64_t window; /* or 0 */
} rb_corr_terms;

typedef struct {
    rb_corr_terms terms;
    rb_block place;
    bool is_triangle; /* only what lies on and below the tile's diagonal counts */
    const int64_t *row_chromosomes, *col_chromosomes; /* NULL where they do not matter */

    rb_pair_side a, b;
    rb_view products; /* of the deviations */
    rb_view shared;   /* columns; no data unless both sides have gaps */
    bool is_exact;    /* all sums are whole numbers, and so small that nothing rounds */
    /* A sum of squares may be so many times the variance that is left of it. */
    double most_cancellation;

    rb_view values, counts; /* the results; the second may have no data */
    rb_invalid_tally *tally;
} rb_finishing;

/* Each queues its work on the compute stream. */
typedef struct {
    rb_status (*load)(rb_device *device);
    rb_status (*summarise)(rb_device *device, const rb_summarising *call);
    rb_status (*rank)(rb_device *device, const rb_ranking *call);
    rb_status (*make_planes)(rb_device *device, const rb_plane_making *call);
    rb_status (*finish)(rb_device *device, const rb_finishing *call);
} rb_corr_passes;

#ifdef __cplusplus
extern "C" {
#endif
const rb_corr_passes *rb_cpu_corr_passes(void);
const rb_corr_passes *rb_cuda_corr_passes(void);
#ifdef __cplusplus
}
#endif
