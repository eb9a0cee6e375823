/* A summary of a table's first rows, for guessing from. Private to this folder. */
#ifndef RB_IO_TEXT_SAMPLE_H
#define RB_IO_TEXT_SAMPLE_H

#include "io/text/dialect.h"
#include "io/text/number.h"

enum { RB_SAMPLE_ROWS = 1000 };

/* The first cell stands apart, since it may be a name. */
typedef struct {
    int64_t line;
    int64_t count, used; /* as in rb_row */
    struct {
        rb_cell_kind kind;
        bool is_empty, is_quoted;
        bool is_no_name; /* but numbers, or a quote and more: a sign of a wrong separator */
        double value;
    } first;
    struct {
        int64_t numbers, texts, quoted, fractions;
        bool count_up; /* as whole numbers, by ones, from `start` */
        double start, largest;
    } rest;
} rb_sampled_row;

/* Comments and empty rows are left out. */
typedef struct {
    rb_sampled_row rows[RB_SAMPLE_ROWS];
    int count;
    rb_sampled_row comment; /* the last above the rows, without its #; line 0 if there is none */
} rb_sample;

/* Cuts by the dialect's separator. After a failure, the sample holds the rows before it. */
rb_status rb_sample_read(const char *path, const rb_dialect *dialect, rb_sample *sample);

#endif
