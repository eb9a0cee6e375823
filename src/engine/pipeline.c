/* Starts the stages, and conducts them from the main thread.
 *
 * The ranks vote whenever something happens, and several times a second otherwise. An exchange
 * starts only when all have voted for it, and a failure is just another vote. So no rank is ever
 * left inside a call that another will never make. */
#include "engine/stages.h"

#include "base/stop.h"

#include <stdio.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, OTHER_STAGES = 5 };

#define TICK_SECONDS 0.1
#define SHORTEST_TICK_SECONDS 0.002

/* Progress travels in a vote as a whole number of these parts. */
#define PROGRESS_PARTS 1e12

typedef struct {
    rb_pipeline *pipeline;
    rb_stage *stage;
    int number;
    pthread_t thread;
} worker;

struct rb_conductor {
    worker workers[RB_MOST_READERS + OTHER_STAGES];
    int started;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t news;
    int finished;
    rb_status status; /* the first failure on this rank */
    char message[RB_MESSAGE_BYTES];
    rb_collective *request;
    const void *arguments;

    rb_counter requests_served;
    int64_t requests_made;
};

static void note_outcome(rb_conductor *conductor, rb_status status, int finished) {
    pthread_mutex_lock(&conductor->lock);
    conductor->finished += finished;
    if (conductor->status == RB_OK && status != RB_OK && status != RB_CANCELLED) {
        conductor->status = status;
        snprintf(conductor->message, sizeof conductor->message, "%s", rb_message());
    }
    pthread_cond_signal(&conductor->news);
    pthread_mutex_unlock(&conductor->lock);
}

static void *work(void *argument) {
    const worker *self = argument;
    note_outcome(self->pipeline->conductor, self->stage(self->pipeline, self->number), 1);
    return NULL;
}

static rb_status start_stage(rb_pipeline *pipeline, rb_stage *stage, int number) {
    worker *self = &pipeline->conductor->workers[pipeline->conductor->started];
    *self = (worker){.pipeline = pipeline, .stage = stage, .number = number};
    int error = pthread_create(&self->thread, NULL, work, self);
    if (error)
        return rb_fail("cannot start a thread: %s; lower --threads, or raise the limit on "
                       "processes (ulimit -u)",
                       strerror(error));
    pipeline->conductor->started++;
    return RB_OK;
}

/* Loading the kernels, reading and pinning each take a while, so they start together. */
static rb_status start_stages(rb_pipeline *pipeline) {
    RB_TRY(start_stage(pipeline, rb_stage_compute, 0));
    for (int reader = 0; reader < pipeline->setup.plan->readers; reader++)
        RB_TRY(start_stage(pipeline, rb_stage_read, reader));
    RB_TRY(rb_buffers_pin(pipeline->setup.device, &pipeline->buffers));
    RB_TRY(start_stage(pipeline, rb_stage_load, 0));
    RB_TRY(start_stage(pipeline, rb_stage_unload, 0));
    RB_TRY(start_stage(pipeline, rb_stage_write, 0));
    return start_stage(pipeline, rb_stage_sync, 0);
}

void rb_pipeline_wake(rb_pipeline *pipeline) {
    note_outcome(pipeline->conductor, RB_OK, 0);
}

rb_status rb_pipeline_together(rb_pipeline *pipeline, rb_collective *call, const void *arguments) {
    rb_conductor *conductor = pipeline->conductor;
    pthread_mutex_lock(&conductor->lock);
    conductor->request = call;
    conductor->arguments = arguments;
    pthread_cond_signal(&conductor->news);
    pthread_mutex_unlock(&conductor->lock);
    return rb_counter_wait(&conductor->requests_served, ++conductor->requests_made);
}

static void serve_request(rb_pipeline *pipeline) {
    rb_conductor *conductor = pipeline->conductor;
    pthread_mutex_lock(&conductor->lock);
    rb_collective *call = conductor->request;
    conductor->request = NULL;
    pthread_mutex_unlock(&conductor->lock);

    rb_timeline_enter(pipeline->setup.timeline, RB_PHASE_EXCHANGE);
    rb_status status = call(pipeline, conductor->arguments);
    if (rb_timeline_leave(pipeline->setup.timeline, RB_PHASE_EXCHANGE, status) == RB_OK)
        rb_counter_step(&conductor->requests_served);
    else
        note_outcome(conductor, status, 0);
}

typedef struct {
    int64_t failed, finished, exchange, progress;
    rb_checkpoint_votes checkpoint;
} ballot;

/* Computing and writing each count for as much as the model expects them to take. */
static double share_done(const rb_pipeline *pipeline) {
    const rb_job *job = pipeline->setup.plan->job;
    const rb_estimate *estimate = &pipeline->setup.plan->estimate;
    double writing =
        estimate->write / fmax(estimate->read + estimate->compute + estimate->write, 1e-9);
    return (1 - writing) * pipeline->terms_done / fmax(rb_job_terms(job), 1) +
           writing * (double)pipeline->bytes_written / fmax((double)rb_job_result_bytes(job), 1);
}

/* Waits until this rank has news, but no longer than a tick. */
static ballot prepare_vote(rb_pipeline *pipeline) {
    rb_conductor *conductor = pipeline->conductor;
    double tick =
        fmin(TICK_SECONDS, fmax(rb_work_interval(pipeline->setup.work) / 4, SHORTEST_TICK_SECONDS));
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += (long)(tick * NANOSECONDS);
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS;
    deadline.tv_nsec %= NANOSECONDS;

    ballot vote;
    pthread_mutex_lock(&conductor->lock);
    do {
        vote = (ballot){conductor->status != RB_OK, conductor->finished == conductor->started,
                        conductor->request != NULL};
    } while (!vote.failed && !vote.finished && !vote.exchange && !pipeline->checkpoints.is_made &&
             pthread_cond_timedwait(&conductor->news, &conductor->lock, &deadline) == 0);
    pthread_mutex_unlock(&conductor->lock);
    vote.progress = (int64_t)(share_done(pipeline) * PROGRESS_PARTS);
    vote.checkpoint = rb_checkpoint_vote(pipeline);
    return vote;
}

/* Returns once all ranks have finished, or any has failed. A failure of its own, or a stop, is the
 * same on all. */
static rb_status conduct(rb_pipeline *pipeline) {
    const rb_world *world = pipeline->setup.world;
    for (;;) {
        ballot votes = prepare_vote(pipeline);
        rb_world_reduce(world, &votes, sizeof votes / sizeof(int64_t), RB_SUM_INT64);
        if (votes.failed > 0 || votes.finished == world->size) return RB_OK;
        if (votes.exchange == world->size) serve_request(pipeline);
        RB_TRY(rb_checkpoint_act(pipeline, votes.checkpoint));
        rb_progress_show(pipeline->setup.progress, (double)votes.progress / PROGRESS_PARTS);
    }
}

static void connect_stages(rb_pipeline *pipeline) {
    const rb_buffers *buffers = &pipeline->buffers;
    for (int64_t reader = 0; reader < pipeline->setup.plan->readers; reader++)
        pipeline->read_rings[reader] =
            rb_ring_of((rb_slots){rb_slot(buffers->read_pieces, reader * RB_READ_SLOTS),
                                  buffers->read_pieces.stride, RB_READ_SLOTS});
    pipeline->steps_loaded = RB_COUNTER_ZERO;
    pipeline->steps_computed = RB_COUNTER_ZERO;
    pipeline->tiles = rb_ring_of(buffers->tiles);
    pipeline->write_ring = rb_ring_of(buffers->write_pieces);
    rb_checkpoints_start(&pipeline->checkpoints);
}

static void stop_stages(rb_pipeline *pipeline) {
    rb_conductor *conductor = pipeline->conductor;
    for (int reader = 0; reader < pipeline->setup.plan->readers; reader++)
        rb_ring_cancel(&pipeline->read_rings[reader]);
    rb_counter_cancel(&pipeline->steps_loaded);
    rb_counter_cancel(&pipeline->steps_computed);
    rb_counter_cancel(&conductor->requests_served);
    rb_ring_cancel(&pipeline->tiles);
    rb_ring_cancel(&pipeline->write_ring);
    rb_checkpoints_cancel(&pipeline->checkpoints);
    for (int i = 0; i < conductor->started; i++) pthread_join(conductor->workers[i].thread, NULL);
    rb_spill_drop(&pipeline->checkpoints.cut.provisional);
}

static rb_status run_stages(rb_pipeline *pipeline) {
    const rb_pipeline_setup *setup = &pipeline->setup;
    RB_TRY(rb_world_agree(setup->world,
                          rb_buffers_allocate(setup->plan, setup->device, &pipeline->buffers)));
    if (setup->is_trial) rb_buffers_touch(setup->plan, &pipeline->buffers);
    pipeline->exchange = (rb_exchange){.world = setup->world,
                                       .device = setup->device,
                                       .host_buffer = pipeline->buffers.exchange_host,
                                       .device_buffer = pipeline->buffers.exchange_device,
                                       .buffer_bytes = setup->plan->read_piece_bytes};
    RB_TRY(rb_exchange_open(&pipeline->exchange, setup->transport));
    if (setup->transport == RB_TRANSPORT_AUTO && !pipeline->exchange.nccl)
        pipeline->tally.fell_back_to_mpi = true;
    connect_stages(pipeline);
    note_outcome(pipeline->conductor, start_stages(pipeline), 0);
    rb_status status = conduct(pipeline);
    stop_stages(pipeline);
    return status == RB_STOPPED ? rb_stop_check()
                                : status; /* only the rank that was asked knows why */
}

rb_status rb_pipeline_run(const rb_pipeline_setup *setup, rb_tally *tally) {
    rb_conductor conductor = {.lock = PTHREAD_MUTEX_INITIALIZER,
                              .news = PTHREAD_COND_INITIALIZER,
                              .requests_served = RB_COUNTER_ZERO};
    rb_pipeline pipeline = {.setup = *setup, .conductor = &conductor, .tally = *tally};
    rb_partition partition = {0};
    pipeline.setup.partition = &partition;
    pipeline.tally.count.pairs = 0;
    memset(pipeline.tally.invalid, 0, sizeof pipeline.tally.invalid);
    note_outcome(&conductor, run_stages(&pipeline), 0);
    rb_partition_close(&partition);
    rb_exchange_close(&pipeline.exchange);
    note_outcome(&conductor, rb_buffers_release(setup->device, &pipeline.buffers), 0);

    *tally = pipeline.tally;
    rb_add_unloaded_flaws(&pipeline, tally->invalid);
    tally->bytes.read += pipeline.bytes_read;
    tally->bytes.sent += pipeline.bytes_sent;
    tally->bytes.written += pipeline.bytes_written;
    if (conductor.status != RB_OK) rb_set_message("%s", conductor.message);
    return rb_world_agree(setup->world, conductor.status);
}
