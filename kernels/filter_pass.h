/* One tile's search by the filter, and the steps that its passes share. */
#pragma once

#include "kernels/filter_frame.h"
#include "kernels/method.h"

enum { RB_ROW_IS_DONE = -1, RB_ROW_IS_LEFT }; /* above these, a row's state is its cluster */

typedef struct {
    const rb_kernel_params *params;
    rb_device *device;
    rb_tile tile;     /* with what is left of the workspace, for the direct kernel */
    rb_filter filter; /* of the first pass */
    rb_frame frame;
    rb_leftovers leftovers;

    /* On the host, for each of the tile's rows. */
    int32_t *states, *counts, *listed;
    float *squares; /* two lines of them */
} rb_filtering;

/* Puts the rows that have a state into `listed`, and counts them. */
int64_t rb_filter_list_rows(const rb_filtering *self, int32_t state);

/* Makes a side exact. */
rb_status rb_filter_copy_rows(const rb_filtering *self, rb_filter_side *side, rb_view rows);
rb_status rb_filter_encode(const rb_filtering *self, const rb_filter *filter, rb_filter_side *side,
                           rb_view rows, int64_t step);
/* From the filter's centre. */
rb_status rb_filter_find_norms(const rb_filtering *self, const rb_filter *filter,
                               const rb_filter_side *side);

/* Makes `rows` the filter's A: exact, or coded. */
rb_status rb_filter_take_rows(const rb_filtering *self, rb_filter *filter, rb_view rows);

/* Finds their survivors, and leaves their counts on the host. */
rb_status rb_filter_sift(const rb_filtering *self, const rb_filter *filter, int64_t *overflowed);

/* Gives the consumer those that fit their lines. `rows` is the host's copy of the filter's. */
rb_status rb_filter_hand_over(const rb_filtering *self, const rb_filter *filter,
                              const int32_t *rows);

/* Tries the rows that are left in other ways. The filter must still have all rows, with their
 * norms. It leaves B as it found it. */
rb_status rb_filter_retry(const rb_filtering *self);
