#include "engine/records.h"

#include "base/text.h"

static rb_status fail_value(const rb_job *job, const int64_t *pair, int64_t at, rb_number value,
                            bool is_real) {
    rb_text text = is_real ? rb_text_of("%.17g", value.real) : rb_text_of("%" PRId64, value.whole);
    return rb_fail("the pair (%" PRId64 ", %" PRId64 ") emits %s in column %" PRId64
                   " of its record, and %s cannot hold that; try --dtype %s",
                   pair[0], pair[1], text.text, at, rb_type_name(job->recipe.result_type),
                   is_real ? "f64" : "i64");
}

RB_INLINE rb_status narrow_as(rb_type type, const rb_job *job, char *records, int64_t count) {
    int64_t values = rb_job_values_per_pair(job), size = rb_record_bytes(job);
    const char *from = records;
    for (char *to = records; to < records + count * size; to += size) {
        int64_t pair[2];
        memcpy(pair, from, sizeof pair);
        memcpy(to, pair, sizeof pair);
        from += sizeof pair;
        for (int64_t at = 0; at < values; at++, from += sizeof(rb_number)) {
            bool is_real = !job->recipe.rule || job->rule.nodes[job->rule.emitted[at]].is_real;
            rb_number value;
            memcpy(&value, from, sizeof value);
            if (!rb_store_emitted(to + sizeof pair, type, at, value, is_real))
                return fail_value(job, pair, at, value, is_real);
        }
    }
    return RB_OK;
}

rb_status rb_narrow_records(const rb_job *job, void *records, int64_t count) {
    switch (job->recipe.result_type) { /* the common types get a loop of their own */
    case RB_U8: return narrow_as(RB_U8, job, records, count);
    case RB_F32: return narrow_as(RB_F32, job, records, count);
    case RB_F64: return job->recipe.rule ? narrow_as(RB_F64, job, records, count) : RB_OK;
    default: return narrow_as(job->recipe.result_type, job, records, count);
    }
}
