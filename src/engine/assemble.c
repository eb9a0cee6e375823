#include "engine/assemble.h"

#include "base/memory.h"

#include <stdlib.h>

int64_t rb_pairs_saved(const rb_work_list *work) {
    const rb_job *job = work->job;
    int64_t bytes = 0;
    for (int64_t at = 0; at < work->journal.kept.count; at++)
        bytes += work->journal.kept.items[at].bytes.count;
    return bytes / rb_record_bytes(job) - (rb_job_is_kinship(job) ? job->rows.count : 0);
}

static int compare_rows(const void *one, const void *other) {
    int64_t a = ((const rb_saved *)one)->of.block.rows.first;
    int64_t b = ((const rb_saved *)other)->of.block.rows.first;
    return (a > b) - (a < b);
}

/* A group that one rank saved goes back to it, where it is likely still in the page cache. */
static rb_saved_group group_at(const rb_world *world, const rb_saved *items, int64_t most) {
    rb_saved_group group = {items, 1, items->of.block.rows};
    bool has_one_author = true;
    for (; group.count < most; group.count++) {
        const rb_saved *next = &items[group.count];
        if (next->of.block.rows.first >= rb_end(group.rows)) break;
        group.rows.count = rb_max(group.rows.count, rb_end(next->of.block.rows) - group.rows.first);
        has_one_author &= next->file.rank == items->file.rank;
    }
    if (!has_one_author)
        group.rows = rb_tiling_part((rb_tiling){group.rows, 1, world->size}, world->rank);
    else if (items->file.rank % world->size != world->rank)
        group.rows.count = 0;
    return group;
}

static rb_status assemble_groups(rb_assembly *self, char *buffers) {
    rb_saved_list *kept = &self->work->journal.kept;
    qsort(kept->items, kept->count, sizeof *kept->items, compare_rows);
    for (int64_t at = 0, bytes = 0; at < kept->count;) {
        rb_saved_group group = group_at(self->work->world, &kept->items[at], kept->count - at);
        group.bytes_before = bytes;
        if (group.rows.count > 0)
            RB_TRY(buffers ? rb_assemble_pairs(self, &group, buffers)
                           : rb_assemble_neighbours(self, &group));
        for (int64_t end = at + group.count; at < end; at++) bytes += kept->items[at].bytes.count;
    }
    return RB_OK;
}

rb_status rb_assemble(rb_assembly *assembly) {
    void *buffers = NULL;
    if (assembly->work->journal.kept.count == 0) return RB_OK;
    if (rb_job_lists_pairs(assembly->work->job))
        RB_TRY(rb_host_allocate(2 * assembly->buffer_bytes, &buffers));
    rb_timeline_enter(assembly->timeline, RB_PHASE_WRITE);
    rb_status status = assemble_groups(assembly, buffers);
    free(buffers);
    return rb_timeline_leave(assembly->timeline, RB_PHASE_WRITE, status);
}
