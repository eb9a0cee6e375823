/* When a join is partitioned, and what that costs. partition.h describes the method. */
#pragma once

#include "plan/plan.h"

/* A batch is the records that are sorted, or joined, at once. */
int64_t rb_partition_largest_batch(const rb_plan *plan);

/* For a plan that has its stripes and its batch. See `most_copies` there. */
int64_t rb_partition_most_copies(const rb_plan *plan);

/* Of one stripe with all its partners, and the memory for finding those. */
rb_tile_cost rb_partition_cost(const rb_plan *plan);

/* For finding the partners, before the first stripe. */
double rb_partition_sorting_seconds(const rb_plan *plan);

/* `streamed` is the best plan in which each stripe meets all of B. */
bool rb_partition_pays(const rb_plan *partitioned, const rb_plan *streamed);
