#include "ops/inspection.h"

#include "engine/identity.h"
#include "io/derived_source.h"

static rb_status derive(rb_job *job, rb_input input, rb_derivation derivation) {
    rb_operand *inputs = job->inputs;
    bool is_shared = inputs[RB_A].source == inputs[RB_B].source;
    RB_TRY(rb_operand_derive(&inputs[input], derivation));
    if (is_shared) inputs[RB_B].source = inputs[RB_A].source;
    job->recipe.a_type = inputs[RB_A].source->type;
    job->recipe.b_type = inputs[RB_B].source->type;
    return RB_OK;
}

static rb_status refuse_place(const rb_job *job, rb_input input, rb_excess excess) {
    const char *name = job->inputs[input].source->name;
    if (job->recipe.in_degrees)
        return rb_fail("row %" PRId64 " of %s has the latitude %g, which is beyond a pole; "
                       "haversine takes the latitude first, and then the longitude",
                       excess.row, name, excess.value);
    return rb_fail("row %" PRId64 " of %s has the %s %g, which in radians is %s; if the angles "
                   "are degrees, add --degrees. The latitude comes first",
                   excess.row, name, excess.col ? "longitude" : "latitude", excess.value,
                   excess.col ? "more than two turns" : "beyond a pole");
}

/* A pole may have been rounded to float16. Longitudes run past one turn in some grids, but one
 * past two turns gives away degrees, even near the equator. */
static rb_status inspect_places(const rb_scanner *scanner, rb_job *job, rb_input input) {
    static const rb_bounds radians = {1.571, 4 * M_PI}, degrees = {90.001, INFINITY};
    rb_excess excess;
    RB_TRY(
        rb_find_excess(scanner, job, input, job->recipe.in_degrees ? &degrees : &radians, &excess));
    if (excess.is_found) return refuse_place(job, input, excess);
    if (!job->recipe.in_degrees) return RB_OK;
    return rb_world_agree(scanner->world, derive(job, input, RB_DEGREES_TO_RADIANS));
}

static bool subtracts_means(const rb_recipe *recipe) {
    return recipe->centred || rb_metric_preparation(recipe->metric) == RB_CENTRED;
}

/* A double rounds integers from 2^53 on by little, but subtraction can leave nothing else. Where
 * each row's mean is subtracted, any other constant may go first. */
static rb_status inspect_integers(const rb_scanner *scanner, rb_job *job, rb_input input,
                                  bool *is_wide) {
    static const rb_bounds exact = {0x1p53 - 1, 0x1p53 - 1};
    rb_type type = job->inputs[input].source->type;
    rb_excess excess;
    RB_TRY(rb_find_excess(scanner, job, input, type == RB_I64 || type == RB_U64 ? &exact : NULL,
                          &excess));
    if (!excess.is_found) return RB_OK;
    *is_wide = true;
    if (subtracts_means(&job->recipe))
        return rb_world_agree(scanner->world, derive(job, input, RB_LESS_FIRST_ENTRY));
    job->recipe.splits_integers = true;
    return RB_OK;
}

rb_status rb_inspect_values(const rb_scanner *scanner, rb_job *job) {
    const rb_recipe *recipe = &job->recipe;
    bool subtracts = subtracts_means(recipe) || rb_metric_has(recipe->metric, RB_SUBTRACTS);
    rb_input last = rb_job_has_one_operand(job) ? RB_A : RB_B;
    bool has_wide_integers = false;
    for (rb_input input = RB_A; input <= last; input++) {
        if (recipe->metric == RB_HAVERSINE) RB_TRY(inspect_places(scanner, job, input));
        if (subtracts) RB_TRY(inspect_integers(scanner, job, input, &has_wide_integers));
    }
    if (!has_wide_integers) return RB_OK;
    return rb_world_agree(scanner->world, rb_facts_add(&job->facts, "the formula of differences",
                                                       "exact for 64-bit integers"));
}
