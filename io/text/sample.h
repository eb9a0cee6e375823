/* A summary of a table's first rows, for guessing from. Private to this folder. */
#pragma once

#include "io/text/heading.h"
#include "io/text/number.h"

enum { RB_SAMPLE_ROWS = 1000, RB_SAMPLE_COLS = 16 };

typedef struct {
    double value; /* NaN for text */
    rb_cell_kind kind;
    bool is_whole;         /* as it is written: 3, and not 3.0 */
    uint8_t padded_digits; /* before any mark, if they begin with a needless 0 */
} rb_sampled_cell;

/* Labels of several cells count as one cell, the name. */
typedef struct {
    int64_t line;
    rb_text shown;                         /* the start of the line, for messages */
    int64_t count, used;                   /* as in rb_row */
    rb_sampled_cell cells[RB_SAMPLE_COLS]; /* the first few */

    /* The first cell stands apart, since it may be a name. */
    struct {
        rb_heading heading;
        bool is_empty, is_quoted, has_digit;
        bool is_no_name;   /* several numbers, or an open quote: a wrong separator */
        bool is_formatted; /* a number as it is shown to people, such as 1,234 or $5 */
    } first;
    struct {
        int64_t numbers, texts, quoted, fractions;
        rb_heading heading; /* of the second cell */
        int64_t id_column;  /* the first whose cell would head IDs, or 0 */
        double largest;
        bool repeats_text; /* of its first cell, or of the one before */
    } rest;
    bool has_placeholders; /* its only text is placeholders for values: ?, <0.5, or ND twice */
} rb_sampled_row;

/* Comments and empty rows are left out. */
typedef struct {
    rb_sampled_row rows[RB_SAMPLE_ROWS];
    int count;
    rb_sampled_row comment; /* the last above the values, without its #; line 0 if there is none */
    bool comment_is_prose;
    char stated_separator; /* by a first line such as sep=; which is meant for Excel */
    rb_labels labels;      /* if the header announces several */
} rb_sample;

/* Splits at the dialect's separator. After a failure, the sample holds the rows before it. */
rb_status rb_sample_read(rb_context *ctx, const char *path, const rb_dialect *dialect,
                         rb_sample *sample);

static inline bool rb_is_fraction(rb_sampled_cell cell) {
    return cell.kind == RB_CELL_NUMBER && !cell.is_whole;
}
