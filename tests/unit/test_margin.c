/* The claim of docs/filter.md, for each way to round rows. The tensor cores are played by a sum
 * that always truncates, and the direct kernel by its own steps. */
typedef float real;
#include "check.h"

#include "kernels/codes.h"
#include "kernels/formulas.h"
#include "kernels/margin.h"

enum { MOST_DEPTH = 2000 };

typedef struct {
    float entries[MOST_DEPTH];
    rb_row_stats signature;
    rb_rough_row rough;
} row;

static float centre[MOST_DEPTH];

static double rounded(rb_type type, double value) {
    if (type == RB_F16) return rb_half_to_float(rb_half_of(value));
    return type == RB_F32 ? (float)value : value;
}

static double truncated(double value) {
    float nearest = (float)value;
    return fabs(nearest) > fabs(value) ? nextafterf(nearest, 0) : nearest;
}

/* Often with entries that all round the same way, by as much as they can. */
static void make_row(row *self, rb_type type, int depth, int kind, double scale) {
    self->signature.squares = 0;
    for (int at = 0; at < depth; at++) {
        const double choices[] = {draw_fraction() - 0.5, 1 + 0x1.fep-12, 1 + 0x1.fffp-12 + 0x1p-23,
                                  1 + draw_fraction() / 1000, 0};
        float entry =
            (float)(type == RB_U8 ? (double)draw(kind ? 250 : 0, 255) : choices[kind] * scale);
        self->entries[at] = entry;
        self->signature.squares = fmaf(entry, entry, (float)self->signature.squares);
    }
}

static void normalise(row *self, int depth) {
    double norm = sqrt(self->signature.squares);
    self->signature.squares = 0;
    for (int at = 0; at < depth; at++) {
        float entry = self->entries[at] = (float)(self->entries[at] / norm);
        self->signature.squares = fmaf(entry, entry, (float)self->signature.squares);
    }
}

/* The norms are then those from the centre. */
static void measure_from_centre(row *self, int depth) {
    self->signature.squares = 0;
    for (int at = 0; at < depth; at++) {
        float entry = self->entries[at] - centre[at];
        self->signature.squares = fmaf(entry, entry, (float)self->signature.squares);
    }
}

/* Moves both rows far away with their centre, or puts the centre near a. */
static void choose_centre(row *a, row *b, int depth, bool may_move) {
    float shift = may_move && draw(0, 1) ? 3000 * a->entries[0] : 0;
    for (int at = 0; at < depth; at++) {
        centre[at] = shift != 0 ? shift : a->entries[at] * (1 + (float)draw_fraction() / 64);
        a->entries[at] += shift;
        b->entries[at] += shift;
    }
    measure_from_centre(a, depth);
    measure_from_centre(b, depth);
}

static double score_of(rb_margin margin, rb_type type, const row *a, const row *b, int depth) {
    double score = 0;
    for (int at = 0; at < depth * margin.parts; at++) {
        double middle = centre[at / margin.parts];
        double x = (a->entries[at / margin.parts] - middle) * a->rough.gain;
        double y = (b->entries[at / margin.parts] - middle) * b->rough.gain;
        if (at % margin.parts == 2) x -= rounded(type, x);
        if (at % margin.parts == 1) y -= rounded(type, y);
        score += rounded(type, x) * rounded(type, y);
        if (!margin.is_exact) score = truncated(score);
    }
    return rb_score(margin, (float)score, 0, rb_column_offset(b->rough));
}

/* Returns the share of its margins that one pair uses up. */
static double try_pair(rb_metric metric, rb_type type, int depth) {
    static row a, b;
    const double scales[] = {1, 1, 1, 0x1p-7, 0x1p-16, 0x1p-26, 0x1p-70, 0x1p8};
    bool normalises = rb_metric_normalises(metric);
    int kind = (int)draw(0, 4);
    make_row(&a, type, depth, kind, normalises ? 1 : scales[draw(0, 7)]);
    make_row(&b, type, depth, draw(0, 1) ? kind : (int)draw(0, 4),
             normalises ? 1 : scales[draw(0, 7)]);
    if (normalises) normalise(&a, depth), normalise(&b, depth);
    rb_margin margin = rb_margin_of(metric, type, RB_F32, depth);
    memset(centre, 0, depth * sizeof *centre);
    if (metric != RB_DOT && !margin.is_exact && draw(0, 1)) {
        choose_centre(&a, &b, depth, !normalises);
        margin.gain = ldexp(1, (int)draw(0, 12));
    }
    a.rough = rb_rough_row_of(margin, a.signature.squares, false);
    b.rough = rb_rough_row_of(margin, b.signature.squares, true);
    if (a.rough.gain == 0 || b.rough.gain == 0) return 0;

    float sum = 0, unused = 0;
    for (int at = 0; at < depth; at++)
        sum = rb_step_sum(metric, sum, &unused, a.entries[at], b.entries[at], 0);
    double key = rb_finish_sum(metric, sum, 0, 0, 0, &a.signature, &b.signature) *
                 (metric == RB_DOT ? -1.0 : 1);
    float score = (float)score_of(margin, type, &a, &b, depth);
    double threshold = rb_threshold_for_key(margin, a.rough, key);
    double margins = a.rough.margin + b.rough.margin;

    /* The pair survives its own key, and it sets no threshold above the one that its key would. */
    CHECK(score >= threshold);
    CHECK(rb_threshold_for_survivor(rb_least_score(score, (float)b.rough.margin),
                                    (float)a.rough.margin) <=
          threshold + 0x1p-21 * fabs(threshold));
    return fabs(score - threshold - margins) / margins;
}

/* Two rows of bits, by their counts. A pair with fewer shared ones must not survive. */
static void try_bits(rb_metric metric, rb_code_kind kind) {
    int64_t depth = draw(1, draw(0, 1) ? 9 : RB_MOST_FILTER_DEPTH), ones[2];
    rb_margin margin = rb_margin_of_bits(metric, kind == RB_ONE_HOT_CODE, depth);
    rb_row_stats stats[2];
    rb_rough_row rows[2];
    for (int at = 0; at < 2; at++) {
        ones[at] = kind == RB_ONE_HOT_CODE ? depth : draw(0, depth);
        stats[at].squares = (double)ones[at];
        rows[at] = rb_rough_row_of(margin, stats[at].squares, at);
    }
    float shared = (float)draw(rb_max(0, kind == RB_ONE_HOT_CODE ? 0 : ones[0] + ones[1] - depth),
                               rb_min(ones[0], ones[1]));
    float sum = (float)rb_coded_sum(metric, kind, shared, (double)(ones[0] + ones[1]));
    float key = rb_finish_sum(metric, sum, 0, 0, (float)depth, &stats[0], &stats[1]);
    float threshold = rb_threshold_for_key(margin, rows[0], key);
    float offset = rb_column_offset(rows[1]), own = (float)ones[0];
    float score = rb_score(margin, shared, own, offset);
    rb_line line = rb_line_of(margin, threshold, own);
    CHECK(score >= threshold && fmaf(line.slope, offset, shared) >= line.least);
    CHECK(rb_threshold_for_survivor(rb_least_score(score, (float)rows[1].margin),
                                    (float)rows[0].margin) <=
          threshold + 0x1p-21 * fabs(threshold));
    CHECK(shared == 0 || rb_score(margin, shared - 1, own, offset) < threshold);
}

int main(void) {
    const rb_metric metrics[] = {RB_EUCLIDEAN, RB_SQEUCLIDEAN, RB_DOT, RB_COSINE};
    const struct {
        rb_type type;
        int least_depth, most_depth;
        double fair_share; /* so that a margin far too wide is noticed too */
    } ways[] = {{RB_F16, 22, MOST_DEPTH, 0.6},
                {RB_F16, 1, 21, 0.05},
                {RB_F32, 1, MOST_DEPTH, 0.05},
                {RB_U8, 1, MOST_DEPTH, 0.03}};
    for (int way = 0; way < RB_COUNT(ways); way++) {
        double worst = 0;
        for (int trial = 0; trial < 20000; trial++) {
            int most = (int)rb_min(ways[way].most_depth, trial % 10 ? 64 : MOST_DEPTH);
            worst = fmax(worst, try_pair(metrics[draw(0, ways[way].type == RB_U8 ? 2 : 3)],
                                         ways[way].type, (int)draw(ways[way].least_depth, most)));
        }
        printf("%s: %.2f of the margin\n", rb_type_name(ways[way].type), worst);
        CHECK(worst >= ways[way].fair_share);
    }
    for (int trial = 0; trial < 100000; trial++) {
        try_bits(draw(0, 1) ? RB_JACCARD : RB_DICE, RB_TRUTH_CODE);
        try_bits(draw(0, 1) ? RB_HAMMING : RB_CITYBLOCK, RB_THERMOMETER_CODE);
        try_bits(RB_HAMMING, RB_ONE_HOT_CODE);
    }
    return 0;
}
