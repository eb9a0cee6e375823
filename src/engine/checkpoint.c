#include "engine/stages.h"

#include "base/clock.h"
#include "base/stop.h"
#include "plan/remainder.h"

/* A stop that has not saved its work by then goes without. */
#define GRACE_SECONDS 4.0

/* Bytes a second, for weighing unfinished work against the time that saving it would take. */
#define SAVING_RATE 1e9

void rb_checkpoints_start(rb_checkpoints *self) {
    *self = (rb_checkpoints){.gate = PTHREAD_MUTEX_INITIALIZER,
                             .cut.step = -1,
                             .made = RB_COUNTER_ZERO,
                             .passed = RB_COUNTER_ZERO,
                             .started = rb_now()};
}

void rb_checkpoints_cancel(rb_checkpoints *self) {
    rb_counter_cancel(&self->made);
    rb_counter_cancel(&self->passed);
}

bool rb_cut_comes_before(rb_checkpoints *self, int64_t step) {
    pthread_mutex_lock(&self->gate);
    bool is_due = self->cut.step == step;
    if (is_due)
        self->cut.step = -1;
    else
        self->steps_begun = step + 1;
    pthread_mutex_unlock(&self->gate);
    return is_due;
}

/* Waiting for the others keeps the ranks within one cut of each other. */
rb_status rb_cut_pass(rb_pipeline *pipeline) {
    rb_checkpoints *self = &pipeline->checkpoints;
    self->cut.tiles_published = rb_counter_value(&pipeline->tiles.filled);
    rb_counter_step(&self->made);
    self->is_made = true;
    rb_pipeline_wake(pipeline);
    return rb_counter_wait(&self->passed, ++self->cuts_made);
}

static rb_status sync_cut(rb_pipeline *pipeline, const rb_cut *cut) {
    const rb_pipeline_setup *setup = &pipeline->setup;
    rb_ring *pieces = &pipeline->write_ring;
    RB_TRY(rb_counter_wait(&pipeline->tiles.emptied, cut->tiles_published));
    RB_TRY(rb_counter_wait(&pieces->emptied, rb_counter_value(&pieces->filled)));
    rb_timeline_enter(setup->timeline, RB_PHASE_WRITE);
    rb_status status = setup->output ? rb_output_sync(setup->output) : RB_OK;
    if (status == RB_OK) status = rb_spill_sync(setup->spill);
    if (status == RB_OK) status = rb_spill_sync(&cut->provisional);
    return rb_timeline_leave(setup->timeline, RB_PHASE_WRITE, status);
}

/* Ends when the writer does. */
rb_status rb_stage_sync(rb_pipeline *pipeline, int number) {
    (void)number;
    rb_checkpoints *self = &pipeline->checkpoints;
    for (int64_t cuts = 1;; cuts++) {
        RB_TRY(rb_counter_wait(&self->made, cuts));
        RB_TRY(sync_cut(pipeline, &self->cut));
        self->is_synced = true;
    }
}

rb_checkpoint_votes rb_checkpoint_vote(const rb_pipeline *pipeline) {
    const rb_checkpoints *self = &pipeline->checkpoints;
    const rb_work_list *work = pipeline->setup.work;
    double now = rb_now();
    return (rb_checkpoint_votes){
        .stop = rb_stop_check() != RB_OK,
        .overdue = self->is_stopping && now > self->stopping_since + GRACE_SECONDS,
        .due = now >= fmax(self->next_try, work->safe_until + rb_work_interval(work)),
        .made = self->is_made,
        .synced = self->is_synced,
    };
}

/* Saving may cost a fortieth of the work, or a fifth where the checkpoint would be missed. */
static bool is_worth_saving(const rb_pipeline *pipeline, double work_seconds, int64_t bytes) {
    double seconds = (double)bytes / SAVING_RATE;
    if (pipeline->checkpoints.is_stopping) return seconds <= fmin(work_seconds, GRACE_SECONDS / 2);
    return seconds <=
           work_seconds / (work_seconds < rb_work_interval(pipeline->setup.work) ? 40 : 5);
}

static rb_position choose_position(const rb_pipeline *pipeline, int64_t step, double step_seconds) {
    const rb_plan *plan = pipeline->setup.plan;
    rb_position at = rb_position_at(plan, step);
    int64_t recorded = pipeline->checkpoints.recorded_step;
    int64_t list_bytes = plan->tile.rows * plan->job->params.selection.top * 16;
    int64_t sum_bytes =
        plan->tile.rows * plan->tile.cols * (plan->job->params.kernel->carry ? 16 : 8);
    double in_tile = (double)(step - rb_max(at.tile_start, recorded)) * step_seconds;
    if (at.panel > 0 && !at.is_first_pass && rb_plan_can_stop_in_tile(plan) &&
        is_worth_saving(pipeline, in_tile, list_bytes + sum_bytes))
        return at;
    double in_round = (double)(at.tile_start - rb_max(at.round_start, recorded)) * step_seconds;
    bool keeps_round = list_bytes == 0 || is_worth_saving(pipeline, in_round, list_bytes);
    return rb_position_at(plan, keeps_round ? at.tile_start : at.round_start);
}

/* Where the work on a tile cannot be saved, but its end is near, the cut waits for that. */
static void place_cut(const rb_pipeline *pipeline, int64_t step, double step_seconds, rb_cut *cut) {
    const rb_plan *plan = pipeline->setup.plan;
    int64_t tile_start = rb_position_at(plan, step).tile_start;
    int64_t tile_end = tile_start + plan->panels * rb_plan_sweeps(plan);
    double wait = fmin(rb_work_interval(pipeline->setup.work), GRACE_SECONDS) / 2;
    cut->position = choose_position(pipeline, step, step_seconds);
    if (cut->position.step < step && tile_start < step &&
        (double)(tile_end - step) * step_seconds <= wait)
        cut->position = choose_position(pipeline, step = tile_end, step_seconds);
    cut->step = step;
}

/* The gate is shut. False if all that is left is to let the plan end. */
static bool agree_on_cut(rb_pipeline *pipeline) {
    rb_checkpoints *self = &pipeline->checkpoints;
    const rb_world *world = pipeline->setup.world;
    const rb_plan *plan = pipeline->setup.plan;
    rb_cut *cut = &self->cut;
    int64_t step = rb_max(self->steps_begun, 1);
    rb_world_reduce(world, &step, 1, RB_MAX_INT64);
    if (rb_position_at(plan, step).round == plan->rounds) return false;
    double step_seconds = (rb_now() - self->started) / (double)step;
    place_cut(pipeline, step, step_seconds, cut);
    rb_world_broadcast(world, &cut->step, sizeof cut->step, 0); /* clocks differ */
    rb_world_broadcast(world, &cut->position, sizeof cut->position, 0);
    bool has_ended = rb_position_at(plan, cut->step).round == plan->rounds;
    if (has_ended || cut->position.step <= self->recorded_step) {
        cut->step = -1;
        return !has_ended;
    }
    cut->safe_until = rb_now() - (double)(step - cut->position.step) * step_seconds;
    cut->file = rb_work_new_id(pipeline->setup.work);
    self->phase = RB_CUT_AHEAD;
    self->is_last_cut = self->is_stopping;
    return true;
}

static rb_status record_cut(rb_pipeline *pipeline) {
    rb_checkpoints *self = &pipeline->checkpoints;
    const rb_pipeline_setup *setup = &pipeline->setup;
    rb_cut *cut = &self->cut;
    rb_tasks rest = {0};
    rb_add_unloaded_flaws(pipeline, cut->invalid);
    rb_news news = {setup->spill, &cut->provisional, cut->kept_count, cut->pairs, cut->invalid};
    rb_status status =
        rb_world_agree(setup->world, rb_remainder(setup->plan, cut->position, &rest));
    if (status == RB_OK) status = rb_work_record(setup->work, &rest, &news, true);
    rb_list_free(&rest);
    RB_TRY(status);
    rb_spill_drop(&cut->provisional);
    setup->work->safe_until = cut->safe_until;
    self->recorded_step = cut->position.step;
    self->is_synced = false;
    self->phase = RB_NO_CUT;
    return RB_OK;
}

rb_status rb_checkpoint_act(rb_pipeline *pipeline, rb_checkpoint_votes votes) {
    rb_checkpoints *self = &pipeline->checkpoints;
    const rb_work_list *work = pipeline->setup.work;
    int ranks = pipeline->setup.world->size;
    if (votes.stop && !self->is_stopping) self->stopping_since = rb_now();
    self->is_stopping |= votes.stop > 0;
    if (!work->output) return self->is_stopping ? RB_STOPPED : RB_OK;

    if (self->phase == RB_CUT_AHEAD && votes.made == ranks) {
        self->is_made = false;
        self->phase = RB_CUT_SYNCING;
        if (!self->is_last_cut) rb_counter_step(&self->passed);
    }
    if (self->phase == RB_CUT_SYNCING && votes.synced == ranks) {
        RB_TRY(record_cut(pipeline));
        if (self->is_last_cut) return RB_STOPPED;
        votes.due = 0;
    }
    if (votes.overdue) return RB_STOPPED;
    if (self->phase != RB_NO_CUT || !(votes.due || self->is_stopping)) return RB_OK;

    pthread_mutex_lock(&self->gate);
    bool has_more_steps = agree_on_cut(pipeline);
    pthread_mutex_unlock(&self->gate);
    self->next_try = rb_now() + rb_work_interval(work) / 16;
    return self->is_stopping && has_more_steps && self->phase == RB_NO_CUT ? RB_STOPPED : RB_OK;
}
