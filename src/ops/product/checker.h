/* The state and the buffers of a product's check. */
#pragma once

#include "ops/product/check_region.h"

/* Sums over a row after subtracting its first entry, so that a large offset causes no
 * cancellation. */
typedef struct {
    rb_wide sum, squares, not_finite;
} rb_row_sums;

typedef struct {
    const rb_world *world;
    rb_region region;
    rb_operand result;
    rb_verdict verdict;

    rb_reading reading;
    void *memory;
    double *values, *init_values; /* most_cells each */
    rb_row_sums *row_sums;
    rb_row_total *totals;
} rb_checker;

/* The caller sets `self->world` and `self->region.job`. Close it after a failure too. */
rb_status rb_checker_open(rb_checker *self, const rb_check *check);
void rb_checker_close(rb_checker *self);

/* This rank's share of the depth, divided into ranges of columns that fit the buffers. */
rb_pieces rb_checker_depths(const rb_checker *self);

/* Collective. Adds up an array, or structs, of rb_wide values over the ranks. */
void rb_checker_sum_over_ranks(const rb_checker *self, void *sums, int64_t bytes);

/* Collective. Finds the statistics of one side's rows. */
rb_status rb_checker_summarise_rows(rb_checker *self, rb_input input);
