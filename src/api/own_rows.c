/* A call whose arrays are spread over the ranks. Each rank runs a job of its own, for its rows of
 * the result. Its operands have all ranks' rows, and reading another's fetches them. */
#include "api/call.h"

#include "mpi/row_server.h"

typedef struct spread_call spread_call;

typedef struct {
    spread_call *of;
    int number;
    int64_t *starts; /* of each rank's rows, and then their end */
} spread_array;

struct spread_call {
    rb_api_call *call;
    const void *request;
    const rb_world *world;
    const rb_named_matrix *own;
    rb_named_matrix *whole;
    spread_array *arrays;
    rb_row_server server;
};

static rb_status read_own(void *argument, int number, rb_block block, void *into) {
    return rb_matrix_read(&((spread_call *)argument)->own[number], block, into);
}

static rb_status read_whole(const rb_named_matrix *matrix, rb_block block, void *into) {
    const spread_array *array = matrix->owner;
    spread_call *self = array->of;
    int64_t item_bytes = rb_type_size(matrix->matrix.type);
    for (int rank = 0; rank < self->world->size; rank++) {
        rb_span held = {array->starts[rank], array->starts[rank + 1] - array->starts[rank]};
        rb_block part = {rb_overlap(block.rows, held), block.cols};
        if (part.rows.count == 0) continue;
        char *to =
            (char *)into + (part.rows.first - block.rows.first) * block.cols.count * item_bytes;
        part.rows.first -= held.first;
        RB_TRY(rank == self->world->rank
                   ? read_own(self, array->number, part, to)
                   : rb_fetch_rows(&self->server,
                                   (rb_row_request){rank, array->number, part, item_bytes}, to));
    }
    return RB_OK;
}

static rb_status join_rows(spread_call *self, int number) {
    const rb_world *world = self->world;
    spread_array *array = &self->arrays[number];
    rb_named_matrix *whole = &self->whole[number];
    *whole = self->own[number];
    if (self->call->arrays[number].is_replicated) {
        uint64_t checksum = 0;
        RB_TRY(rb_world_agree(world, rb_matrix_checksum(whole, &checksum)));
        return rb_agree_on_digest(world, checksum);
    }
    RB_SCOPED_MEMORY void *heights = NULL;
    RB_TRY(rb_world_gather(world, RB_ALL_RANKS, &whole->matrix.rows, sizeof(int64_t), &heights));
    *array = (spread_array){self, number};
    rb_status status =
        rb_world_agree(world, rb_allocate(world->ctx, &array->starts, world->size + 1));
    if (status != RB_OK || !array->starts) return status;
    for (int rank = 0; rank < world->size; rank++)
        array->starts[rank + 1] = array->starts[rank] + ((const int64_t *)heights)[rank];
    rb_view shape =
        rb_view_dense(NULL, whole->matrix.type, array->starts[world->size], whole->matrix.cols);
    *whole = (rb_named_matrix){whole->name, shape, .ctx = world->ctx, .read = read_whole,
                               .owner = array};
    return RB_OK;
}

static void choose_rows(const spread_call *self) {
    rb_api_call *call = self->call;
    int rank = self->world->rank;
    bool follows_first = call->array_count > 0 && !call->transposes_first &&
                         strcmp(call->operands.items[0], call->arrays[0].name.text) == 0;
    if (follows_first) {
        call->result.rows = (rb_span){self->arrays[0].starts[rank], self->own[0].matrix.rows};
        return;
    }
    call->result.rows = (rb_span){0, 0};
    call->result.part = rank;
    call->result.parts = self->world->size;
}

static rb_status compute(void *argument) {
    spread_call *self = argument;
    return rb_call_compute(self->call, self->request, self->whole);
}

static rb_status spread_and_compute(spread_call *self) {
    rb_context *ctx = self->call->ctx;
    for (int number = 0; number < self->call->array_count; number++)
        RB_TRY(join_rows(self, number));
    choose_rows(self);
    rb_world alone = rb_world_alone(ctx);
    self->server = (rb_row_server){self->world, read_own, self};
    ctx->world = &alone;
    rb_status status = rb_serve_rows_during(&self->server, compute);
    ctx->world = self->world;
    return rb_world_agree(self->world, status);
}

static rb_status check_options(const rb_api_call *call) {
    const rb_run_settings *settings = &call->settings;
    const char *option = settings->output         ? "an output file"
                         : call->options.has_rows ? "--rows"
                         : settings->grid.rows    ? "--grid"
                         : settings->dry_run      ? "--dry-run"
                         : settings->report       ? "--report"
                         : settings->timeline     ? "--timeline"
                         : settings->out          ? "a stream to print to"
                         : call->needs_all_rows   ? "a result that takes all rows together"
                                                  : NULL;
    if (!option) return RB_OK;
    return rb_fail_usage(
        call->ctx, "on several ranks, %s needs the operands and the result to be files", option);
}

rb_status rb_call_compute_own_rows(rb_api_call *call, const void *request,
                                   const rb_named_matrix *matrices) {
    rb_context *ctx = call->ctx;
    spread_call self = {call, request, ctx->world, matrices};
    rb_status status = check_options(call);
    if (status == RB_OK) status = rb_allocate(ctx, &self.whole, call->array_count + 1);
    if (status == RB_OK) status = rb_allocate(ctx, &self.arrays, call->array_count + 1);
    status = rb_world_agree(self.world, status);
    if (status == RB_OK && self.arrays) status = spread_and_compute(&self);
    if (status == RB_OK && call->results)
        rb_world_reduce(self.world, &call->results->total, 1, RB_SUM_INT64);
    for (int at = 0; self.arrays && at < call->array_count; at++) free(self.arrays[at].starts);
    free(self.arrays);
    free(self.whole);
    return status;
}
