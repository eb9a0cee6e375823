/* Boxes around runs of an operand's rows, on the host. */
#pragma once

#include "job/job.h"
#include "kernels/tree.h"

/* Around the points of some rows, as the tree has them. */
typedef struct {
    double low[RB_MOST_TREE_DEPTH], high[RB_MOST_TREE_DEPTH];
    int64_t points;
    bool has_others; /* rows that give only NaN */
    double reach;    /* each point has enough neighbours among those rows, at most so far away */
} rb_box;

rb_box rb_empty_box(void);
void rb_merge_boxes(rb_box *self, const rb_box *other); /* all but the reach */
rb_status rb_measure_box(const rb_job *job, rb_input input, rb_span rows, rb_box *self);

/* The most that that allocates. */
int64_t rb_measuring_bytes(const rb_job *job, rb_input input);

/* Between their nearest corners. */
double rb_box_gap(const rb_job *job, const rb_box *a, const rb_box *b);

/* How far a point of `own` has to look for its nearest, by `other` alone. */
double rb_reach_by(const rb_job *job, const rb_box *own, const rb_box *other);
