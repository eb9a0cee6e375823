/* The state of a plan that is being run. Each stage is a plain blocking loop on a thread of its
 * own, so all of them overlap:
 *
 *   readers -> loader -> compute -> unloader -> writer -> syncer
 *
 * Bounded rings of buffers join them. The main thread conducts, and it alone calls MPI. */
#pragma once

#include "base/context.h"
#include "checkpoint/work_list.h"
#include "engine/ring.h"
#include "engine/timeline.h"
#include "mpi/exchange.h"
#include "plan/buffers.h"
#include "plan/schedule.h"

#include <stdatomic.h>

/* What one rank did. */
struct rb_tally {
    rb_traffic bytes;
    rb_choice ran;       /* every method, and the most products that a panel took */
    double load_seconds; /* for the kernels, which may include compiling them */
    int64_t rows, host_bytes, device_bytes;
    rb_row_sample sample;
    bool fell_back_to_mpi; /* the same on all ranks */

    /* Of the last pipeline alone, since the work list adds these up. */
    int64_t total;
    rb_invalid_tally invalid[2];
};

struct rb_checkpoint {
    /* What the ranks agreed on. The work is saved before `step`, as it was at `position`. That lies
     * earlier where what has been done since then would cost too much to save. */
    int64_t step;
    rb_position position;
    double safe_until;
    rb_side_id file;

    /* What the compute stage had come to. */
    int64_t blocks_sent, states_kept, total;
    rb_invalid_tally invalid[2];
    rb_spill provisional;
};

/* checkpoint.h describes the protocol. */
typedef struct {
    pthread_mutex_t gate; /* for `steps_begun` and the next checkpoint's step */
    int64_t steps_begun;
    rb_checkpoint next;
    rb_counter saved, passed; /* checkpoints: by this rank, and by all */
    atomic_bool is_saved, is_synced;

    /* The main thread's own. */
    enum { RB_NO_CHECKPOINT, RB_CHECKPOINT_AHEAD, RB_CHECKPOINT_SYNCING } phase;
    int64_t recorded_step;
    double started, next_try, stopping_since;
    bool is_stopping, is_last;
} rb_checkpoints;

struct rb_pipeline {
    rb_consumer consumer; /* through which the kernel reaches the sink */

    /* What the caller gives. */
    const rb_world *world;
    const rb_plan *plan;
    rb_device *device;
    rb_timeline *timeline;
    rb_work_list *work;
    const rb_store *store; /* NULL unless the job writes in place */
    const rb_result *result;
    rb_transport transport;     /* see rb_exchange_open() */
    rb_spill *spill;            /* for finished work that has no place in the store yet */
    rb_saved_list sums;         /* that earlier runs have saved */
    double share_before, share; /* of the whole job, for its progress; zeros to show none */
    bool is_timed;  /* its memory is touched first, so that a short run times the rest */
    rb_tally tally; /* which is added to */

    rb_context *ctx;
    const rb_job *job;
    void *operation_state, *sink_state;
    rb_buffers buffers;
    rb_exchange exchange;
    rb_checkpoints checkpoints;

    rb_ring read_rings[RB_MOST_READERS];     /* each reader -> loader */
    rb_counter steps_loaded, steps_computed; /* loader <-> compute */
    rb_ring outgoing;                        /* compute -> unloader */
    rb_ring write_ring;                      /* unloader -> writer */

    /* The stages' news for the main thread. */
    pthread_mutex_t lock;
    pthread_cond_t news;
    const struct rb_transfer *transfer; /* that a stage has begun, or NULL */
    rb_counter transfers_done;
    int64_t transfers_begun;

    _Atomic int64_t bytes_read, bytes_sent, bytes_written;
    _Atomic uint64_t invalid_entry; /* as in a tally: the first that the host's epilogue found */
    _Atomic double terms_done;

    /* The compute stage's own. */
    rb_block last_b;                  /* the part of B that the kernel had last */
    double step_pairs, unpaced_pairs; /* not yet in the progress */
    int64_t states_kept;              /* in `spill`, or on their way there */
};

/* Has the main thread vote at once. */
static inline void rb_pipeline_wake(rb_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    pthread_cond_signal(&pipeline->news);
    pthread_mutex_unlock(&pipeline->lock);
}

/* Adds what the unloader has found so far to the compute stage's tally. */
static inline void rb_add_invalid_entry(const rb_pipeline *pipeline, rb_invalid_tally *tally) {
    if (!pipeline->invalid_entry) return;
    tally->rows[RB_INVALID_ENTRY] = 1;
    tally->first_complement[RB_INVALID_ENTRY] = pipeline->invalid_entry;
}
