/* --verify for a histogram. The rows that were counted apart are recomputed, and each of their
 * counts must be one that rounding can explain. */
#pragma once

#include "verify/check.h"

/* They are the same in every run of a job, since their histograms are merged. */
void rb_choose_rows_apart(const rb_job *job, int64_t *rows);

rb_status rb_check_bins(rb_check *check);
