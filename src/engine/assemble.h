/* The last step of a search: from what lies on the spill files to the output. Each call is local to
 * a rank, and does that rank's share. */
#pragma once

#include "checkpoint/work_list.h"
#include "engine/records.h"
#include "engine/timeline.h"

typedef struct {
    rb_work_list *work;
    const rb_result *result; /* in the work list's output, which is open */
    rb_timeline *timeline;
    int64_t buffer_bytes; /* it takes two such buffers */
    int64_t bytes_written;
} rb_assembly;

/* The length of the list. */
int64_t rb_pairs_saved(const rb_work_list *work);

rb_status rb_assemble(rb_assembly *assembly);

/* Saved work whose rows overlap, and nothing else does. */
typedef struct {
    const rb_saved *items;
    int64_t count;
    rb_span rows;         /* this rank's share */
    int64_t bytes_before; /* in the groups of earlier rows */
} rb_saved_group;

rb_status rb_assemble_pairs(rb_assembly *assembly, const rb_saved_group *group, char *buffers);
rb_status rb_assemble_neighbours(rb_assembly *assembly, const rb_saved_group *group);
