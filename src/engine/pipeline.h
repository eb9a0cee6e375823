/* The state of a running plan. Each stage is a blocking loop on its own thread, so they overlap:
 *
 * readers -> loader -> compute -> unloader -> writer -> syncer
 *                        |  ^
 *                        sums, between the layers of a grid
 *
 * Bounded rings of buffers join them. The main thread coordinates, and it alone calls MPI. Inputs
 * that lie on the device need no stage before compute, and a result there needs one after it. */
#pragma once

#include "base/context.h"
#include "checkpoint/work_list.h"
#include "engine/ring.h"
#include "engine/timeline.h"
#include "mpi/exchange.h"
#include "plan/buffers.h"
#include "plan/deliveries.h"
#include "plan/traffic.h"

#include <stdatomic.h>

/* What one rank did. */
struct rb_tally {
    rb_traffic bytes;
    rb_choice ran;       /* the methods used, and the most products for one panel */
    double load_seconds; /* to load the kernels, and perhaps compile them */
    int64_t rows, host_bytes, device_bytes;
    rb_row_sample sample;
    bool fell_back_to_mpi; /* the same on all ranks */

    /* Of the last pipeline alone, since the work list adds these up. */
    int64_t total;
    rb_invalid_tally invalid[2];
};

struct rb_checkpoint {
    /* What the ranks agreed on: before `step`, save the work as it stood at `position`. The
     * position is earlier than the step if the work in between would cost too much to save. */
    int64_t step;
    rb_position position;
    double safe_until;
    rb_side_id file;

    /* What the compute stage had produced by then. */
    int64_t blocks_sent, states_kept, total;
    rb_invalid_tally invalid[2];
    rb_spill provisional;
};

/* checkpoint.h describes the protocol. */
typedef struct {
    pthread_mutex_t step_lock; /* for `steps_begun` and the next checkpoint's step */
    int64_t steps_begun;
    rb_checkpoint next;
    rb_counter saved, passed; /* checkpoints saved by this rank, and by all ranks */
    atomic_bool is_saved, is_synced;

    /* Used only by the main thread. */
    enum { RB_NO_CHECKPOINT, RB_CHECKPOINT_AHEAD, RB_CHECKPOINT_SYNCING } phase;
    int64_t recorded_step;
    double started, next_try, stopping_since;
    bool is_stopping, is_last;
} rb_checkpoints;

/* What the compute stage asks of the sum stage. The view is on the device, and has no gaps. */
typedef struct {
    enum {
        RB_ADD_AT_ROOT, /* which spoils the other layers' sums */
        RB_ADD_IN_BANDS,
        RB_MERGE_EVERYWHERE /* of rb_sum */
    } kind;
    rb_view sums;
    bool is_triangle;
    int root;
} rb_layer_sum;

/* It asks for one at a time. */
typedef struct {
    rb_layer_sum asked;
    rb_counter begun, done;
    atomic_bool is_awaited;
} rb_reduction_request;

enum { RB_SUMS_AHEAD = 4 }; /* the sum stage asks for two receives and two sends at most */

/* What the stages and the main thread share of the transfers; see grid.h. */
typedef struct {
    rb_counter arrived[RB_CHANNELS], ended[RB_CHANNELS];
    _Atomic int64_t shifts_released; /* by the loader */
    _Atomic int64_t sums_asked;      /* by the sum stage */
    rb_transfer sums[RB_SUMS_AHEAD]; /* the last of those */
    rb_reduction_request reduction;

    /* Used only by the main thread. */
    rb_deliveries deliveries;
    rb_delivery next; /* shift to post */
    bool has_next;
    int64_t staged; /* the number of the piece that is on the GPU, to leave by NCCL */
    int pinned;     /* segments of shared memory */
} rb_transfers;

struct rb_pipeline {
    rb_consumer consumer; /* through which the kernel reaches the sink */

    /* Set by the caller. */
    const rb_world *world;
    const rb_plan *plan;
    rb_device *device;
    rb_timeline *timeline;
    rb_work_list *work;
    const rb_store *store; /* NULL unless the job writes in place */
    const rb_result *result;
    rb_transport transport;     /* see rb_exchange_open() */
    rb_spill *spill;            /* for finished work that has no place in the store yet */
    rb_saved_list sums;         /* partial sums that earlier runs saved */
    double share_before, share; /* of the whole job, for its progress; zeros to show none */
    bool is_timed;              /* touch the buffers first, to keep page faults out of the timing */
    rb_tally tally;             /* the run adds to it */

    rb_context *ctx;
    const rb_job *job;
    void *operation_state, *sink_state;
    rb_buffers buffers;
    rb_exchange exchange;
    rb_transfers transfers;
    rb_checkpoints checkpoints;

    rb_ring read_rings[RB_MOST_READERS];     /* each reader -> loader */
    rb_counter steps_loaded, steps_computed; /* loader <-> compute */
    rb_ring outgoing;                        /* compute -> unloader */
    rb_ring write_ring;                      /* unloader -> writer */

    /* How the stages wake the main thread. */
    pthread_mutex_t lock;
    pthread_cond_t wake_up;
    bool is_woken;

    _Atomic int64_t bytes_read, bytes_written;
    _Atomic uint64_t invalid_entry; /* the host epilogue's first, as a tally's `first_complement` */
    _Atomic double terms_done;

    /* Used only by the compute stage. */
    rb_block last_b;                  /* the part of B that the kernel had last */
    double step_pairs, unpaced_pairs; /* pairs not yet counted in `terms_done` */
    double unpaced_seconds;
    int64_t states_kept; /* in `spill`, or on their way there */
    struct {
        rb_step step;
        rb_view sums; /* no data if there is none */
        int64_t count;
    } in_reduction; /* the last tile, while the layers add it up */
};

/* Tells the main thread that it may have something to post, or to vote on. */
static inline void rb_pipeline_wake(rb_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_woken = true;
    pthread_cond_signal(&pipeline->wake_up);
    pthread_mutex_unlock(&pipeline->lock);
}

/* The buffers that the transport can reach. */
static inline const rb_staging *rb_staging_of(const rb_pipeline *pipeline) {
    return pipeline->exchange.reaches_gpu ? &pipeline->buffers.device_staging
                                          : &pipeline->buffers.host_staging;
}

/* Adds the invalid entry that the unload stage has found, if any, to `tally`. */
static inline void rb_add_invalid_entry(const rb_pipeline *pipeline, rb_invalid_tally *tally) {
    if (!pipeline->invalid_entry) return;
    tally->rows[RB_INVALID_ENTRY] = 1;
    tally->first_complement[RB_INVALID_ENTRY] = pipeline->invalid_entry;
}
