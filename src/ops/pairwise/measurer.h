/* Recomputes a few whole rows, or columns, of a block of distances. */
#pragma once

#include "ops/pairwise/plain.h"

/* Up to `most_side` rows of A or of B. */
typedef struct {
    rb_operand operand;
    rb_span span;
    rb_plain_row *rows;
    rb_plain_sums *sums; /* span.count x RB_LINES: each row against the other side's lines */
} rb_measured_side;

/* The sampled rows of A or of B. */
typedef struct {
    int64_t numbers[RB_LINES];
    rb_plain_row rows[RB_LINES];
} rb_measured_lines;

typedef struct {
    const rb_job *job;
    rb_reading reading;
    int threads;
    rb_measured_side sides[2];
    rb_measured_lines lines[2];
    double *line_entries;
    double *values, *spare; /* most_cells each; the caller may use them between calls */
    void *memory;
} rb_measurer;

/* Close it after a failure too. */
rb_status rb_measurer_open(rb_measurer *self, const rb_check *check);
void rb_measurer_close(rb_measurer *self);

/* Each reads the rows that it takes. */
rb_status rb_measurer_take_side(rb_measurer *self, rb_input input, rb_span span);
rb_status rb_measurer_take_lines(rb_measurer *self, rb_input input, const int64_t *numbers);

/* Measures every row of one side against the lines of the other. */
rb_status rb_measurer_measure(rb_measurer *self, rb_input input);
rb_plain_value rb_measurer_value(const rb_measurer *self, rb_input input, int64_t row, int line);
