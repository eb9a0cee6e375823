#include "engine/coordinator.h"

#include "base/clock.h"
#include "base/context.h"
#include "base/crew.h"
#include "engine/checkpoint.h"
#include "engine/grid.h"
#include "engine/stages.h"

#include <sched.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, MOST_STAGES = RB_MOST_READERS + RB_MOST_TOUCHERS + 6 };
_Static_assert((int)MOST_STAGES <= (int)RB_CREW_SIZE, "each stage needs a thread");

#define TICK_SECONDS 0.1
#define SHORTEST_TICK_SECONDS 0.002

/* MPI moves a message only while both ends poll. So for this long after a transfer has moved, a
 * rank whose device is waiting polls without rest. */
#define EAGER_SECONDS 0.02

/* A small job on a GPU takes less time than waking its stages in turn would, so they start by
 * polling. */
#define POLLING_SECONDS 1e-3

/* Votes are integers, so progress is sent as a fraction times this. */
#define PROGRESS_PARTS 1e12

typedef struct coordinator coordinator;

typedef struct {
    coordinator *coordinator;
    rb_stage *stage;
    int number;
} worker;

struct coordinator {
    rb_pipeline *pipeline;
    worker workers[MOST_STAGES];
    int started;
    double last_move; /* of a transfer */
    double polled_until;

    /* Under the pipeline's lock. */
    int finished;
    rb_status status; /* the first failure on this rank */
    rb_message_text message;
};

static void note_outcome(coordinator *self, rb_status status, int finished) {
    pthread_mutex_lock(&self->pipeline->lock);
    self->finished += finished;
    if (self->status == RB_OK && status != RB_OK && status != RB_CANCELLED) {
        self->status = status;
        self->message = rb_message(self->pipeline->ctx);
    }
    pthread_mutex_unlock(&self->pipeline->lock);
    rb_pipeline_wake(self->pipeline);
}

static void work(void *argument) {
    const worker *own = argument;
    note_outcome(own->coordinator, own->stage(own->coordinator->pipeline, own->number), 1);
}

static rb_status start_stage(coordinator *self, rb_stage *stage, int number) {
    worker *own = &self->workers[self->started];
    *own = (worker){self, stage, number};
    RB_TRY(rb_crew_assign(self->pipeline->ctx, self->started, work, own));
    self->started++;
    return RB_OK;
}

/* Loading the kernels, reading and pinning each take a while, so they start together. */
static rb_status start_stages(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    const rb_plan *plan = pipeline->plan;
    RB_TRY(start_stage(self, rb_stage_compute, 0));
    for (int reader = 0; rb_plan_loads(plan) && reader < plan->readers; reader++)
        RB_TRY(start_stage(self, rb_stage_read, reader));
    RB_TRY(rb_grid_pin(pipeline));
    if (rb_plan_loads(plan)) RB_TRY(start_stage(self, rb_stage_load, 0));
    if (rb_plan_sums_across_ranks(plan)) RB_TRY(start_stage(self, rb_stage_sum, 0));
    if (plan->stores_on_device) return start_stage(self, rb_stage_store_on_device, 0);
    RB_TRY(start_stage(self, rb_stage_unload, 0));
    RB_TRY(start_stage(self, rb_stage_write, 0));
    for (int number = 0; number < rb_touchers_of(pipeline); number++)
        RB_TRY(start_stage(self, rb_stage_touch, number));
    return pipeline->work->output ? start_stage(self, rb_stage_sync, 0) : RB_OK;
}

typedef struct {
    int64_t failed, finished, progress;
    rb_checkpoint_votes checkpoint;
} vote_counts;

/* Computing and writing each count for as much as the model expects them to take. */
static double share_done(const rb_pipeline *pipeline) {
    const rb_estimate *seconds = &pipeline->plan->estimate;
    double writing = seconds->write / fmax(seconds->read + seconds->compute + seconds->write, 1e-9);
    double bytes = (double)rb_sink_cost_of(pipeline->job).bytes;
    return (1 - writing) * pipeline->terms_done / fmax(rb_job_terms(pipeline->job), 1) +
           writing * (double)pipeline->bytes_written / fmax(bytes, 1);
}

/* Sleeps, unless a stage has had news since the last call. */
static void rest(rb_pipeline *pipeline, double seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += (long)(seconds * NANOSECONDS);
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS;
    deadline.tv_nsec %= NANOSECONDS;
    pthread_mutex_lock(&pipeline->lock);
    if (!pipeline->is_woken && seconds > 0)
        pthread_cond_timedwait(&pipeline->wake_up, &pipeline->lock, &deadline);
    pipeline->is_woken = false;
    pthread_mutex_unlock(&pipeline->lock);
    if (seconds <= 0) sched_yield();
}

static vote_counts own_outcome(coordinator *self) {
    pthread_mutex_lock(&self->pipeline->lock);
    vote_counts vote = {self->status != RB_OK, self->finished == self->started};
    pthread_mutex_unlock(&self->pipeline->lock);
    return vote;
}

/* Moves the transfers on, and rests for at most `seconds` if they did not move. */
static void poll_once(coordinator *self, double seconds) {
    rb_pipeline *pipeline = self->pipeline;
    bool has_moved = false;
    rb_status status = own_outcome(self).failed ? RB_OK : rb_grid_progress(pipeline, &has_moved);
    if (status != RB_OK) note_outcome(self, status, 0);
    if (has_moved) self->last_move = rb_now();
    double waited = rb_now() - self->last_move;
    if (rb_grid_is_busy(pipeline)) seconds = fmin(seconds, rb_polling_interval(waited));
    if (waited < EAGER_SECONDS && rb_grid_is_awaited(pipeline)) seconds = 0;
    if (rb_now() < self->polled_until) seconds = 0;
    if (!has_moved) rest(pipeline, seconds);
}

/* Polls until a stage has news or a tick has passed, and then until all ranks have voted. */
static vote_counts hold_vote(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    double tick = rb_now() + fmin(TICK_SECONDS, fmax(rb_work_interval(pipeline->work) / 4,
                                                     SHORTEST_TICK_SECONDS));
    vote_counts votes = own_outcome(self);
    while (!votes.failed && !votes.finished && !pipeline->checkpoints.is_saved && rb_now() < tick) {
        poll_once(self, tick - rb_now());
        votes = own_outcome(self);
    }
    votes.progress = (int64_t)(share_done(pipeline) * PROGRESS_PARTS);
    votes.checkpoint = rb_checkpoint_vote(pipeline);
    rb_exchange_vote(&pipeline->exchange, (int64_t *)&votes, sizeof votes / sizeof(int64_t));
    double since = rb_now();
    do poll_once(self, rb_polling_interval(rb_now() - since));
    while (!rb_exchange_has_votes(&pipeline->exchange));
    return votes;
}

/* The voting loop. It returns RB_OK once all ranks have finished or a stage has failed on any; the
 * stage's status is in `self`. Any other status comes from a checkpoint, and all ranks get it. */
static rb_status coordinate(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    for (;;) {
        vote_counts votes = hold_vote(self);
        if (votes.failed > 0 || votes.finished == pipeline->world->size) return RB_OK;
        RB_TRY(rb_checkpoint_advance(pipeline, votes.checkpoint));
        double done =
            pipeline->share_before + pipeline->share * (double)votes.progress / PROGRESS_PARTS;
        if (pipeline->share > 0) rb_show_progress(pipeline->ctx, done);
    }
}

static void connect_stages(rb_pipeline *pipeline) {
    const rb_buffers *buffers = &pipeline->buffers;
    pipeline->operation_state = buffers->operation_state;
    pipeline->sink_state = buffers->sink_state;
    for (int64_t reader = 0; reader < pipeline->plan->readers; reader++)
        pipeline->read_rings[reader] =
            rb_ring_of((rb_slots){rb_slot(buffers->read_pieces, reader * RB_READ_SLOTS),
                                  buffers->read_pieces.stride, RB_READ_SLOTS});
    pipeline->steps_loaded = pipeline->steps_computed = RB_COUNTER_ZERO;
    pipeline->outgoing = rb_ring_of(buffers->outgoing);
    pipeline->write_ring = rb_ring_of(buffers->write_pieces);
    rb_checkpoints_start(&pipeline->checkpoints);
}

static void start_polling(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    rb_counter *awaited[] = {&pipeline->steps_loaded, &pipeline->outgoing.filled,
                             &pipeline->write_ring.filled};
    self->polled_until = rb_now() + POLLING_SECONDS;
    for (int at = 0; at < RB_COUNT(awaited); at++) awaited[at]->polled_until = self->polled_until;
    for (int reader = 0; reader < pipeline->plan->readers; reader++)
        pipeline->read_rings[reader].filled.polled_until = self->polled_until;
}

static void stop_stages(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    for (int reader = 0; reader < pipeline->plan->readers; reader++)
        rb_ring_cancel(&pipeline->read_rings[reader]);
    rb_counter_cancel(&pipeline->steps_loaded);
    rb_counter_cancel(&pipeline->steps_computed);
    for (rb_channel channel = 0; channel < RB_CHANNELS; channel++) {
        rb_counter_cancel(&pipeline->transfers.arrived[channel]);
        rb_counter_cancel(&pipeline->transfers.ended[channel]);
    }
    rb_counter_cancel(&pipeline->transfers.reduction.begun);
    rb_counter_cancel(&pipeline->transfers.reduction.done);
    rb_ring_cancel(&pipeline->outgoing);
    rb_ring_cancel(&pipeline->write_ring);
    rb_counter_cancel(&pipeline->checkpoints.saved);
    rb_counter_cancel(&pipeline->checkpoints.passed);
    rb_exchange_abort(&pipeline->exchange);
    (pipeline->ctx->expects_more_jobs ? rb_crew_await : rb_crew_dismiss)(pipeline->ctx);
    rb_spill_drop(&pipeline->checkpoints.next.provisional);
    if (pipeline->job->operation->release)
        pipeline->job->operation->release(pipeline->operation_state);
}

static rb_status run_stages(coordinator *self) {
    rb_pipeline *pipeline = self->pipeline;
    RB_TRY(rb_grid_open(pipeline));
    if (pipeline->is_timed) rb_buffers_touch(pipeline->plan, &pipeline->buffers);
    if (pipeline->transport == RB_TRANSPORT_AUTO && !pipeline->exchange.is_nccl)
        pipeline->tally.fell_back_to_mpi = true;
    connect_stages(pipeline);
    if (!pipeline->device->backend->is_host) start_polling(self);
    note_outcome(self, start_stages(self), 0);
    rb_status status = coordinate(self);
    stop_stages(self);
    /* Only a rank that was asked to stop knows why. */
    return status == RB_STOPPED ? rb_stop_check(pipeline->ctx) : status;
}

rb_status rb_pipeline_run(rb_pipeline *pipeline) {
    coordinator self = {pipeline};
    rb_tally *tally = &pipeline->tally;
    pipeline->ctx = pipeline->world->ctx;
    pipeline->job = pipeline->plan->job;
    pipeline->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_condattr_t clock; /* one that nobody can set back */
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&pipeline->wake_up, &clock);
    tally->total = 0;
    memset(tally->invalid, 0, sizeof tally->invalid);
    note_outcome(&self, run_stages(&self), 0);
    note_outcome(&self, rb_grid_close(pipeline), 0);

    rb_add_invalid_entry(pipeline, tally->invalid);
    tally->bytes.read += pipeline->bytes_read;
    tally->bytes.written += pipeline->bytes_written;
    if (self.status != RB_OK) rb_set_message(pipeline->ctx, "%s", self.message.text);
    return rb_world_agree(pipeline->world, self.status);
}

rb_status rb_run_alone(const rb_plan *plan, rb_device *device, const rb_store *store,
                       const rb_result *result, rb_tally *tally, rb_seconds *seconds) {
    rb_world alone = rb_world_alone(device->ctx);
    rb_work_list no_journal = {&alone, plan->job, .checkpoint = INFINITY};
    rb_timeline timeline = rb_timeline_of(device, false);
    rb_pipeline pipeline = {.world = &alone,
                            plan,
                            device,
                            &timeline,
                            &no_journal,
                            store,
                            result,
                            RB_TRANSPORT_MPI,
                            &(rb_spill){0},
                            .is_timed = true};
    rb_status status = rb_pipeline_run(&pipeline);
    *tally = pipeline.tally;
    *seconds = rb_timeline_seconds(&timeline);
    return status;
}
