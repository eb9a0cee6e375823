#include "engine/merge.h"

#include <stdlib.h>

rb_status rb_merge_write(rb_merge *merge, int dataset, rb_block block, const void *from) {
    const rb_dataset *to = &merge->result->datasets[dataset];
    if (rb_cells(block) == 0) return RB_OK;
    merge->bytes_written += rb_cells(block) * rb_type_size(to->type);
    return merge->store->write(merge->store, to, block, from);
}

static int compare_rows(const void *one, const void *other) {
    int64_t a = ((const rb_saved *)one)->of.block.rows.first;
    int64_t b = ((const rb_saved *)other)->of.block.rows.first;
    return (a > b) - (a < b);
}

/* The group that starts at `items`. If one rank saved all of it, that rank merges it, since the
 * file is probably still in its page cache. Otherwise the ranks share its rows. */
static rb_saved_group group_at(const rb_world *world, const rb_saved *items, int64_t most) {
    rb_saved_group group = {items, 1, items->of.block.rows};
    bool has_one_writer = true;
    for (; group.count < most; group.count++) {
        const rb_saved *next = &items[group.count];
        if (next->of.block.rows.first >= rb_end(group.rows)) break;
        group.rows.count = rb_max(group.rows.count, rb_end(next->of.block.rows) - group.rows.first);
        has_one_writer &= next->file.rank == items->file.rank;
    }
    if (!has_one_writer)
        group.rows = rb_tiling_part((rb_tiling){group.rows, 1, world->size}, world->rank);
    else if (items->file.rank % world->size != world->rank)
        group.rows.count = 0;
    return group;
}

rb_status rb_merge_by_rows(rb_merge *merge, rb_group_merger *merge_group, void *argument) {
    rb_saved_list *kept = &merge->work->journal.kept;
    if (kept->count > 0) qsort(kept->items, kept->count, sizeof *kept->items, compare_rows);
    for (int64_t at = 0, bytes = 0; at < kept->count;) {
        rb_saved_group group = group_at(merge->work->world, &kept->items[at], kept->count - at);
        group.bytes_before = bytes;
        if (group.rows.count > 0) RB_TRY(merge_group(merge, &group, argument));
        for (int64_t end = at + group.count; at < end; at++) bytes += kept->items[at].bytes.count;
    }
    return RB_OK;
}
