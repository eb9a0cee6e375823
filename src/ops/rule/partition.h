/* A partitioned join, for a B that is many times larger than memory.
 *
 * Without it every stripe of A meets all of B. Here a rank first finds each of its stripes'
 * partners, the rows of B that share a key with it, and a stripe then meets only those:
 *
 *   1. The keys of the rank's stripes and the rows of B are sorted together, by key.
 *   2. Each row of B is copied for every stripe that has its key, and the copies are sorted by
 *      stripe.
 *
 * A key that most stripes have would make too many copies. Its rows are kept once, for all stripes.
 * Both sorts run in nameless scratch files, and a resumed run does them again.
 *
 * In a partitioned plan the operation reads B, and the engine does not. `tile.cols` is then the
 * size of a batch: the number of records that are sorted, or joined, at once. */
#pragma once

#include "ops/rule/kernel.h"
#include "plan/plan.h"

/* A record in the scratch files. A row of B follows it, in B's own type. */
typedef struct {
    int64_t group;  /* a key in the first sort, and a round in the second */
    int64_t number; /* of the row in B; or, for a key of A, the complement of its round */
} rb_partner;

static inline int64_t rb_partner_bytes(const rb_job *job) {
    return (int64_t)sizeof(rb_partner) +
           rb_round_up(rb_job_width(job, RB_B) * rb_job_item_bytes(job, RB_B), 8);
}

/* The most stripes that a row of B is copied for. */
int64_t rb_partition_most_copies(const rb_plan *plan);

/* What qsort and the readers allocate for themselves. */
int64_t rb_partition_library_bytes(const rb_plan *plan);

/* The fewest rows of an input to read at once. A read decodes whole chunks, so this limits how
 * often each chunk is decoded. */
static inline int64_t rb_partition_least_rows(const rb_job *job, rb_input input) {
    enum { MOST_READS_OF_CHUNK = 32 };
    return rb_ceil_div(rb_operand_chunk(job->inputs[input]).rows, MOST_READS_OF_CHUNK);
}

/* Replaces a plan that reads B again for each stripe, if partitioning is quicker. Returns false if
 * that plan would be very slow and there is too little memory to partition. */
bool rb_partition_replan(rb_plan *plan);

/* The operation's other hooks. They add nothing to a plan that is not partitioned. */
void *rb_partition_lay_out(const rb_plan *plan, rb_arenas *from);
void rb_partition_release(void *state);
rb_status rb_partition_step(rb_pipeline *pipeline, const rb_step *step, rb_tile tile);
