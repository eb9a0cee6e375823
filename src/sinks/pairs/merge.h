/* A listed pair is a record: i, j and its values. The device makes each value 8 bytes wide, and the
 * host narrows them to the result's type. A diagonal that is kept travels as the pairs (i, i). */
#pragma once

#include "engine/merge.h"

/* The places of the datasets. */
enum { RB_PAIRS, RB_PAIR_VALUES, RB_DIAGONAL };

enum { RB_PAIR_BYTES = 2 * sizeof(int64_t) };

static inline int64_t rb_wide_record_bytes(const rb_job *job) {
    return RB_PAIR_BYTES + job->record_values * 8;
}

static inline int64_t rb_record_bytes(const rb_job *job) {
    return RB_PAIR_BYTES + job->record_values * rb_type_size(job->params.result_type);
}

rb_status rb_merge_pairs(rb_merge *merge);
