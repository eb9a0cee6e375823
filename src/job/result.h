/* What a job leaves in its output file. */
#pragma once

#include "io/formats/hdf5/skeleton.h"
#include "job/job.h"

/* The places of a search's datasets. */
enum { RB_INDICES, RB_VALUES, RB_DIAGONAL, RB_MOST_DATASETS };

typedef struct {
    rb_dataset datasets[RB_MOST_DATASETS];
    int count;
} rb_result;

/* `pairs` is the length of a list, which only the run can tell. */
rb_result rb_result_of(const rb_job *job, int64_t pairs);

/* Gives the skeleton the names of the result's rows and columns, where the operands have them. */
void rb_result_add_names(const rb_job *job, rb_skeleton *skeleton);

int64_t rb_result_bytes(const rb_result *result);

/* What the job writes, as far as that is known before the run: 0 for a list. */
int64_t rb_job_result_bytes(const rb_job *job);

/* Where the pair lies in a condensed matrix of `n` rows, for row < col. */
static inline int64_t rb_condensed_place(int64_t n, int64_t row, int64_t col) {
    return row * n - row * (row + 1) / 2 + (col - row - 1);
}
