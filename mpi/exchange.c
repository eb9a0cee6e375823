#include "mpi/exchange.h"

#include "base/context.h"
#include "mpi/communicator.h"

/* MPI counts are int. Messages are large, since each may wait for a core that the kernel is
 * using. */
#define BROADCAST_BYTES RB_GIB

/* Sums of this size stay in a core's cache. Eight ranks take three times as long with 8 MiB. */
#define REDUCE_BYTES (512 * RB_KIB)

/* Slices take a message for each pair of ranks, which pays only for a few ranks on one host. */
enum { MOST_SLICING_RANKS = 16 };

const char *rb_transport_name(rb_transport transport) {
    static const char *const names[] = {"auto", "nccl", "mpi"};
    return names[transport];
}

rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport) {
    exchange->nccl = NULL;
    if (transport == RB_TRANSPORT_MPI || exchange->world->size == 1) return RB_OK;
    rb_status status = rb_nccl()->open(exchange);
    if (status == RB_OK || transport == RB_TRANSPORT_NCCL) return status;
    rb_note(exchange->world->ctx, "using MPI, since NCCL cannot start: %s",
            rb_message(exchange->world->ctx).text);
    rb_set_message(exchange->world->ctx, "%s", "");
    return RB_OK;
}

void rb_exchange_close(rb_exchange *exchange) {
    if (exchange->nccl) rb_nccl()->close(exchange);
    exchange->nccl = NULL;
}

rb_status rb_exchange_broadcast(rb_exchange *exchange, rb_view to, void *from_root, int root) {
    if (exchange->nccl) return rb_nccl()->broadcast(exchange, to, from_root, root);
    char *host = exchange->world->rank == root ? from_root : exchange->host_buffer;
    int64_t bytes = rb_view_bytes(to);
    for (int64_t done = 0; done < bytes; done += BROADCAST_BYTES)
        rb_world_broadcast(exchange->world, host + done, (int)rb_min(BROADCAST_BYTES, bytes - done),
                           root);
    return rb_device_copy(exchange->device, RB_STREAM_EXCHANGE, to,
                          rb_view_dense(host, to.type, to.rows, to.cols));
}

static MPI_Datatype mpi_type(rb_type type) {
    return type == RB_F32 ? MPI_FLOAT : MPI_DOUBLE;
}

static void reduce_on_host(const rb_world *world, rb_view line, int root) {
    bool is_root = world->rank == root;
    int64_t most = REDUCE_BYTES / rb_type_size(line.type);
    for (int64_t done = 0; done < line.cols; done += most) {
        rb_view part = rb_view_cols(line, (rb_span){done, rb_min(most, line.cols - done)});
        RB_MPI(world,
               MPI_Reduce(is_root ? MPI_IN_PLACE : part.data, is_root ? part.data : NULL,
                          (int)part.cols, mpi_type(line.type), MPI_SUM, root, world->mpi->all));
    }
}

static bool suits_slices(const rb_exchange *exchange) {
    return !exchange->world->spans_hosts && exchange->world->size <= MOST_SLICING_RANKS &&
           exchange->buffer_bytes >= REDUCE_BYTES;
}

/* A reduce-scatter and a gather: in MPI_Reduce most cores wait while a few add, but here every rank
 * adds one slice. Returns the tail of `line` that is too short to slice. */
static rb_view reduce_in_slices(const rb_exchange *exchange, rb_view line, int root) {
    const rb_world *world = exchange->world;
    int ranks = world->size;
    int64_t item_bytes = rb_type_size(line.type);
    int slice = (int)(REDUCE_BYTES / item_bytes / ranks);
    int64_t part = (int64_t)slice * ranks;
    MPI_Datatype type = mpi_type(line.type);
    char *slices = exchange->host_buffer;
    for (; line.cols >= part; line = rb_view_cols(line, (rb_span){part, line.cols - part})) {
        RB_MPI(world, MPI_Alltoall(line.data, slice, type, slices, slice, type, world->mpi->all));
        for (int rank = 1; rank < ranks; rank++)
            RB_MPI(world, MPI_Reduce_local(slices + item_bytes * slice * rank, slices, slice, type,
                                           MPI_SUM));
        RB_MPI(world,
               MPI_Gather(slices, slice, type, line.data, slice, type, root, world->mpi->all));
    }
    return line;
}

rb_status rb_exchange_reduce(rb_exchange *exchange, rb_view tile, int root) {
    if (exchange->nccl) return rb_nccl()->reduce(exchange, tile, root);
    bool is_root = exchange->world->rank == root;
    rb_view line = rb_view_dense(tile.data, tile.type, 1, tile.rows * tile.cols);
    if (exchange->device->backend->is_host) {
        if (suits_slices(exchange)) line = reduce_in_slices(exchange, line, root);
        reduce_on_host(exchange->world, line, root);
        return RB_OK;
    }
    int64_t most = exchange->buffer_bytes / rb_type_size(tile.type);
    rb_status status = RB_OK; /* after a failed copy, still join the other ranks' reductions */
    for (int64_t done = 0; done < line.cols; done += most) {
        rb_view part = rb_view_cols(line, (rb_span){done, rb_min(most, line.cols - done)});
        rb_view host = rb_view_dense(exchange->host_buffer, tile.type, 1, part.cols);
        if (status == RB_OK)
            status = rb_device_copy(exchange->device, RB_STREAM_EXCHANGE, host, part);
        reduce_on_host(exchange->world, host, root);
        if (status == RB_OK && is_root)
            status = rb_device_copy(exchange->device, RB_STREAM_EXCHANGE, part, host);
    }
    return status;
}
