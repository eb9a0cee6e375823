/* Runs a plan. Each stage is a plain blocking loop on a thread of its own, so all of them overlap:
 *
 *   readers -> loader -> compute -> unloader -> writer
 *
 * Bounded rings of buffers join them. The main thread conducts: it alone calls MPI. */
#ifndef RB_ENGINE_PIPELINE_H
#define RB_ENGINE_PIPELINE_H

#include "engine/pair_list.h"
#include "mpi/exchange.h"

typedef struct {
    const rb_world *world;
    const rb_plan *plan;
    rb_device *device;
    rb_transport transport;
    rb_timeline *timeline;

    /* Where the result goes: to one of these, or under --count to neither. */
    rb_output *output; /* open; the pipeline finishes it */
    const rb_result *result;
    rb_pair_list *pair_list;
} rb_pipeline_setup;

/* What one rank did. */
typedef struct {
    rb_traffic bytes;
    rb_methods methods;  /* that ran */
    double load_seconds; /* for the kernels, which includes compiling a rule */
    rb_pair_count count;
    rb_flaw_tally flaws[2];
} rb_tally;

/* Collective: a failure on any rank stops them all, with the same status. */
rb_status rb_pipeline_run(const rb_pipeline_setup *setup, rb_tally *tally);

#endif
