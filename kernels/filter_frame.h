/* Where the filter measures rows from, and in what unit. Any choice gives the right answer, and a
 * good one few survivors. */
#pragma once

#include "kernels/tile.h"

typedef struct {
    rb_view centres; /* that of all B, and room for a cluster's */

    /* On the host. */
    struct {
        double gain;   /* 0 if the data is too large or too small for the filter */
        double offset; /* of the centre from the origin; 0 for no centre */
    } * chosen;
    double *samples;
    rb_view sampled_rows;
} rb_frame;

/* For rows like `exact`. */
rb_frame rb_frame_take(rb_view exact, rb_arena *arena, rb_arena *host);

/* From B's exact rows. */
rb_status rb_choose_centre(rb_device *device, const rb_filter *filter, const rb_frame *frame);

/* From their norms. */
rb_status rb_choose_gain(rb_device *device, const rb_filter *filter, const rb_frame *frame);
