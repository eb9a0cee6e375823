/* How a tile's sums pass between the layers of the grid: in bands of rows, each of which one layer
 * completes, and a band in pieces. */
#pragma once

#include "plan/plan.h"

typedef struct {
    rb_shape shape;
    bool is_triangle; /* only what lies on and below the diagonal is needed */
    int bands;
} rb_sums_layout;

/* The bands have equal areas. Some may be empty. */
rb_span rb_band_rows(rb_sums_layout layout, int band);

typedef struct {
    rb_pieces pieces;
    bool is_triangle;
} rb_sums_band;

rb_sums_band rb_band_of(const rb_plan *plan, rb_sums_layout layout, int band);

/* Whole rows or a part of one, less the columns beyond a triangle. It is empty past the last. */
rb_block rb_band_piece(const rb_sums_band *band, int64_t number);

/* Of all its pieces. */
int64_t rb_band_cells(const rb_plan *plan, rb_sums_layout layout, int band);
