/* The options that all operations have in common. */
#pragma once

#include "engine/prediction.h"
#include "io/stamp.h"
#include "job/in_memory.h"
#include "mpi/exchange.h"

typedef struct {
    int count, ranks[RB_MOST_RANK_COUNTS];
} rb_rank_counts;

typedef struct {
    const char *command_line;
    rb_watch operands; /* file stamps, to notice a changed input; on the first rank */
    const char *output, *report, *timeline; /* paths; the last two may be NULL */
    rb_memory_store *memory;                /* in place of `output`, or NULL */
    int64_t *total;                         /* gets that of a job with no datasets; or NULL */
    FILE *out; /* for the plan of a dry run; and for a total, if it is not NULL */
    bool force, resume, no_sync, verify, dry_run;
    double checkpoint, time_limit; /* seconds; 0 for no limit on the time */
    rb_rank_counts dry_run_ranks;  /* none for as many as there are */
    rb_cluster cluster;
    rb_placement_options placement;
    rb_grid grid;
    rb_transport transport;
} rb_run_settings;
