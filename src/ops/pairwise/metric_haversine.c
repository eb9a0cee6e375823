/* The arc between two places on a sphere, each a latitude and a longitude. */
#include "ops/pairwise/metric.h"

#include "ops/common/inspection.h"
#include "ops/pairwise/kernel.h"

/* Column 0 only stores the two latitudes in `sums`. Column 1 computes the haversine. */
static void add(rb_plain_sums *sums, const rb_plain_term *term) {
    if (term->col == 0) {
        *sums = (rb_plain_sums){term->a, term->b};
        return;
    }
    rb_wide north = (sums->sum - sums->second) / 2, east = (term->a - term->b) / 2;
    rb_wide along = cos(sums->sum) * cos(sums->second) * sin(east) * sin(east);
    *sums = (rb_plain_sums){sin(north) * sin(north) + along, sin(north) * sin(north) + fabs(along),
                            fabs(north) + fabs(east)};
}

static rb_wide arc_of(rb_wide haversine) {
    return 2 * asin(sqrt(fmin(fmax(haversine, 0), 1)));
}

/* Near the antipode a small error in the haversine is a large one in the arc. */
static rb_plain_value finish_arc(rb_plain_sums sums, const rb_job *job) {
    rb_wide unit = rb_unit_roundoff(job->params.result_type);
    rb_wide arc = arc_of(sums.sum), angles = 4 * DBL_EPSILON * sums.third;
    rb_wide slack = 8 * DBL_EPSILON * sums.second + angles * (2 * sqrt(sums.second) + angles);
    rb_wide spread = arc_of(sums.sum + slack) - arc_of(sums.sum - slack);
    return (rb_plain_value){RB_IS_NUMBER, arc, arc, spread + 8 * unit * arc};
}

/* GeoJSON and most maps put the longitude first, and the numbers alone may not show it. */
static rb_status check_latitude_is_first(const rb_job *job, rb_operand places) {
    rb_names *names = rb_operand_names(places, RB_COL_NAMES);
    const char *name;
    if (!names || job->by_position) return RB_OK;
    RB_TRY(names->get(names, 0, &name));
    if (strcasestr(name, "lat") || !(strcasestr(name, "lon") || strcasestr(name, "lng")))
        return RB_OK;
    return rb_fail(job->ctx,
                   "the first column of %s is named '%s', but haversine takes the latitude first; "
                   "swap the columns, or add --by-position if the name is wrong",
                   places.source->name, name);
}

static rb_status check_places(const rb_job *job) {
    rb_shape shape = rb_operand_shape(job->inputs[RB_A]);
    if (shape.cols != 2)
        return rb_fail(job->ctx,
                       "haversine needs two columns, latitude and longitude, but %s has %" PRId64
                       "%s",
                       job->inputs[RB_A].source->name, shape.cols,
                       shape.rows == 2 ? "; try --transpose-a" : "");
    RB_TRY(check_latitude_is_first(job, job->inputs[RB_A]));
    return check_latitude_is_first(job, job->inputs[RB_B]);
}

static rb_status refuse_place(const rb_job *job, rb_input input, rb_excess excess) {
    const char *name = job->inputs[input].source->name;
    if (((const rb_pairwise_params *)job->params.own)->in_degrees)
        return rb_fail(job->ctx,
                       "row %" PRId64 " of %s has the latitude %g, which is beyond a pole; "
                       "haversine takes the latitude first, and then the longitude",
                       excess.row, name, excess.value);
    return rb_fail(job->ctx,
                   "row %" PRId64 " of %s has the %s %g, which in radians is %s; if the angles "
                   "are degrees, add --degrees. The latitude comes first",
                   excess.row, name, excess.col ? "longitude" : "latitude", excess.value,
                   excess.col ? "more than two turns" : "beyond a pole");
}

/* A pole may have been rounded to float16. Longitudes run past one turn in some grids, but one
 * past two turns gives away degrees, even near the equator. */
static rb_status inspect_places(rb_job *job) {
    static const rb_bounds radians = {1.571, 4 * M_PI}, degrees = {90.001, INFINITY};
    bool in_degrees = ((const rb_pairwise_params *)job->params.own)->in_degrees;
    for (rb_input input = RB_A, last = rb_job_has_one_operand(job) ? RB_A : RB_B; input <= last;
         input++) {
        rb_excess excess;
        RB_TRY(rb_find_excess(job, input, in_degrees ? &degrees : &radians, &excess));
        if (excess.is_found) return refuse_place(job, input, excess);
        if (in_degrees) RB_TRY(rb_job_derive(job, input, RB_DEGREES_TO_RADIANS));
    }
    return RB_OK;
}

const rb_plain_metric rb_metric_haversine = {add, finish_arc, check_places, inspect_places};
