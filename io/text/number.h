/* Parses one cell of a table. */
#pragma once

#include "base/type.h"
#include "io/text/row.h"

typedef enum {
    RB_CELL_NUMBER,
    RB_CELL_WORD, /* NA, inf, true and the like, which may also be a name */
    RB_CELL_TEXT,
    RB_CELL_MISFIT, /* a number that the type cannot hold */
} rb_cell_kind;

typedef struct {
    rb_cell_kind kind;
    char mark; /* its decimal point or comma, or 0 */
} rb_cell_reading;

/* Stores the cell as entry `at` of `values`. `missing` is one more word for NaN, or NULL. */
rb_cell_reading rb_cell_read(rb_cell cell, const char *missing, rb_type type, void *values,
                             int64_t at);

/* Whether the mark might also set thousands apart, as in 1,234. */
bool rb_cell_may_be_grouped(rb_cell cell);

/* Whether text is a number as it is shown to people: 1,234.5 or $5 or 12% or (3) or <0.1. */
bool rb_cell_is_formatted(rb_cell cell);
