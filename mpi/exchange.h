/* Transfers between ranks, by MPI or by NCCL, and the votes that go on beside them. Nothing here
 * blocks between opening and closing, and calls are for the main thread unless they say otherwise.
 *
 * Between ranks that share memory nothing is copied. The sender lends its buffer, MPI carries only
 * the buffer's place, and the send ends when the receiver gives it back. */
#pragma once

#include "kernels/backend.h"
#include "mpi/shared_memory.h"

typedef enum {
    RB_TRANSPORT_AUTO,
    RB_TRANSPORT_NCCL,
    RB_TRANSPORT_MPI,
    RB_TRANSPORT_CUDA_MPI /* an MPI that takes a GPU's memory */
} rb_transport;
#define RB_TRANSPORT_NAMES "auto|nccl|mpi|cuda-mpi"

static inline const char *rb_transport_name(rb_transport transport) {
    static const char *const names[] = {"auto", "nccl", "mpi", "cuda-mpi"};
    return names[transport];
}

static inline bool rb_transport_needs_gpus(rb_transport transport) {
    return transport == RB_TRANSPORT_NCCL || transport == RB_TRANSPORT_CUDA_MPI;
}

/* "NCCL 2.28.3", or NULL in a build without it. */
const char *rb_nccl_library(void);

/* What the MPI library says of CUDA. Open MPI before 5 tells only how it was built, and crashes on
 * a GPU's memory if that support is switched off, or missing from UCX. */
typedef enum { RB_NO_CUDA, RB_CUDA_BUILT_IN, RB_CUDA_ENABLED } rb_cuda_support;

rb_cuda_support rb_mpi_cuda_support(void);

/* Transfers keep their order within a channel, and channels do not wait for each other. */
typedef enum { RB_INPUT_CHANNEL, RB_SUM_CHANNEL, RB_CHANNELS } rb_channel;

enum { RB_MOST_TRANSFERS = 8 }; /* under way in one channel */

/* A send and a receive that go together. One with no bytes is left out. The memory is a GPU's under
 * NCCL, either under CUDA-aware MPI, and otherwise the host's. What goes to a rank that shares
 * memory must lie in `lendable`. */
typedef struct {
    struct {
        void *data;
        int64_t bytes;
        int peer;
    } send, receive;
} rb_transfer;

typedef struct {
    const rb_world *world;
    rb_device *device;
    bool uses[RB_CHANNELS];
    void *probe; /* two words on the device, to try NCCL with */

    rb_shared_memory shared;
    char *lendable; /* this rank's part of that, or NULL */

    /* Counts of transfers. One has arrived when its receive is over, and ended when its send is. */
    int64_t posted[RB_CHANNELS], arrived[RB_CHANNELS], ended[RB_CHANNELS];
    struct rb_requests *requests;
    bool is_nccl, reaches_gpu;
    struct rb_nccl_state *nccl;
    double deadline; /* for NCCL's calls, by rb_now(); infinite once it has started */
} rb_exchange;

/* These three are collective. The caller sets the first four fields, and may share memory before it
 * opens. RB_TRANSPORT_AUTO tries NCCL, and if that fails on any rank, all use MPI and log a note.
 * Close the exchange after a failure too: that ends whatever is under way, and only then may its
 * memory be freed. */
rb_status rb_exchange_share(rb_exchange *exchange, int64_t lendable_bytes);
rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport);
void rb_exchange_close(rb_exchange *exchange);

/* Collective, before waiting for other threads that use the GPU. An NCCL kernel whose peer has
 * given up would hold them up for ever. Only closing may follow. */
void rb_exchange_abort(rb_exchange *exchange);

/* For any thread. */
static inline bool rb_exchange_lends_to(const rb_exchange *exchange, int rank) {
    return rb_shared_memory_of(&exchange->shared, rank) != NULL;
}

/* NCCL takes one transfer at a time in each channel, and pipelines that itself. */
static inline bool rb_exchange_has_room(const rb_exchange *exchange, rb_channel channel) {
    return exchange->posted[channel] - exchange->ended[channel] <
           (exchange->is_nccl ? 1 : RB_MOST_TRANSFERS);
}

rb_status rb_exchange_post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer);

/* Moves the transfers on, and counts them in the order of their posting. */
rb_status rb_exchange_poll(rb_exchange *exchange, rb_channel channel);

/* For any thread, and a transfer that has arrived: where its data lies, and that it is no longer
 * needed. Give it back before RB_MOST_TRANSFERS more are posted. */
void *rb_exchange_received(const rb_exchange *exchange, rb_channel channel, int64_t number);
void rb_exchange_give_back(const rb_exchange *exchange, rb_channel channel, int64_t number);

/* Starts adding up all ranks' votes in place. Make no other collective call until they are in. */
void rb_exchange_vote(rb_exchange *exchange, int64_t *votes, int count);
bool rb_exchange_has_votes(rb_exchange *exchange);

/* Collective. The bytes a second that reach a rank from the next host while all send at once,
 * rounded down to a power of two. It takes at most some hundredths of a second. */
double rb_measure_link(const rb_world *world);

/* Private to mpi/: the calls over NCCL. */
typedef struct {
    rb_status (*open)(rb_exchange *exchange);
    void (*close)(rb_exchange *exchange);
    rb_status (*post)(rb_exchange *exchange, rb_channel channel, rb_transfer transfer);
    rb_status (*test)(rb_exchange *exchange, rb_channel channel, bool *has_ended);
} rb_nccl_calls;

/* NULL in a build without NCCL. */
const rb_nccl_calls *rb_nccl(void);
