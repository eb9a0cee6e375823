#include "api/call.h"

#include "api/caller.h"
#include "base/crew.h"
#include "mpi/host.h"

typedef struct {
    rb_context context;
    rb_world world;
    rb_placement_options device;
    rb_path scratch_folder;
} own_context;

const char *rb_version(void) {
    return RB_VERSION;
}

void rb_mpi_version(char *text, size_t capacity) {
    snprintf(text, capacity, "%s", rb_has_mpi() ? rb_mpi_library().text : "");
}

static rb_status configure(own_context *self, const rb_context_options *options) {
    rb_context *ctx = &self->context;
    ctx->expects_more_jobs = true;
    ctx->log = options->log;
    ctx->progress = options->progress;
    ctx->listener = options->listener;
    self->scratch_folder =
        rb_path_of("%s", options->scratch_folder ? options->scratch_folder : ctx->scratch_folder);
    ctx->scratch_folder = self->scratch_folder.text;
    if (options->threads < 0 || options->threads > RB_MOST_THREADS)
        return rb_fail_usage(ctx, "--threads takes a whole number from 1 to %d", RB_MOST_THREADS);
    if (options->memory < 0) return rb_fail_usage(ctx, "--memory takes a size above 0");
    ctx->threads = options->threads ? options->threads : rb_host_fair_cores(self->world.node_size);
    self->device = (rb_placement_options){.gpus = {options->gpu >= 0, {options->gpu}},
                                          .threads = options->threads,
                                          .is_pedantic = rb_caller_loosens_cublas()};
    return rb_choose(ctx, "--backend", RB_BACKEND_NAMES, options->backend,
                     (int *)&self->device.backend);
}

/* All ranks must make the same plans, so they take the least cap of any. */
static rb_status agree_on_options(own_context *self, int64_t memory) {
    int64_t least[] = {memory ? memory : INT64_MAX, self->device.backend,
                       -(int64_t)self->device.backend};
    rb_world_reduce(&self->world, least, RB_COUNT(least), RB_MIN_INT64);
    self->context.memory = least[0] < INT64_MAX ? least[0] : 0;
    if (least[1] == -least[2]) return RB_OK;
    return rb_fail_usage(&self->context,
                         "the ranks ask for different back ends; give all the same");
}

static rb_status start(own_context *self, const rb_context_options *given) {
    rb_context *ctx = &self->context;
    rb_context_options options = rb_context_defaults();
    RB_TRY(rb_take_options(ctx, &options, given));
    RB_TRY(rb_world_join(ctx, options.communicator, &self->world));
    RB_TRY(rb_world_agree(&self->world, configure(self, &options)));
    RB_TRY(agree_on_options(self, options.memory));
    ctx->world = &self->world;
    ctx->device_options = &self->device;
    return RB_OK;
}

rb_status rb_context_create(const rb_context_options *options, rb_context **ctx) {
    if (!ctx) return RB_ERROR_USAGE;
    own_context *self = calloc(1, sizeof *self);
    *ctx = self ? &self->context : NULL;
    if (!self) return RB_ERROR;
    rb_context_start(*ctx);
    self->context.started = 0;
    return start(self, options);
}

void rb_context_destroy(rb_context *ctx) {
    if (!ctx) return;
    rb_caller_state caller = rb_caller_state_now(ctx);
    rb_crew_dismiss(ctx);
    if (rb_placement_close(ctx) != RB_OK) rb_warn(ctx, "%s", rb_message(ctx).text);
    rb_caller_state_restore(caller);
    rb_world_leave(&((own_context *)ctx)->world);
    free(ctx);
}

const char *rb_context_message(rb_context *ctx) {
    if (!ctx) return "there is no context";
    ctx->shown = rb_message(ctx);
    for (char *at; (at = strstr(ctx->shown.text, RB_NEXT_LINE));) *at = '\n';
    return ctx->shown.text;
}

void rb_context_stop(rb_context *ctx) {
    if (ctx) ctx->stop_cause = "request";
}
