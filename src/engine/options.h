/* The options that all operations have in common. */
#pragma once

#include "engine/prediction.h"
#include "io/stamp.h"
#include "mpi/exchange.h"

typedef struct {
    const char *command_line;
    rb_watch operands; /* file stamps, to notice a changed input; on the first rank */
    const char *output, *report, *timeline; /* paths; the last two may be NULL */
    FILE *out; /* for what a run prints: the plan of a dry run, or a total */
    bool force, resume, no_sync, verify, dry_run;
    double checkpoint, time_limit; /* seconds; 0 for no limit on the time */
    int dry_run_ranks;             /* 0 for as many as there are */
    rb_cluster cluster;
    rb_placement_options placement;
    rb_grid grid;
    rb_transport transport;
} rb_run_options;
