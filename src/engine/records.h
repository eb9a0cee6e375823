/* A listed pair is i, j and its values. The device makes each value 8 bytes wide, and the host
 * narrows them to the result's type. */
#pragma once

#include "base/emitted.h"
#include "job/job.h"

enum { RB_PAIR_BYTES = 2 * sizeof(int64_t) };

static inline int64_t rb_job_values_per_pair(const rb_job *job) {
    return job->params.rule ? job->rule.emitted_count : 1;
}

static inline int64_t rb_wide_record_bytes(const rb_job *job) {
    return RB_PAIR_BYTES + rb_job_values_per_pair(job) * (int64_t)sizeof(rb_number);
}

static inline int64_t rb_record_bytes(const rb_job *job) {
    return RB_PAIR_BYTES + rb_job_values_per_pair(job) * rb_type_size(job->params.result_type);
}

/* In place. Fails at a value that the type cannot hold. */
rb_status rb_narrow_records(const rb_job *job, void *records, int64_t count);
