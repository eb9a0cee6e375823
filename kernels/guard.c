#include "kernels/guard.h"

/* For entries up to this magnitude, squares and scales stay inside a double's range. */
#define MOST_ENTRY 0x1p480

/* Covers the rounding of a norm, and of the arithmetic here. */
#define SLACK (1 + 0x1p-30)

/* The share of the moduli's product that a dot product may use. The rest is margin for rounding the
 * rows, and for the Chinese remainder reconstruction. */
#define USABLE_SHARE 0.48

static double norm_of(const rb_row_range *row) {
    return sqrt(row->squares) * SLACK;
}

static void raise_to(double *most, double value) {
    if (value > *most) *most = value;
}

static void add_row(rb_panel_range *panel, const rb_row_range *row, int64_t depth) {
    double largest = fmax(row->highest, -row->lowest), norm = norm_of(row);
    panel->is_unfit |= !(norm < INFINITY && largest <= MOST_ENTRY && largest >= 1 / MOST_ENTRY);
    double exact = ldexp(1, -row->lowest_bit);
    panel->is_bytes &= row->highest * exact <= 127 && row->lowest * exact >= -128;
    raise_to(&panel->norm, norm);
    raise_to(&panel->exact_reach, norm * exact * SLACK);
    raise_to(&panel->exact_entry, largest * exact);
    if (row->lowest_bit >= 0) raise_to(&panel->whole_reach, norm * exact * SLACK);
    raise_to(&panel->norm_over_least, ldexp(norm, -row->least_exponent));
    raise_to(&panel->norm_over_largest, norm / largest);
    raise_to(&panel->largest_over_norm, largest / norm);
    raise_to(&panel->zeros, (double)(depth - row->count));
    raise_to(&panel->deficit, row->count * log2(largest) - row->exponent_sum);
}

rb_panel_range rb_panel_range_of(const rb_row_range *rows, int64_t count, int64_t depth) {
    rb_panel_range panel = {.is_bytes = true};
    for (const rb_row_range *row = rows; row < rows + count && !panel.is_unfit; row++)
        if (row->count > 0) add_row(&panel, row, depth);
    return panel;
}

double rb_row_scale(const rb_row_range *row, double reach) {
    if (row->count == 0) return 1;
    return ldexp(1, (int)rb_min(ilogb(reach / norm_of(row)), -row->lowest_bit));
}

/* The reach (a row's norm after scaling to integers) at which rounding errors, which add up like a
 * random walk, stay below those of BLAS. */
static double typical_reach(rb_promise promise) {
    double blocks = promise.blas_sums_in_blocks ? fmax(1, (double)promise.total_depth / 1024) : 1;
    return 8 / rb_unit_roundoff(promise.result_type) * sqrt(blocks);
}

/* The reach that suffices for dense rows. Any two share at least `overlap` nonzero columns, and by
 * the AM-GM inequality those terms add up to at least their count times their geometric mean. */
static double reach_if_dense(const rb_panel_range *a, const rb_panel_range *b, double depth) {
    double overlap = depth - a->zeros - b->zeros;
    if (overlap < 1) return INFINITY;
    return sqrt(depth) * a->norm_over_largest * b->norm_over_largest *
           exp2((a->deficit + b->deficit) / overlap) / overlap;
}

/* The reach that keeps the error bound. It is rounded up to a power of two, so that successive
 * panels often need the same slices. */
static double reach_needed(const rb_panel_range *own, const rb_panel_range *other,
                           rb_promise promise) {
    /* Adding up panels of a term or two may use nearly all of the bound. */
    int64_t terms = promise.depth <= 2 ? promise.depth : promise.total_depth;
    double budget = (double)terms * rb_unit_roundoff(promise.result_type) / 4;
    double proven = fmin(own->norm_over_least, reach_if_dense(own, other, (double)promise.depth));
    double reach = fmax(proven / budget * SLACK, typical_reach(promise));
    if (other->whole_reach > 0) reach = fmax(reach, own->whole_reach);
    return fmin(exp2(ceil(log2(reach))), own->exact_reach);
}

static int moduli_for(double reach_a, double reach_b) {
    int count = 1;
    while (count <= RB_MOST_SLICES && reach_a * reach_b > USABLE_SHARE * rb_moduli_product(count))
        count++;
    return count;
}

/* Slices both operands into residues. Range that the moduli have to spare gives more precision to
 * the operands that are rounded. */
static rb_verdict by_residues(const rb_panel_range *a, const rb_panel_range *b, double reach_a,
                              double reach_b) {
    int count = moduli_for(reach_a, reach_b);
    if (count > RB_MOST_SLICES || fmax(reach_a, reach_b) > RB_MOST_WHOLE) return (rb_verdict){0};
    bool rounds_a = reach_a < a->exact_reach, rounds_b = reach_b < b->exact_reach;
    double spare = USABLE_SHARE * rb_moduli_product(count) / (reach_a * reach_b);
    if (rounds_a && rounds_b) spare = sqrt(spare);
    if (rounds_a) reach_a = fmin(reach_a * spare, RB_MOST_WHOLE);
    if (rounds_b) reach_b = fmin(reach_b * spare, RB_MOST_WHOLE);
    return (rb_verdict){count, {count, true, reach_a}, {count, true, reach_b}};
}

/* Slices an operand into base-256 digits. Gives no slices if it needs more than RB_LIMB_DIGITS. */
static rb_side_slicing by_digits(const rb_panel_range *panel, double reach) {
    if (panel->is_bytes) return (rb_side_slicing){1, false, INFINITY};
    for (int digits = 1; digits <= RB_LIMB_DIGITS; digits++) {
        double most = rb_digits_reach(digits);
        if (panel->exact_entry <= most) return (rb_side_slicing){digits, false, INFINITY};
        double within = most / SLACK / panel->largest_over_norm;
        if (reach <= within)
            return (rb_side_slicing){digits, false, exp2(floor(log2(within / reach))) * reach};
    }
    return (rb_side_slicing){0};
}

rb_verdict rb_guard(rb_panel_range a, rb_panel_range b, rb_promise promise) {
    /* Where a sum might overflow, BLAS shows what IEEE arithmetic makes of it. */
    bool may_overflow = promise.result_type == RB_F32 && a.norm * b.norm >= 0x1p127;
    if (a.is_unfit || b.is_unfit || may_overflow) return (rb_verdict){0};
    double reach_a = reach_needed(&a, &b, promise), reach_b = reach_needed(&b, &a, promise);
    rb_verdict residues = by_residues(&a, &b, reach_a, reach_b);
    if (!a.is_bytes && !b.is_bytes) return residues;
    rb_verdict digits = {0, by_digits(&a, reach_a), by_digits(&b, reach_b)};
    digits.products = digits.a.slices * digits.b.slices;
    bool are_fewer = residues.products == 0 || digits.products <= residues.products;
    return digits.products > 0 && are_fewer ? digits : residues;
}

static double reach_of_type(rb_type type, rb_promise promise) {
    double whole = ldexp(sqrt((double)promise.depth), 8 * (int)rb_type_size(type) - 1);
    return rb_type_is_float(type) ? typical_reach(promise) : fmin(whole, typical_reach(promise));
}

int rb_guard_expects(rb_type a, rb_type b, rb_promise promise) {
    double reach_a = reach_of_type(a, promise), reach_b = reach_of_type(b, promise);
    if (rb_type_size(a) > 1 && rb_type_size(b) > 1)
        return (int)rb_min(moduli_for(reach_a, reach_b), RB_MOST_SLICES);
    return (int)ceil(log2(fmax(reach_a, reach_b) / sqrt((double)promise.depth)) / 8);
}
