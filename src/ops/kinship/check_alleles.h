/* The part of kinship's check that does not trust the job's allele counts. */
#pragma once

#include "verify/check.h"

/* Each rank samples variants of its own. `buffer` holds reading->most_cells values. */
rb_status rb_check_alleles(const rb_check *check, const rb_reading *reading, double *buffer);
