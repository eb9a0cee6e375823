/* What the checks of operations and of sinks share. */
#pragma once

#include "base/memory.h"
#include "job/operation.h"
#include "job/sink.h"
#include "verify/reading.h"

#include <float.h>

typedef long double rb_wide;

typedef struct {
    double worst_error; /* relative to the sum of the terms' magnitudes */
    double worst_share; /* the worst error, as a fraction of its bound */
} rb_verdict;

struct rb_check {
    const rb_world *world;
    const rb_job *job;
    const rb_store *store;
    const rb_result *result;
    rb_row_sample *sample; /* for --count: the counts of this rank's sampled rows */
    const rb_resources *resources;
    uint64_t key; /* of this run's random numbers */
    rb_verdict verdict;
    bool has_no_values; /* set by the check if the result has no rounded values */
};

/* Close it with rb_check_close(). It is absent if the result has no such dataset. */
static inline rb_status rb_check_open(const rb_check *check, int dataset, rb_operand *operand) {
    *operand = (rb_operand){0};
    if (dataset >= check->result->count) return RB_OK;
    return check->store->read_back(check->store, &check->result->datasets[dataset],
                                   &operand->source);
}

static inline void rb_check_close(rb_operand *operand) {
    rb_source_close(operand->source);
}

/* Reads the whole of a small dataset. */
rb_status rb_check_read(const rb_check *check, int dataset, double *into);

static inline void rb_verdict_add(rb_verdict *verdict, rb_wide error, rb_wide size,
                                  rb_wide allowed) {
    if (size > 0) verdict->worst_error = fmax(verdict->worst_error, (double)(error / size));
    verdict->worst_share = fmax(verdict->worst_share, (double)(error / allowed));
}

static inline rb_wide rb_smallest_of(rb_type type) {
    return type == RB_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
}

static inline rb_wide rb_largest_of(rb_type type) {
    return type == RB_F32 ? FLT_MAX : DBL_MAX;
}

rb_status rb_fail_entry(rb_context *ctx, int64_t row, int64_t col, double got,
                        const char *expected);

typedef enum {
    RB_IS_NUMBER,
    RB_IS_NAN,
    RB_IS_OPEN /* an infinity or an overflow is involved, so anything may come out */
} rb_plain_kind;

/* An entry of the result, by the textbook's formula. The job's may be off by `allowed`. */
typedef struct {
    rb_plain_kind kind;
    rb_wide value, size, allowed; /* an error is measured against the size */
} rb_plain_value;

/* Gives RB_ERROR_VERIFY unless `got` is right for entry (row, col). */
rb_status rb_plain_judge(const rb_job *job, rb_plain_value want, int64_t row, int64_t col,
                         double got, rb_verdict *verdict);

/* Whether rounding leaves no doubt that a value's key is at most `limit`; and whether it may be. */
bool rb_is_surely_within(const rb_job *job, rb_plain_value want, double limit);
bool rb_is_perhaps_within(const rb_job *job, rb_plain_value want, double limit);

/* A sink's check asks the operation for these rows of the result, and `visit` gets each of their
 * entries. A pair that the selection leaves out counts as NaN. */
typedef struct rb_recomputing rb_recomputing;
struct rb_recomputing {
    int64_t rows[RB_LINES];
    rb_status (*visit)(rb_recomputing *self, int line, int64_t col, rb_plain_value want);

    /* Columns come in bands, a line at a time. `spare` has room for a number for each. */
    rb_span band;
    double *spare;
};
