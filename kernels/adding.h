/* One entry of the back ends' `add`. */
#pragma once

#include "base/sum.h"
#include "base/view.h"

RB_INLINE void rb_add_entry(rb_view to, rb_view from, bool as_sums, int64_t at) {
    if (as_sums)
        ((rb_sum *)to.data)[at] =
            rb_sum_merge(((rb_sum *)to.data)[at], ((const rb_sum *)from.data)[at]);
    else if (to.type == RB_F32)
        ((float *)to.data)[at] += ((const float *)from.data)[at];
    else
        ((double *)to.data)[at] += ((const double *)from.data)[at];
}
