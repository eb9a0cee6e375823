/* A partitioned join, for a B that is many times larger than memory.
 *
 * Without it every stripe of A meets all of B. Here a rank first finds each of its stripes'
 * partners, the rows of B that share a key with it, and a stripe then meets only those:
 *
 *   1. The keys of the rank's stripes and the rows of B are sorted together, by key.
 *   2. Each row of B is copied for every stripe that has its key, and the copies are sorted by
 * stripe.
 *
 * A key that most stripes have would make too many copies. Its rows are kept once, for all stripes.
 * Both sorts run in nameless scratch files, and a resumed run does them again. */
#pragma once

#include "io/store/runs.h"
#include "plan/plan.h"

#include <limits.h>

typedef struct rb_pipeline rb_pipeline;

/* A record in the scratch files. A row of B follows it, in B's own type. */
typedef struct {
    int64_t group; /* a key in the first sort, and a round in the second */
    int64_t number;
} rb_partner;

static inline int64_t rb_partner_bytes(const rb_job *job) {
    return (int64_t)sizeof(rb_partner) +
           rb_round_up(rb_job_width(job, RB_B) * rb_job_item_bytes(job, RB_B), 8);
}

/* The plan's tile has a column for each record of a batch. */
typedef struct {
    char *unsorted, *merging, *incoming; /* a batch each */
    int64_t *rounds;                     /* that have the key in hand */
    rb_number *values;                   /* one for each node of the rule */
} rb_partition_buffers;

rb_partition_buffers rb_partition_lay_out(const rb_plan *plan, rb_arena *host);

/* What qsort and the readers allocate for themselves. */
int64_t rb_partition_library_bytes(const rb_plan *plan);

/* Zeros make one that has not been built. */
typedef struct {
    bool is_open;
    char path[PATH_MAX]; /* that messages name, in the folder of the scratch files */
    rb_runs partners;
    rb_span common, unread; /* of those: the ones for all stripes, and the others */
} rb_partition;

/* For the compute stage. Close it after a failure too. */
rb_status rb_partition_build(rb_partition *self, rb_pipeline *pipeline);
void rb_partition_close(rb_partition *self);

/* Gives a round's partners a batch at a time, in the pipeline's host memory, and at the end an
 * empty batch. Rounds come in order, and `common` starts as the partition's for each. */
rb_status rb_partition_next(rb_partition *self, int64_t round, rb_span *common, rb_view *batch);
