#include "engine/pair_list.h"

#include "base/memory.h"

#include <stdlib.h>

static int64_t buffer_bytes(const rb_plan *plan) {
    return 4 * plan->write_piece_bytes;
}

static void *take_buffers(rb_pair_list *list, rb_arena *arena) {
    const rb_plan *plan = list->plan;
    list->sorted = rb_arena_take(arena, plan->rounds * (int64_t)sizeof *list->sorted);
    list->starts = rb_arena_take(arena, plan->stripes.parts * (int64_t)sizeof *list->starts);
    if (rb_job_is_kinship(plan->job))
        list->diagonals =
            rb_arena_view(arena, plan->job->recipe.result_type, plan->rounds, plan->tile.rows);
    return rb_arena_take(arena, buffer_bytes(plan));
}

int64_t rb_pair_list_bytes(const rb_plan *plan) {
    rb_arena size = {0};
    take_buffers(&(rb_pair_list){.plan = plan}, &size);
    return size.used;
}

rb_status rb_pair_list_open(rb_pair_list *list, const rb_output *output) {
    RB_TRY(rb_host_allocate(rb_pair_list_bytes(list->plan), &list->memory));
    void *buffer = take_buffers(list, &(rb_arena){.memory = list->memory});
    return rb_runs_open(&list->runs, output->partial_path, rb_record_bytes(list->plan->job), buffer,
                        buffer_bytes(list->plan));
}

void rb_pair_list_close(rb_pair_list *list) {
    rb_runs_close(&list->runs);
    free(list->memory);
    list->memory = NULL;
}

static int64_t stripe_in(const rb_pair_list *list, int64_t round) {
    return rb_plan_stripe(list->plan, round, list->rank);
}

static rb_status finish_stripes_before(rb_pair_list *list, int64_t row) {
    const rb_plan *plan = list->plan;
    for (; list->round < plan->rounds; list->round++) {
        if (rb_end(rb_grid_part(plan->stripes, stripe_in(list, list->round))) > row) break;
        rb_timeline_enter(list->timeline, RB_PHASE_COMBINE);
        RB_TRY(rb_timeline_leave(list->timeline, RB_PHASE_COMBINE,
                                 rb_runs_finish(&list->runs, &list->sorted[list->round])));
    }
    return RB_OK;
}

rb_status rb_pair_list_add(rb_pair_list *list, const void *records, int64_t count) {
    rb_timeline *timeline = list->timeline;
    RB_TRY(finish_stripes_before(list, *(const int64_t *)records));
    rb_timeline_enter(timeline, RB_PHASE_WRITE);
    RB_TRY(rb_timeline_leave(timeline, RB_PHASE_WRITE, rb_runs_add(&list->runs, records, count)));
    rb_timeline_enter(timeline, RB_PHASE_COMBINE);
    return rb_timeline_leave(timeline, RB_PHASE_COMBINE, rb_runs_tidy(&list->runs));
}

rb_status rb_pair_list_end(rb_pair_list *list) {
    return finish_stripes_before(list, INT64_MAX);
}

rb_view rb_pair_list_diagonal(const rb_pair_list *list, int64_t round) {
    rb_view all = rb_view_rows(list->diagonals, (rb_span){round, 1});
    return rb_view_dense(all.data, all.type,
                         rb_grid_part(list->plan->stripes, stripe_in(list, round)).count, 1);
}

int64_t rb_pair_list_measure(rb_pair_list *list, const rb_world *world) {
    int64_t stripes = list->plan->stripes.parts, length = 0;
    memset(list->starts, 0, stripes * sizeof *list->starts);
    for (int64_t round = 0; round < list->plan->rounds; round++)
        list->starts[stripe_in(list, round)] = list->sorted[round].count;
    rb_world_reduce(world, list->starts, (int)stripes, RB_SUM_INT64);
    for (int64_t stripe = 0; stripe < stripes; stripe++) {
        int64_t count = list->starts[stripe];
        list->starts[stripe] = length;
        length += count;
    }
    return length;
}

/* The buffer's second half takes the records, and its first half the two datasets' parts of them.
 */
static rb_status copy_pairs(const rb_pair_list *list, rb_span from, int64_t to,
                            const rb_output *output, const rb_result *result) {
    int64_t size = list->runs.file.item_bytes, value_bytes = size - RB_PAIR_BYTES;
    char *parts[] = {list->runs.buffer, list->runs.buffer + from.count * RB_PAIR_BYTES};
    char *records = list->runs.buffer + from.count * size;
    RB_TRY(rb_runs_read(&list->runs, from, records));
    for (int64_t at = 0; at < from.count; at++, records += size) {
        memcpy(parts[RB_INDICES] + at * RB_PAIR_BYTES, records, RB_PAIR_BYTES);
        memcpy(parts[RB_VALUES] + at * value_bytes, records + RB_PAIR_BYTES, value_bytes);
    }
    for (int part = 0; part < result->count && part < RB_COUNT(parts); part++) {
        const rb_dataset *dataset = &result->datasets[part];
        RB_TRY(rb_output_write(
            output, dataset, (rb_block){{to, from.count}, {0, dataset->shape.cols}}, parts[part]));
    }
    return RB_OK;
}

static rb_status copy_stripes(const rb_pair_list *list, rb_output *output, const rb_result *result,
                              int64_t *bytes_written) {
    int64_t most = list->runs.buffer_records / 2;
    for (int64_t round = 0; round < list->plan->rounds; round++) {
        rb_span sorted = list->sorted[round];
        int64_t start = list->starts[stripe_in(list, round)];
        for (int64_t done = 0; done < sorted.count; done += most)
            RB_TRY(copy_pairs(list, rb_overlap((rb_span){sorted.first + done, most}, sorted),
                              start + done, output, result));
        *bytes_written += sorted.count * list->runs.file.item_bytes;
        if (!list->diagonals.data) continue;
        rb_view diagonal = rb_pair_list_diagonal(list, round);
        rb_span rows = rb_grid_part(list->plan->stripes, stripe_in(list, round));
        rows.first -= list->plan->job->rows.first;
        RB_TRY(rb_output_write(output, &result->datasets[RB_DIAGONAL], (rb_block){rows, {0, 1}},
                               diagonal.data));
        *bytes_written += rb_view_bytes(diagonal);
    }
    return rb_output_finish(output);
}

rb_status rb_pair_list_write(const rb_pair_list *list, rb_output *output, const rb_result *result,
                             int64_t *bytes_written) {
    rb_timeline_enter(list->timeline, RB_PHASE_WRITE);
    return rb_timeline_leave(list->timeline, RB_PHASE_WRITE,
                             copy_stripes(list, output, result, bytes_written));
}
