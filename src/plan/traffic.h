/* The bytes that a plan moves. */
#pragma once

#include "plan/plan.h"

typedef struct {
    int64_t read, sent, written, received;
} rb_traffic;

/* Exact byte counts, summed over the ranks. They leave out a list whose length only the run can
 * tell, the bits that pad a packed input, and the row sums that layers merge. */
rb_traffic rb_plan_traffic(const rb_plan *plan);
