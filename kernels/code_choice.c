/* Which code, if any, gives a tile the very sums of the direct kernel. */
#include "kernels/method.h"

/* Shorter rows gain less from a code than a look at their entries costs. Floats seldom prove to be
 * whole numbers, so there the look must be cheaper still. */
enum { LEAST_DEPTH = 32, LEAST_FLOAT_DEPTH = 256 };

static bool has_integers(const rb_kernel_params *params) {
    return !rb_type_is_float(params->a_type) && !rb_type_is_float(params->b_type);
}

static bool codes_as_bytes(rb_metric metric) {
    return rb_metric_has(metric, RB_FILTERS);
}

rb_code rb_fixed_code(const rb_kernel_params *params) {
    switch (rb_metric_preparation(rb_stepping_metric(params))) {
    case RB_AS_TRUTHS: return (rb_code){RB_TRUTH_CODE, RB_U64, 1};
    case RB_AS_WORDS:
        return (rb_code){RB_STORED_CODE, RB_U64, 8 * (int)rb_type_size(params->a_type)};
    default: return (rb_code){RB_NO_CODE};
    }
}

static bool may_code(const rb_kernel_params *params, const rb_backend *backend,
                     const rb_rates *rates, int64_t depth) {
    if (!backend->codes || rates->filter <= 0 ||
        !rb_metric_has(rb_stepping_metric(params), RB_CODES) || params->splits_integers ||
        depth == 0)
        return false;
    return rb_fixed_code(params).kind ||
           depth >= (has_integers(params) ? LEAST_DEPTH : LEAST_FLOAT_DEPTH);
}

rb_code rb_expected_code(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, int64_t depth) {
    bool has_bytes = rb_type_size(params->a_type) == 1 && params->a_type == params->b_type;
    if (!may_code(params, backend, rates, depth)) return (rb_code){RB_NO_CODE};
    if (codes_as_bytes(rb_stepping_metric(params))) {
        bool is_sure = has_bytes && rb_distance_sum_type(params) == RB_F64;
        return (rb_code){is_sure ? RB_BYTE_CODE : RB_NO_CODE, RB_I8, 8};
    }
    return rb_fixed_code(params);
}

bool rb_may_code_as_bits(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates) {
    return may_code(params, backend, rates, params->depth) &&
           !codes_as_bytes(rb_stepping_metric(params)) &&
           (rb_fixed_code(params).kind || has_integers(params));
}

/* Bits lie in words of 32, one for each plane. */
rb_view rb_coded_view(const rb_code *code, const rb_code_table *table, void *memory,
                      rb_shape shape) {
    int64_t bytes = code->kind == RB_STORED_CODE ? shape.cols * code->planes / 8
                                                 : rb_ceil_div(shape.cols, 32) * 4 * code->planes;
    return rb_view_dense(memory, code->type, rb_round_up(shape.rows, table->padding.rows),
                         rb_round_up(bytes, table->padding.cols) / rb_type_size(code->type));
}

typedef struct {
    double least, most;
} interval;

static interval interval_of_type(rb_type type) {
    if (rb_type_is_float(type)) return (interval){-INFINITY, INFINITY};
    double values = ldexp(1, 8 * (int)rb_type_size(type));
    return rb_type_is_signed(type) ? (interval){-values / 2, values / 2} : (interval){0, values};
}

/* The direct kernel rounds after each step, so its sum is the exact one if none of them has to.
 * Of a tile's other panels, only the types are known. */
static bool sums_are_exact(const rb_kernel_params *params, const rb_tile *tile, interval seen) {
    if (rb_metric_has(rb_stepping_metric(params), RB_COUNTS)) return true;
    if (!tile->first || !tile->last) {
        interval a = interval_of_type(params->a_type), b = interval_of_type(params->b_type);
        seen = (interval){fmin(a.least, b.least), fmax(a.most, b.most)};
    }
    double term = rb_stepping_metric(params) == RB_DOT ? fmax(seen.most, -seen.least)
                                                       : seen.most - seen.least;
    if (codes_as_bytes(rb_stepping_metric(params))) term *= term;
    return term * (double)params->depth * rb_unit_roundoff(rb_distance_sum_type(params)) <= 1;
}

/* A shift changes no difference, and makes int32 last for longer rows. */
static rb_code byte_code(rb_metric metric, interval seen, int64_t depth) {
    bool is_signed_byte = seen.least >= INT8_MIN && seen.most <= INT8_MAX;
    double origin = is_signed_byte || metric == RB_DOT ? 0 : ceil((seen.least + seen.most) / 2);
    double least = seen.least - origin, most = seen.most - origin, largest = fmax(most, -least);
    bool is_signed = most <= INT8_MAX;
    bool fits = least >= (is_signed ? INT8_MIN : 0) && most <= UINT8_MAX &&
                largest * largest * (double)depth <= INT32_MAX;
    return (rb_code){fits ? RB_BYTE_CODE : RB_NO_CODE, is_signed ? RB_I8 : RB_U8, 8, (int)origin};
}

/* `cityblock` needs a plane between each two whole numbers. `hamming` needs one for each value that
 * is there, but tells two values apart by one. */
static rb_code plane_code(rb_metric metric, const rb_entry_range *range) {
    rb_code code = {RB_THERMOMETER_CODE, RB_U64, 0, -range->negated_least};
    int spread = range->most - code.origin;
    bool counts = metric == RB_HAMMING;
    for (int value = 0; value < rb_max(spread + counts, 1); value++) {
        if (counts && !range->has_byte[(uint8_t)(code.origin + value)]) continue;
        if (code.planes == RB_MOST_PLANES) return (rb_code){RB_NO_CODE};
        code.values[code.planes++] = (uint8_t)value;
    }
    if (counts && code.planes > 2) code.kind = RB_ONE_HOT_CODE;
    if (counts && code.planes <= 2) code.planes = 1;
    return code;
}

rb_status rb_choose_code(const rb_kernel_params *params, rb_device *device, const rb_tile *tile,
                         rb_code *code) {
    *code = (rb_code){RB_NO_CODE};
    if (!may_code(params, device->backend, tile->rates, tile->a.cols) || tile->a.rows == 0 ||
        tile->b.rows == 0)
        return RB_OK;
    *code = rb_fixed_code(params);
    if (code->kind || !sums_are_exact(params, tile, (interval){0, 0})) return RB_OK;
    rb_entry_range range;
    RB_TRY(device->backend->codes->find_range(device, tile->a, tile->b, &range));
    interval seen = {-(double)range.negated_least, range.most};
    bool is_narrow = seen.least <= seen.most && seen.most - seen.least <= UINT8_MAX;
    if (range.most == INT32_MAX || !is_narrow || !sums_are_exact(params, tile, seen)) return RB_OK;
    *code = codes_as_bytes(rb_stepping_metric(params))
                ? byte_code(rb_stepping_metric(params), seen, tile->a.cols)
                : plane_code(rb_stepping_metric(params), &range);
    return RB_OK;
}
