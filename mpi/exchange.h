/* Moves blocks between the ranks' devices: by NCCL, or by MPI, which reaches a GPU through a
 * pinned host buffer. Every call is collective, and for the main thread. */
#pragma once

#include "kernels/backend.h"
#include "mpi/world.h"

typedef enum { RB_TRANSPORT_AUTO, RB_TRANSPORT_NCCL, RB_TRANSPORT_MPI } rb_transport;

const char *rb_transport_name(rb_transport transport);

/* "NCCL 2.28.3", or NULL in a build without it. */
const char *rb_nccl_library(void);

typedef struct {
    const rb_world *world;
    rb_device *device;
    void *host_buffer, *device_buffer; /* owned by the caller */
    int64_t buffer_bytes;
    void *nccl;      /* a communicator, or NULL for MPI */
    double deadline; /* for NCCL's calls, by rb_now(); infinite once it has started */
} rb_exchange;

/* The caller sets the first five fields. RB_TRANSPORT_AUTO tries NCCL, and if that fails on any
 * rank, all use MPI and log a note. Close the exchange after a failure too. */
rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport);
void rb_exchange_close(rb_exchange *exchange);

/* If a broadcast or a reduction fails on one rank, the others get RB_OK or RB_CANCELLED: none
 * hangs. */

/* Fills the row-major `to`, which fits the buffers, from the host memory of rank `root`. */
rb_status rb_exchange_broadcast(rb_exchange *exchange, rb_view to, void *from_root, int root);

/* Adds up every rank's `tile`, which has no gaps, in the tile of rank `root`. */
rb_status rb_exchange_reduce(rb_exchange *exchange, rb_view tile, int root);

/* Private to mpi/: the same calls over NCCL. */
typedef struct {
    rb_status (*open)(rb_exchange *exchange);
    void (*close)(rb_exchange *exchange);
    rb_status (*broadcast)(rb_exchange *exchange, rb_view to, void *from_root, int root);
    rb_status (*reduce)(rb_exchange *exchange, rb_view tile, int root);
} rb_nccl_calls;

/* NULL in a build without NCCL. */
const rb_nccl_calls *rb_nccl(void);
