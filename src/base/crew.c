#include "base/crew.h"

#include "base/context.h"
#include "base/memory.h"

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rb_errand *errand; /* NULL while it waits */
    void *argument;
    bool is_hired;
} crew_member;

struct rb_crew {
    crew_member members[RB_CREW_SIZE];
};

static void *serve(void *argument) {
    crew_member *self = argument;
    pthread_mutex_lock(&self->lock);
    while (self->is_hired) {
        if (!self->errand) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        self->errand(self->argument);
        pthread_mutex_lock(&self->lock);
        self->errand = NULL;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static rb_status hire(rb_context *ctx, crew_member *self) {
    *self = (crew_member){
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .is_hired = true};
    int error = pthread_create(&self->thread, NULL, serve, self);
    if (!error) return RB_OK;
    self->is_hired = false;
    return rb_fail(ctx,
                   "cannot start a thread: %s; lower --threads, or raise the limit on processes "
                   "(ulimit -u)",
                   strerror(error));
}

rb_status rb_crew_assign(rb_context *ctx, int member, rb_errand *errand, void *argument) {
    if (!ctx->crew) RB_TRY(rb_allocate(ctx, &ctx->crew, 1));
    crew_member *self = &ctx->crew->members[member];
    if (!self->is_hired) RB_TRY(hire(ctx, self));
    pthread_mutex_lock(&self->lock);
    self->errand = errand;
    self->argument = argument;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
    return RB_OK;
}

static void await_all(struct rb_crew *crew, bool dismisses) {
    for (int at = 0; crew && at < RB_CREW_SIZE; at++) {
        crew_member *each = &crew->members[at];
        if (!each->is_hired) continue;
        pthread_mutex_lock(&each->lock);
        while (each->errand) pthread_cond_wait(&each->changed, &each->lock);
        each->is_hired = !dismisses;
        pthread_mutex_unlock(&each->lock);
        if (!dismisses) continue;
        pthread_cond_signal(&each->changed);
        pthread_join(each->thread, NULL);
    }
}

void rb_crew_await(rb_context *ctx) {
    await_all(ctx->crew, false);
}

void rb_crew_dismiss(rb_context *ctx) {
    await_all(ctx->crew, true);
    free(ctx->crew);
    ctx->crew = NULL;
}
