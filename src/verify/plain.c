#include "verify/plain.h"

#include "base/text.h"

#include <tgmath.h>

void rb_plain_scan(rb_plain_row *row, const double *entries, rb_span depth) {
    if (depth.first == 0) row->first = entries[0];
    for (int64_t at = 0; at < depth.count; at++) {
        double entry = entries[at];
        row->has_nan |= isnan(entry) != 0;
        row->has_infinity |= isinf(entry) != 0;
        row->has_negative |= entry < 0;
        row->varies |= entry != row->first;
        if (fabs(entry) > row->largest) row->largest = fabs(entry);
        if (isfinite(entry) && isfinite(row->first)) row->offsets += (rb_wide)entry - row->first;
    }
}

static rb_wide entry_of(rb_plain_part x, int64_t at) {
    return x.type == RB_F64 ? x.entries[at] : rb_load_exactly(x.entries, x.type, at);
}

static void add_angle(rb_plain_sums *sums, rb_wide a, rb_wide b) {
    sums->sum += a * b;
    sums->second += a * a;
    sums->third += b * b;
}

/* A large p would overflow even a long double, so the sum is in units of the largest term. */
static void add_power(rb_plain_sums *sums, rb_wide difference, rb_wide p) {
    if (difference > sums->second) {
        sums->sum *= pow(sums->second / difference, p);
        sums->second = difference;
    }
    if (difference > 0) sums->sum += pow(difference / sums->second, p);
}

static rb_wide share_of(const rb_job *job, rb_plain_part x, int64_t at) {
    return x.entries[at] / (x.row->offsets + (rb_wide)x.row->first * job->k);
}

static rb_wide centred(const rb_job *job, rb_plain_part x, int64_t at) {
    return ((rb_wide)x.entries[at] - x.row->first) - x.row->offsets / job->k;
}

static rb_wide divergence(rb_wide a, rb_wide b) {
    rb_wide smaller = fmin(a, b), larger = fmax(a, b), gap = (larger - smaller) / (a + b);
    if (larger == 0) return 0;
    return larger * log1p(gap) + (gap < 1 ? smaller * log1p(-gap) : 0);
}

static int differing_bits(const rb_job *job, const double *a, const double *b) {
    int64_t bits = 8 * rb_job_item_bytes(job, RB_A);
    if (bits < 64)
        return __builtin_popcountll(((int64_t)*a ^ (int64_t)*b) & ((INT64_C(1) << bits) - 1));
    uint64_t words[2]; /* which were read as they are */
    memcpy(&words[0], a, sizeof *a);
    memcpy(&words[1], b, sizeof *b);
    return __builtin_popcountll(words[0] ^ words[1]);
}

static void add_places(rb_plain_sums *sums, const double *x, const double *y) {
    rb_wide north = ((rb_wide)x[0] - y[0]) / 2, east = ((rb_wide)x[1] - y[1]) / 2;
    rb_wide along = cosl(x[0]) * cosl(y[0]) * sin(east) * sin(east);
    *sums = (rb_plain_sums){sin(north) * sin(north) + along, sin(north) * sin(north) + fabs(along),
                            fabs(north) + fabs(east)};
}

RB_INLINE void add_entry(rb_metric metric, const rb_job *job, rb_plain_sums *sums, rb_plain_part x,
                         rb_plain_part y, int64_t at) {
    rb_wide a = entry_of(x, at), b = entry_of(y, at), difference = fabs(a - b);
    switch (metric) {
    case RB_EUCLIDEAN:
    case RB_SQEUCLIDEAN: sums->sum += difference * difference; break;
    case RB_CITYBLOCK: sums->sum += difference; break;
    case RB_CHEBYSHEV: sums->sum = difference > sums->sum ? difference : sums->sum; break;
    case RB_MINKOWSKI: add_power(sums, difference, job->params.p); break;
    case RB_COSINE: add_angle(sums, a, b); break;
    case RB_CORRELATION: add_angle(sums, centred(job, x, at), centred(job, y, at)); break;
    case RB_CANBERRA: sums->sum += a != b ? difference / (fabs(a) + fabs(b)) : 0; break;
    case RB_BRAYCURTIS: sums->sum += difference, sums->second += fabs(a + b); break;
    case RB_JENSENSHANNON:
        sums->sum += divergence(share_of(job, x, at), share_of(job, y, at));
        break;
    case RB_HAMMING: sums->sum += a != b; break;
    case RB_JACCARD: sums->sum += (a != 0) != (b != 0), sums->second += a != 0 || b != 0; break;
    case RB_DICE: sums->sum += (a != 0) != (b != 0), sums->second += (a != 0) + (b != 0); break;
    case RB_BITS: sums->sum += differing_bits(job, x.entries + at, y.entries + at); break;
    case RB_DOT: sums->sum += a * b, sums->second += fabs(a * b); break;
    case RB_HAVERSINE: add_places(sums, x.entries, y.entries); break;
    case RB_METRICS: break;
    }
}

void rb_plain_add(const rb_job *job, rb_plain_sums *sums, rb_plain_part x, rb_plain_part y,
                  int64_t count) {
    if (rb_plain_kind_of(job, x.row, y.row) != RB_IS_NUMBER) return;
    rb_plain_sums own = *sums;
#define LOOP_FOR(which, ...)                                                                       \
    for (int64_t at = 0; at < count && job->params.metric == (which); at++)                        \
        add_entry(which, job, &own, x, y, at);
    RB_FOR_EACH_METRIC(LOOP_FOR)
    *sums = own;
}

static bool is_void(rb_metric metric, const rb_plain_row *row) {
    if (metric == RB_COSINE) return row->has_nan || row->largest == 0;
    if (metric == RB_CORRELATION) return row->has_nan || !row->varies;
    if (metric == RB_JENSENSHANNON) return row->has_nan || row->largest == 0 || row->has_negative;
    return row->has_nan;
}

rb_plain_kind rb_plain_kind_of(const rb_job *job, const rb_plain_row *x, const rb_plain_row *y) {
    rb_metric metric = job->params.metric;
    if (metric == RB_BITS) return RB_IS_NUMBER;
    if (is_void(metric, x) || is_void(metric, y)) return RB_IS_NAN;
    if (rb_metric_has(metric, RB_COUNTS)) return RB_IS_NUMBER;
    bool may_overflow = metric == RB_DOT && (rb_wide)x->largest * y->largest * job->k >
                                                rb_largest_of(job->params.result_type) / 2;
    return x->has_infinity || y->has_infinity || may_overflow ? RB_IS_OPEN : RB_IS_NUMBER;
}

static rb_wide arc_of(rb_wide haversine) {
    return 2 * asin(sqrt(fmin(fmax(haversine, 0), 1)));
}

/* Near the antipode a small error in the haversine is a large one in the arc. */
static rb_plain_value finish_arc(rb_plain_sums sums, rb_wide unit) {
    rb_wide arc = arc_of(sums.sum), angles = 4 * DBL_EPSILON * sums.third;
    rb_wide slack = 8 * DBL_EPSILON * sums.second + angles * (2 * sqrt(sums.second) + angles);
    rb_wide spread = arc_of(sums.sum + slack) - arc_of(sums.sum - slack);
    return (rb_plain_value){RB_IS_NUMBER, arc, arc, spread + 8 * unit * arc};
}

/* The job rounds each entry of the unit rows, and their norms. The formula here cancels, but in
 * long double. */
static rb_plain_value finish_angle(rb_plain_sums sums, int64_t depth, rb_wide unit) {
    rb_wide distance = fmax(1 - sums.sum / sqrt(sums.second * sums.third), 0);
    rb_wide steps = 2 * (rb_wide)depth + 16, own = steps * LDBL_EPSILON;
    rb_wide entries = 8 * unit * (sqrt(2 * (distance + own)) + 4 * unit);
    rb_wide norms = steps * DBL_EPSILON * steps * DBL_EPSILON;
    return (rb_plain_value){RB_IS_NUMBER, distance, 1,
                            steps * unit * distance + entries + norms + own};
}

rb_plain_value rb_plain_finish(const rb_job *job, rb_plain_sums sums, const rb_plain_row *x,
                               const rb_plain_row *y) {
    rb_plain_value want = {rb_plain_kind_of(job, x, y), sums.sum, NAN};
    if (want.kind != RB_IS_NUMBER) return want;
    rb_wide unit = rb_unit_roundoff(job->params.result_type), p = job->params.p;
    rb_wide relative = (2 * job->k + 16) * unit;
    switch (job->params.metric) {
    case RB_EUCLIDEAN: want.value = sqrt(sums.sum); break;
    case RB_MINKOWSKI:
        want.value = sums.second * pow(sums.sum, 1 / p);
        relative =
            expm1(2 * relative / fmin(p, 1) + fabs(log(want.value + LDBL_MIN)) * unit * (p < 1));
        break;
    case RB_COSINE:
    case RB_CORRELATION: want = finish_angle(sums, job->k, unit), relative = 0; break;
    case RB_JENSENSHANNON: want.value = sqrt(fmax(sums.sum, 0) / 2), want.size = 1; break;
    case RB_BRAYCURTIS:
    case RB_JACCARD:
    case RB_DICE: want.value = sums.sum == 0 ? 0 : sums.sum / sums.second; break;
    case RB_HAMMING: want.value = sums.sum / job->k; break;
    case RB_HAVERSINE: want = finish_arc(sums, unit), relative = 0; break;
    case RB_DOT: want.size = sums.second; break;
    default: break;
    }
    if (isnan(want.size)) want.size = want.value;
    want.allowed += relative * want.size + (job->k + 2) * rb_smallest_of(job->params.result_type);
    if (isnan(want.allowed)) want.kind = RB_IS_OPEN; /* a tiny p magnifies errors without end */
    return want;
}

rb_status rb_plain_judge(const rb_job *job, rb_plain_value want, int64_t row, int64_t col,
                         double got, rb_verdict *verdict) {
    if (want.kind == RB_IS_OPEN) return RB_OK;
    if (want.kind == RB_IS_NAN) return isnan(got) ? RB_OK : rb_fail_entry(row, col, got, "NaN");
    if (got == INFINITY && want.value + want.allowed > rb_largest_of(job->params.result_type))
        return RB_OK;
    rb_wide error = fabs(got - want.value);
    if (!(error <= want.allowed) || isinf(want.value))
        return rb_fail_entry(row, col, got, rb_text_of("%.17Lg", want.value).text);
    rb_verdict_add(verdict, error, want.size, want.allowed);
    return RB_OK;
}
