/* Runs a plan. Each stage is a plain blocking loop on a thread of its own, so all of them overlap:
 *
 *   readers -> loader -> compute -> unloader -> writer -> syncer
 *
 * Bounded rings of buffers join them. The main thread conducts: it alone calls MPI. */
#pragma once

#include "base/progress.h"
#include "checkpoint/work_list.h"
#include "engine/partition.h"
#include "engine/timeline.h"
#include "mpi/exchange.h"

typedef struct {
    const rb_world *world;
    const rb_plan *plan;
    rb_device *device;
    rb_timeline *timeline;
    rb_work_list *work;
    const rb_output *output; /* open; NULL unless the job writes in place */
    const rb_result *result;

    rb_transport transport; /* see rb_exchange_open() */
    rb_spill *spill;        /* for lists that have no place in the output yet */
    rb_saved_list sums;     /* that earlier runs have saved */
    rb_progress *progress;
    bool is_trial;           /* too short to spread the cost of touching its memory first */
    rb_partition *partition; /* which rb_pipeline_run() provides */
} rb_pipeline_setup;

/* What one rank did. */
typedef struct {
    rb_traffic bytes;
    rb_methods methods;  /* that ran */
    int products;        /* of int8: the most that a panel took */
    double load_seconds; /* for the kernels, which includes compiling a rule */
    int64_t rows, host_bytes, device_bytes;
    rb_pair_count count; /* its pairs, like the flaws, are those of the last pipeline alone */
    rb_invalid_tally invalid[2];
    bool fell_back_to_mpi; /* the same on all ranks */
} rb_tally;

/* Collective: a failure on any rank stops them all, with the same status. Adds to `tally`. */
rb_status rb_pipeline_run(const rb_pipeline_setup *setup, rb_tally *tally);
