#include "sinks/running.h"

#include "engine/saving.h"
#include "engine/services.h"

enum { WORDS_AT_ONCE = 32768 };

rb_running rb_running_lay_out(int64_t count, rb_arenas *from, rb_slots *outgoing) {
    rb_running self = {.count = count};
    RB_TAKE(&from->device, self.words, count);
    *outgoing = rb_arena_slots(&from->device, 1, 0);
    return self;
}

rb_status rb_running_open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    (void)step, (void)tile;
    rb_running *self = pipeline->sink_state;
    if (self->is_started) return RB_OK;
    self->is_started = true;
    return rb_clear_now(pipeline, rb_view_dense(self->words, RB_F64, 1, self->count));
}

rb_status rb_running_save(rb_pipeline *pipeline, const rb_step *step, rb_checkpoint *checkpoint) {
    (void)step;
    const rb_running *self = pipeline->sink_state;
    rb_view words = rb_view_dense(self->words, RB_I64, 1, self->count);
    rb_block all = {pipeline->job->rows, pipeline->job->cols};
    if (!self->is_started) return RB_OK;
    return rb_save_state(pipeline, checkpoint, RB_SAVED_STATE, all, &words, 1);
}

rb_status rb_running_close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile) {
    (void)tile;
    bool is_last = step->in_last_tile && step->round == pipeline->plan->rounds - 1;
    return is_last ? rb_running_save(pipeline, step, NULL) : RB_OK;
}

rb_status rb_running_merge(const rb_merge *merge, rb_word_adder *add, int64_t *merged) {
    const rb_saved_list *kept = &merge->work->journal.kept;
    int64_t words[WORDS_AT_ONCE];
    for (int64_t which = 0; which < kept->count; which++) {
        const rb_saved *saved = &kept->items[which];
        for (int64_t first = 0; first < saved->bytes.count / 8; first += WORDS_AT_ONCE) {
            int64_t count = rb_min(WORDS_AT_ONCE, saved->bytes.count / 8 - first);
            RB_TRY(rb_stop_check(merge->work->job->ctx));
            RB_TRY(rb_work_read(merge->work, saved, (rb_span){8 * first, 8 * count}, words));
            for (int64_t at = 0; at < count; at++)
                if (words[at]) add(merged, first + at, words[at]);
        }
    }
    return RB_OK;
}
