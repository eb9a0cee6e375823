/* The device gives each emitted value 8 bytes, and the host narrows it to the result's type. */
#include "ops/rule/kernel.h"

#include "base/emitted.h"
#include "engine/pipeline.h"
#include "sinks/pairs/merge.h"

static rb_status fail_value(const rb_job *job, const int64_t *pair, int64_t at, rb_text value,
                            const char *remedy) {
    return rb_fail(job->ctx,
                   "the pair (%" PRId64 ", %" PRId64 ") emits %s in column %" PRId64
                   " of its record, and %s cannot hold that; try %s",
                   pair[0], pair[1], value.text, at, rb_type_name(job->params.result_type), remedy);
}

/* A u64 from 2^63 up is negative in a rule. Only u64 records restore its value. */
RB_INLINE bool is_lost_in_sign(const rb_job *job, rb_type type, int64_t at, rb_number value) {
    if (value.whole >= 0 || type == RB_U64) return false;
    const rb_node *node = &rb_rule_of(job)->nodes[rb_rule_of(job)->emitted[at]];
    return node->operation == RB_COLUMN &&
           rb_rule_of(job)->types[node->sides == RB_SIDE_B] == RB_U64;
}

RB_INLINE rb_status narrow_as(rb_type type, const rb_job *job, char *records, int64_t count) {
    int64_t values = job->record_values, size = rb_record_bytes(job);
    const char *from = records;
    for (char *to = records; to < records + count * size; to += size) {
        int64_t pair[2];
        memcpy(pair, from, sizeof pair);
        memcpy(to, pair, sizeof pair);
        from += sizeof pair;
        for (int64_t at = 0; at < values; at++, from += sizeof(rb_number)) {
            bool is_real = rb_rule_of(job)->nodes[rb_rule_of(job)->emitted[at]].is_real;
            rb_number value;
            memcpy(&value, from, sizeof value);
            if (is_lost_in_sign(job, type, at, value))
                return fail_value(job, pair, at, rb_text_of("%" PRIu64, (uint64_t)value.whole),
                                  "an A of u64, and no --dtype");
            if (!rb_store_emitted(to + sizeof pair, type, at, value, is_real))
                return is_real ? fail_value(job, pair, at, rb_text_of("%.17g", value.real),
                                            "--dtype f64")
                               : fail_value(job, pair, at, rb_text_of("%" PRId64, value.whole),
                                            "--dtype i64");
        }
    }
    return RB_OK;
}

static rb_status narrow(const rb_job *job, void *records, int64_t count) {
    switch (job->params.result_type) { /* the common types get a loop of their own */
    case RB_U8: return narrow_as(RB_U8, job, records, count);
    case RB_F32: return narrow_as(RB_F32, job, records, count);
    case RB_F64: return narrow_as(RB_F64, job, records, count);
    default: return narrow_as(job->params.result_type, job, records, count);
    }
}

rb_status rb_narrow_records(rb_pipeline *pipeline, rb_view records, rb_block place) {
    (void)place;
    rb_timeline_enter(pipeline->timeline, RB_PHASE_COMBINE);
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_COMBINE,
                             narrow(pipeline->job, records.data, records.rows));
}
