/* Transfers between ranks, by MPI or by NCCL, and the votes that go on beside them. Nothing here
 * blocks between opening and closing, and every call is for the main thread. */
#pragma once

#include "kernels/backend.h"
#include "mpi/world.h"

typedef enum { RB_TRANSPORT_AUTO, RB_TRANSPORT_NCCL, RB_TRANSPORT_MPI } rb_transport;

const char *rb_transport_name(rb_transport transport);

/* "NCCL 2.28.3", or NULL in a build without it. */
const char *rb_nccl_library(void);

/* Transfers keep their order within a channel, and channels do not wait for each other. */
typedef enum { RB_INPUT_CHANNEL, RB_SUM_CHANNEL, RB_CHANNELS } rb_channel;

enum { RB_MOST_TRANSFERS = 8 }; /* under way in one channel */

/* A send and a receive that go together. One with no bytes is left out. The memory is a GPU's under
 * NCCL, and otherwise the host's. */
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

    int64_t posted[RB_CHANNELS], ended[RB_CHANNELS];
    struct rb_requests *requests;
    bool is_nccl;
    void *communicators[RB_CHANNELS]; /* NCCL's */
    double deadline; /* for NCCL's calls, by rb_now(); infinite once it has started */
} rb_exchange;

/* Both are collective. The caller sets the first four fields. RB_TRANSPORT_AUTO tries NCCL, and if
 * that fails on any rank, all use MPI and log a note. Close the exchange after a failure too: that
 * ends whatever is under way, and only then may its memory be freed. */
rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport);
void rb_exchange_close(rb_exchange *exchange);

/* NCCL takes one transfer at a time in each channel, and pipelines that itself. */
static inline bool rb_exchange_has_room(const rb_exchange *exchange, rb_channel channel) {
    return exchange->posted[channel] - exchange->ended[channel] <
           (exchange->is_nccl ? 1 : RB_MOST_TRANSFERS);
}

rb_status rb_exchange_post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer);

/* Moves the transfers on, and counts those that have ended, in the order of their posting. */
rb_status rb_exchange_poll(rb_exchange *exchange, rb_channel channel);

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
