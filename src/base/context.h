/* All that belongs to one user of rowblock: its ranks, its device, its memory cap, the message of
 * its last failure, where it logs, and whether it is to stop. Nothing outside src/cli is global, so
 * several contexts can live in one process. Objects that can fail carry a pointer to theirs. */
#pragma once

#include "base/common.h"
#include "base/status.h"

#include <pthread.h>

/* After RB_FATAL the process ends, since MPI itself has failed. */
typedef enum { RB_NOTE, RB_WARNING, RB_FATAL } rb_log_kind;

struct rb_context {
    const struct rb_world *world;   /* the communicator; see mpi/world.h */
    struct rb_placement *placement; /* the device, once a job has opened it; see mpi/placement.h */
    int64_t memory;                 /* the cap on a rank's buffers; 0 for a fair share */
    int threads;                    /* for passes over the inputs that come before the plan */

    const char *scratch_folder; /* for a job that has no output to put its scratch files beside */
    const char *virtual_prefix; /* HDF5_VDS_PREFIX, as the HDF5 library sees it; or NULL */

    /* Each may be NULL. `done` rises from 0, and is 1 once that work has ended, in any way. */
    void (*log)(void *listener, rb_log_kind kind, const char *text);
    void (*progress)(void *listener, double done);
    void *listener;

    /* A signal handler may set the cause. A run then saves its work, and gives RB_STOPPED. */
    _Atomic(const char *) stop_cause;
    double started, deadline; /* by rb_now(); the run stops by itself at the second */

    pthread_mutex_t lock;
    rb_message_text message;
};

/* It has no ranks yet, and logs nothing. */
void rb_context_start(rb_context *ctx);

void rb_note(rb_context *ctx, const char *format, ...) RB_PRINTF(2);
void rb_warn(rb_context *ctx, const char *format, ...) RB_PRINTF(2);

/* Call the first as often as you like, with the share that is done, and then the second. */
void rb_show_progress(rb_context *ctx, double done);
void rb_end_progress(rb_context *ctx);

/* Why a run should stop, or NULL. The second gives RB_STOPPED then, with that as its message. */
const char *rb_stop_cause(const rb_context *ctx);
rb_status rb_stop_check(rb_context *ctx);
