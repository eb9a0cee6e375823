/* The last step of a sink that spills: merging its saved states into the store. No call is
 * collective; each does this rank's share. */
#pragma once

#include "checkpoint/work_list.h"
#include "job/sink.h"

struct rb_merge {
    rb_work_list *work; /* whose journal lists the states, as `kept` */
    const rb_store *store;
    const rb_result *result;
    int64_t buffer_bytes; /* a sink may allocate two such buffers, or what its plan allowed */
    int64_t bytes_written;
};

rb_status rb_merge_write(rb_merge *merge, int dataset, rb_block block, const void *from);

/* States whose rows overlap each other's, and no other state's. */
typedef struct {
    const rb_saved *items;
    int64_t count;
    rb_span rows;         /* this rank's share */
    int64_t bytes_before; /* in the groups of earlier rows */
} rb_saved_group;

/* For a sink whose states cover ranges of rows: calls `merge_group` with `argument` for each group
 * in which this rank has a share. */
typedef rb_status rb_group_merger(rb_merge *merge, const rb_saved_group *group, void *argument);
rb_status rb_merge_by_rows(rb_merge *merge, rb_group_merger *merge_group, void *argument);
