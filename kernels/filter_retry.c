/* Second passes for rows with too many survivors. In a tight cluster, the rounding hides which of
 * the other members are nearest. So a large cluster gets a centre of its own, from which its
 * members are short and their margins narrow. The other rows, a few at a time, get longer lines. */
#include "kernels/filter_pass.h"

enum {
    MOST_CLUSTERS = 256,
    LEAST_CLUSTER_ROWS = 16,
    MOST_SMALL_CLUSTERS = 4, /* after which no large one is likely */
    NARROWING = 64,          /* of a member's margin, at least */
    MOST_TRIAL_ROWS = 128,
};

/* The model is rough. */
#define LEAST_GAIN 1.5

typedef struct {
    int count;
    double gains[MOST_CLUSTERS + 1]; /* by a row's state */
} clusters;

static int64_t rows_in(const rb_filtering *self) {
    return self->tile.place.rows.count;
}

static rb_view exact_row(const rb_filter_side *side, int64_t row) {
    return rb_view_rows(side->exact, (rb_span){row, 1});
}

/* Of all rows, from the filter's centre. The margins of A are not in use. */
static rb_status fetch_squares(const rb_filtering *self, const rb_filter *filter, float *to) {
    const rb_filter_side *side = &filter->a;
    rb_view squares = {
        &side->stats->squares, RB_F64, rows_in(self), 1, sizeof *side->stats / sizeof(double), 1};
    rb_adjustment in_units = {.scale = filter->margin.gain * filter->margin.gain};
    RB_TRY(self->device->backend->convert(
        self->device, rb_view_dense(side->margins, RB_F32, rows_in(self), 1), squares, in_units));
    return rb_copy_array(self->device, to, side->margins, RB_F32, rows_in(self));
}

/* Against longer lines or the direct kernel, if the cluster has the same share of B as of A. */
static bool centre_pays(const rb_filtering *self, int64_t members) {
    const rb_rates *rates = self->tile.rates;
    double entries = (double)(self->filter.b.exact.rows * self->filter.b.exact.cols);
    double share = (double)members / (double)rows_in(self);
    double saved = (double)members * 4 * entries / rates->direct_f32 *
                   fmin(1, share * self->device->backend->search->survivor_cost);
    double spent = 4 * rates->call_seconds +
                   entries * (48 / rates->memory + 2 * (double)members / rates->filter);
    return members >= LEAST_CLUSTER_ROWS &&
           (saved > LEAST_GAIN * spent || self->params->method == RB_FILTER);
}

static void relabel(const rb_filtering *self, int32_t from, int32_t to) {
    for (int64_t row = 0; row < rows_in(self); row++)
        if (self->states[row] == from) self->states[row] = to;
}

/* The exponent of a squared norm that few enough rows exceed. Rows that are too large for float16
 * survive with every other, so in B they must not fill the lines. */
static int exponent_of_most(const rb_filtering *self, const float *squares) {
    int64_t counts[FLT_MAX_EXP] = {0}, cols = self->filter.block.cols.count;
    for (int64_t row = 0; row < rows_in(self); row++)
        if (isnormal(squares[row])) counts[rb_max(0, ilogbf(squares[row]))]++;
    int exponent = FLT_MAX_EXP - 1;
    for (int64_t spare = self->filter.values.cols / 4 * rows_in(self) / cols;
         exponent > 0 && (spare -= counts[exponent]) >= 0;)
        exponent--;
    return exponent;
}

/* The first row that is left takes all that are far nearer to it than the first centre is. */
static rb_status find_clusters(const rb_filtering *self, clusters *found) {
    enum { SMALL = MOST_CLUSTERS + 1 };
    rb_filter around = self->filter;
    float *from_centre = self->squares, *from_seed = self->squares + rows_in(self);
    RB_TRY(fetch_squares(self, &around, from_centre));
    int widest = exponent_of_most(self, from_centre);
    for (int64_t seed = 0, small = 0;
         seed < rows_in(self) && small < MOST_SMALL_CLUSTERS && found->count < MOST_CLUSTERS;
         seed++) {
        if (self->states[seed] != RB_ROW_IS_LEFT || !isnormal(from_centre[seed])) continue;
        around.centre = exact_row(&around.a, seed).data;
        RB_TRY(rb_filter_find_norms(self, &around, &around.a));
        RB_TRY(fetch_squares(self, &around, from_seed));
        int64_t members = 0;
        for (int64_t row = seed; row < rows_in(self); row++)
            if (self->states[row] == RB_ROW_IS_LEFT &&
                from_seed[row] <= from_centre[seed] / NARROWING)
                self->states[row] = found->count + 1, members++;
        if (centre_pays(self, members)) {
            /* As large as leaves the rest of B well within float16. */
            int exponent = (int)rb_max(widest, ilogbf(from_centre[seed])) / 2;
            found->gains[++found->count] = ldexp(around.margin.gain, 12 - exponent);
        } else {
            relabel(self, found->count + 1, SMALL);
            small++;
        }
    }
    relabel(self, SMALL, RB_ROW_IS_LEFT);
    return RB_OK;
}

static rb_status round_b(const rb_filtering *self, const rb_filter *filter) {
    RB_TRY(rb_filter_find_norms(self, filter, &filter->b));
    return self->device->backend->search->round_rows(self->device, filter, true);
}

static rb_status take_batch(const rb_filtering *self, rb_filter *filter, rb_span listed) {
    rb_view gathered = rb_view_rows(self->leftovers.gathered, (rb_span){0, listed.count});
    filter->rows = self->leftovers.rows;
    RB_TRY(rb_copy_array(self->device, self->leftovers.rows, self->listed + listed.first, RB_I32,
                         listed.count));
    RB_TRY(
        self->device->backend->search->gather(self->device, gathered, self->tile.a, filter->rows));
    return rb_filter_take_rows(self, filter, gathered);
}

/* Passes the rows of one state through the filter, until most of a batch overflows. A cluster's
 * first row is its centre. */
static rb_status pass_again(const rb_filtering *self, rb_filter filter, int32_t state,
                            bool *has_worked) {
    int64_t count = rb_filter_list_rows(self, state), overflowed = 0;
    int64_t most = rb_min(self->leftovers.gathered.rows, filter.values.rows);
    int64_t trial = rb_clamp(count / 16, LEAST_CLUSTER_ROWS, MOST_TRIAL_ROWS);
    for (rb_span batch = {0}; rb_end(batch) < count;) {
        batch.first = rb_end(batch);
        batch.count = rb_min(count - batch.first, *has_worked ? most : rb_min(most, trial));
        RB_TRY(take_batch(self, &filter, batch));
        if (batch.first == 0 && state != RB_ROW_IS_LEFT) {
            rb_view centre = rb_view_rows(self->frame.centres, (rb_span){1, 1});
            RB_TRY(self->device->backend->convert(self->device, centre, exact_row(&filter.a, 0),
                                                  RB_AS_IS));
            filter.centre = centre.data;
            RB_TRY(round_b(self, &filter));
        }
        RB_TRY(rb_filter_sift(self, &filter, &overflowed));
        *has_worked = 2 * overflowed <= batch.count;
        if (!*has_worked) break;
        RB_TRY(rb_filter_hand_over(self, &filter, self->listed + batch.first));
    }
    return RB_OK;
}

static rb_status try_own_centres(const rb_filtering *self) {
    clusters found = {0};
    bool has_worked = false;
    RB_TRY(find_clusters(self, &found));
    for (int32_t cluster = 1; cluster <= found.count; cluster++) {
        rb_filter own = self->filter;
        own.margin.gain = found.gains[cluster];
        RB_TRY(pass_again(self, own, cluster, &has_worked));
        relabel(self, cluster, RB_ROW_IS_LEFT);
    }
    return found.count > 0 ? round_b(self, &self->filter) : RB_OK;
}

/* As long as is cheaper to recompute than the whole row. `may_fit` says that some of the rows may
 * never have overflowed. */
static rb_status try_longer_lines(const rb_filtering *self, bool may_fit) {
    rb_filter filter = self->filter;
    int64_t places = filter.values.rows * filter.values.cols;
    int64_t length = filter.block.cols.count / self->device->backend->search->survivor_cost;
    length = rb_round_down(rb_min(length, places / MOST_TRIAL_ROWS), 32);
    if (length >= 2 * filter.values.cols)
        filter.values =
            rb_view_dense(filter.values.data, filter.values.type, places / length, length);
    else if (!may_fit)
        return RB_OK;
    return pass_again(self, filter, RB_ROW_IS_LEFT, &(bool){false});
}

static int64_t rows_left(const rb_filtering *self) {
    return rb_filter_list_rows(self, RB_ROW_IS_LEFT);
}

rb_status rb_filter_retry(const rb_filtering *self) {
    int64_t left = rows_left(self);
    if (rb_margin_takes_centre(self->filter.margin) && centre_pays(self, left))
        RB_TRY(try_own_centres(self));
    return try_longer_lines(self, left == rows_in(self) && rows_left(self) < left);
}
