/* The state of one caller of rowblock: its ranks, device, memory cap, last error message, log and
 * stop flag. Nothing outside src/cli is global, so one process can have several contexts. Objects
 * whose calls can fail point to their context. */
#pragma once

#include "base/common.h"
#include "base/status.h"

#include <pthread.h>

struct rb_context {
    const struct rb_world *world;   /* the communicator; see mpi/world.h */
    struct rb_placement *placement; /* the device, once a job has opened it; see mpi/placement.h */
    const struct rb_placement_options *device_options; /* by which a call opens that */
    int64_t memory; /* the cap on a rank's buffers; 0 for a fair share */
    int threads;    /* for passes over the inputs that come before the plan */

    bool expects_more_jobs; /* so it keeps its threads and its small buffers after one */
    struct rb_crew *crew;   /* those threads; see crew.h */

    void *(*lend)(void *lender, int64_t bytes); /* as the running call's options have them */
    void *lender, *lender_stream;

    const char *scratch_folder; /* for a job that has no output to put its scratch files beside */
    const char *virtual_prefix; /* HDF5_VDS_PREFIX, as the HDF5 library sees it; or NULL */

    /* Callbacks, which may be NULL. `done` rises from 0, and is 1 once the work ends or fails. */
    void (*log)(void *listener, rb_log_kind kind, const char *text);
    void (*progress)(void *listener, double done);
    void *listener;

    /* A signal handler may set the cause. A run then saves its work, and gives RB_STOPPED. */
    _Atomic(const char *) stop_cause;
    double started, deadline; /* of a call, by rb_now(); the first is 0 between calls */

    pthread_mutex_t lock;
    rb_message_text message, shown; /* the second as the library's caller has it */
};

/* Initialises a context with no ranks and no log. */
void rb_context_start(rb_context *ctx);

void rb_say(rb_context *ctx, rb_log_kind kind, const char *format, ...) RB_PRINTF(3);
#define rb_note(ctx, ...) rb_say(ctx, RB_NOTE, __VA_ARGS__)
#define rb_warn(ctx, ...) rb_say(ctx, RB_WARNING, __VA_ARGS__)

/* Reports the fraction that is done, as often as you like. Finish with rb_end_progress(). */
void rb_show_progress(rb_context *ctx, double done);
void rb_end_progress(rb_context *ctx);

/* Why a run should stop, or NULL. */
const char *rb_stop_cause(const rb_context *ctx);
/* Returns RB_STOPPED if a run should stop. It leaves no message, which could replace that of a
 * failure on another thread. */
rb_status rb_stop_check(const rb_context *ctx);
/* Once the threads have settled on `status`: gives a stop its message, if this rank knows why. */
rb_status rb_explain_stop(rb_context *ctx, rb_status status);
