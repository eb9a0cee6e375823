#include "ops/pairwise/groups.h"

#include "engine/services.h"
#include "ops/common/alignment.h"
#include "ops/common/job_setup.h"

enum { INSPECTED_AT_ONCE = 8192 };

static const char *const options[] = {"--exclude-same", "--exclude-same-b"};

static rb_status open_vector(rb_job *job, rb_input input, const char *argument) {
    rb_operand *groups = &job->side_inputs[input], rows = job->inputs[input];
    RB_TRY(rb_vector_open(job, options[input], argument, "a whole number for each row", groups));
    int64_t count = rb_operand_shape(*groups).cols, needed = rb_operand_shape(rows).rows;
    if (count == needed) return rb_align_rows(job, rows, *groups);
    return rb_fail(job->ctx, "%s %s has %s, but %s has %s; give one group for each row",
                   options[input], groups->source->name, rb_count_text(count, "value").text,
                   rows.source->name, rb_count_text(needed, "row").text);
}

rb_status rb_groups_open(rb_job *job, const char *of_a, const char *of_b) {
    job->params.selection.has_groups = true;
    RB_TRY(open_vector(job, RB_A, of_a));
    return of_b ? open_vector(job, RB_B, of_b) : RB_OK;
}

rb_status rb_groups_read(const rb_job *job, rb_input input, rb_span rows, int64_t *groups) {
    if (!job->side_inputs[RB_B].source) input = RB_A;
    rb_operand vector = rb_operand_exact(job->side_inputs[input]);
    RB_TRY(rb_operand_read_doubles(vector, (rb_block){{0, 1}, rows}, (double *)groups, 1));
    for (int64_t at = 0; at < rows.count && !vector.as_bits; at++) {
        double group;
        memcpy(&group, &groups[at], sizeof group);
        if (group != trunc(group) || fabs(group) >= 0x1p63)
            return rb_fail(job->ctx,
                           "%s %s has %g for row %" PRId64 ", but a group is a whole number; give "
                           "a row that has none a number of its own",
                           options[input], vector.source->name, group, rows.first + at);
        groups[at] = (int64_t)group;
    }
    return RB_OK;
}

static rb_status inspect_share(const rb_job *job, rb_input input) {
    const rb_source *source = job->side_inputs[input].source;
    const rb_world *world = job->ctx->world;
    if (!source || !rb_type_is_float(source->type)) return RB_OK;
    rb_span share = rb_share(input == RB_A ? job->m : job->n, world->size, world->rank);
    int64_t groups[INSPECTED_AT_ONCE];
    for (int64_t first = share.first; first < rb_end(share); first += INSPECTED_AT_ONCE)
        RB_TRY(rb_groups_read(job, input, rb_overlap((rb_span){first, INSPECTED_AT_ONCE}, share),
                              groups));
    return RB_OK;
}

rb_status rb_groups_inspect(const rb_job *job) {
    RB_TRY(rb_world_agree(job->ctx->world, inspect_share(job, RB_A)));
    return rb_world_agree(job->ctx->world, inspect_share(job, RB_B));
}

rb_group_buffers rb_groups_lay_out(const rb_plan *plan, rb_arenas *from) {
    rb_group_buffers buffers = {0};
    RB_TAKE(&from->device, buffers.on_device[RB_A], plan->tile.rows);
    RB_TAKE(&from->device, buffers.on_device[RB_B], plan->tile.cols);
    RB_TAKE(&from->pinned, buffers.on_host, rb_max(plan->tile.rows, plan->tile.cols));
    return buffers;
}

rb_status rb_groups_load(rb_pipeline *pipeline, rb_group_buffers *buffers, rb_tile *tile) {
    if (rb_cells(tile->place) == 0) return RB_OK;
    for (rb_input input = RB_A; input <= RB_B; input++) {
        rb_span rows = input == RB_A ? tile->place.rows : tile->place.cols;
        if (rb_same_span(rows, buffers->held[input])) continue;
        RB_TRY(rb_groups_read(pipeline->job, input, rows, buffers->on_host));
        RB_TRY(rb_copy_now(pipeline,
                           rb_view_dense(buffers->on_device[input], RB_I64, 1, rows.count),
                           rb_view_dense(buffers->on_host, RB_I64, 1, rows.count)));
        buffers->held[input] = rows;
    }
    tile->selection.groups = (rb_groups){buffers->on_device[RB_A], buffers->on_device[RB_B],
                                         tile->place.rows.first, tile->place.cols.first};
    return RB_OK;
}
