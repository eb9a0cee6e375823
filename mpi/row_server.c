#include "mpi/row_server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "mpi/communicator.h"

#include <stdatomic.h>

enum { REQUEST_TAG = 8, REPLY_TAG, PIECE_BYTES = 2 << 20 };

/* A rank asks for one piece at a time, and answers one at a time. It waits for the reply before it
 * asks, so an answer never waits for long. An empty reply says that reading has failed. */
typedef struct rb_serving {
    rb_row_server *server;
    rb_status (*work)(void *argument);
    rb_status status; /* of the work, once it has ended */
    atomic_bool has_ended;

    pthread_mutex_t turn, lock; /* among the fetching threads; and for the next four */
    pthread_cond_t answered;
    enum { IDLE, WANTED, ASKED, ARRIVED, REFUSED } phase;
    rb_row_request wanted;
    void *into;

    /* Used only by the main thread. */
    MPI_Request asking, awaiting, answering;
    void *answer;
    rb_status failure; /* of reading for another rank */
    rb_message_text message;
} serving;

static rb_status fetch_piece(serving *self, rb_row_request request, void *into) {
    pthread_mutex_lock(&self->turn);
    pthread_mutex_lock(&self->lock);
    self->wanted = request;
    self->into = into;
    for (self->phase = WANTED; self->phase < ARRIVED;)
        pthread_cond_wait(&self->answered, &self->lock);
    bool has_arrived = self->phase == ARRIVED;
    self->phase = IDLE;
    pthread_mutex_unlock(&self->lock);
    pthread_mutex_unlock(&self->turn);
    return has_arrived ? RB_OK : RB_STOPPED; /* the owner says why */
}

/* A piece is whole rows or a part of one row, so it has no gaps in `into`. */
rb_status rb_fetch_rows(rb_row_server *self, rb_row_request request, void *into) {
    rb_pieces pieces =
        rb_pieces_of(request.block, (rb_shape){1, 1}, PIECE_BYTES / request.item_bytes);
    char *to = into;
    for (int64_t index = 0; index < pieces.count; index++) {
        request.block = rb_piece(&pieces, index);
        RB_TRY(fetch_piece(self->state, request, to));
        to += rb_cells(request.block) * request.item_bytes;
    }
    return RB_OK;
}

/* Each of these two says whether it has done anything. */
static bool ask(serving *self) {
    const rb_world *world = self->server->world;
    const rb_row_request *wanted = &self->wanted;
    MPI_Status reply;
    int bytes;
    pthread_mutex_lock(&self->lock);
    bool is_new = self->phase == WANTED;
    bool is_over = self->phase == ASKED && rb_mpi_test(world, &self->asking, MPI_STATUS_IGNORE) &&
                   rb_mpi_test(world, &self->awaiting, &reply);
    if (is_new) {
        RB_MPI(world,
               MPI_Irecv(self->into, (int)(rb_cells(wanted->block) * wanted->item_bytes), MPI_BYTE,
                         wanted->owner, REPLY_TAG, world->mpi->all, &self->awaiting));
        RB_MPI(world, MPI_Isend(wanted, sizeof *wanted, MPI_BYTE, wanted->owner, REQUEST_TAG,
                                world->mpi->all, &self->asking));
        self->phase = ASKED;
    } else if (is_over) {
        RB_MPI(world, MPI_Get_count(&reply, MPI_BYTE, &bytes));
        self->phase = bytes > 0 ? ARRIVED : REFUSED;
        pthread_cond_signal(&self->answered);
    }
    pthread_mutex_unlock(&self->lock);
    return is_new || is_over;
}

static bool answer(serving *self) {
    const rb_row_server *server = self->server;
    const rb_world *world = server->world;
    MPI_Status found;
    int has_one;
    if (!rb_mpi_test(world, &self->answering, MPI_STATUS_IGNORE)) return true;
    RB_MPI(world, MPI_Iprobe(MPI_ANY_SOURCE, REQUEST_TAG, world->mpi->all, &has_one, &found));
    if (!has_one) return false;
    rb_row_request request;
    RB_MPI(world, MPI_Recv(&request, sizeof request, MPI_BYTE, found.MPI_SOURCE, REQUEST_TAG,
                           world->mpi->all, MPI_STATUS_IGNORE));
    if (self->failure == RB_OK) {
        self->failure =
            server->read_own(server->argument, request.matrix, request.block, self->answer);
        if (self->failure != RB_OK) self->message = rb_message(world->ctx);
    }
    int bytes = self->failure == RB_OK ? (int)(rb_cells(request.block) * request.item_bytes) : 0;
    RB_MPI(world, MPI_Isend(self->answer, bytes, MPI_BYTE, found.MPI_SOURCE, REPLY_TAG,
                            world->mpi->all, &self->answering));
    return true;
}

static void serve(serving *self) {
    const rb_world *world = self->server->world;
    int64_t ended_and_failed[2] = {0};
    for (double last_move = rb_now(); ended_and_failed[0] < world->size;) {
        MPI_Request vote;
        bool is_over = self->has_ended;
        ended_and_failed[0] = is_over;
        ended_and_failed[1] = self->failure != RB_OK || (is_over && self->status != RB_OK);
        RB_MPI(world, MPI_Iallreduce(MPI_IN_PLACE, ended_and_failed, 2, MPI_INT64_T, MPI_SUM,
                                     world->mpi->all, &vote));
        do {
            if (ask(self) + answer(self) > 0) last_move = rb_now();
            rb_pause_after(rb_now() - last_move);
        } while (!rb_mpi_test(world, &vote, MPI_STATUS_IGNORE));
        if (ended_and_failed[1] > 0 && !world->ctx->stop_cause) world->ctx->stop_cause = "request";
    }
    RB_MPI(world, MPI_Wait(&self->answering, MPI_STATUS_IGNORE));
}

static void *run_work(void *argument) {
    serving *self = argument;
    self->status = self->work(self->server->argument);
    self->has_ended = true;
    return NULL;
}

rb_status rb_serve_rows_during(rb_row_server *self, rb_status (*work)(void *argument)) {
    rb_context *ctx = self->world->ctx;
    RB_SCOPED_MEMORY void *buffer = NULL;
    RB_TRY(rb_world_agree(self->world, rb_host_allocate(ctx, PIECE_BYTES, &buffer)));
    serving state = {self,
                     work,
                     .turn = PTHREAD_MUTEX_INITIALIZER,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .answered = PTHREAD_COND_INITIALIZER,
                     .answering = MPI_REQUEST_NULL,
                     .answer = buffer};
    self->state = &state;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_work, &state);
    if (error) {
        state.status = rb_fail(ctx, "cannot start a thread: %s", strerror(error));
        state.has_ended = true;
    }
    serve(&state);
    if (!error) pthread_join(thread, NULL);
    self->state = NULL;
    return state.failure == RB_OK ? state.status
                                  : rb_fail_with(ctx, state.failure, "%s", state.message.text);
}
