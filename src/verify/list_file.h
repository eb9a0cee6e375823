/* The result of a search, read as one long list of pairs. */
#pragma once

#include "verify/check.h"

typedef struct {
    const rb_job *job;
    rb_operand indices;         /* absent where pairs are only counted */
    rb_operand values, records; /* at most one of these */
    int64_t length;             /* of lists with `places`, every place of every row */
} rb_list_file;

/* Opens the file, if there is one, and checks that this rank's share of it is in range and in
 * order. Then chooses the rows to recompute, if there are any. Close it after a failure too. */
rb_status rb_list_file_start(rb_list_file *self, const rb_check *check, int64_t *lines,
                             bool *has_lines);
void rb_list_file_close(rb_list_file *self);

enum { RB_MOST_READ_PAIRS = 1024 };

/* Reads as many of `span` as one call can, and cuts `span` down to those. */
rb_status rb_list_file_read(const rb_list_file *self, rb_span *span, rb_pair *pairs);

/* A part of the list that holds all of a row's pairs among `cols`, and perhaps its others. */
rb_status rb_list_file_find(const rb_list_file *self, int64_t row, rb_span cols, rb_span *found);

/* Sets `listed` to a row's values in the list for `cols`, and to NaN where it has none. */
rb_status rb_list_file_fetch(const rb_list_file *self, int64_t row, rb_span cols, double *listed);

/* Where pairs are only counted: fails unless a line's count lies from `least` to `most`. */
rb_status rb_judge_count(const rb_check *check, int line, int64_t least, int64_t most);
