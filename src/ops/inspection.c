#include "ops/inspection.h"

#include "io/derived_source.h"
#include "job/signature.h"

static rb_status derive(rb_job *job, rb_input input, rb_derivation derivation) {
    rb_operand *inputs = job->inputs;
    bool is_shared = inputs[RB_A].source == inputs[RB_B].source;
    RB_TRY(rb_operand_derive(&inputs[input], derivation));
    if (is_shared) inputs[RB_B].source = inputs[RB_A].source;
    job->params.a_type = inputs[RB_A].source->type;
    job->params.b_type = inputs[RB_B].source->type;
    return RB_OK;
}

static rb_status refuse_place(const rb_job *job, rb_input input, rb_excess excess) {
    const char *name = job->inputs[input].source->name;
    if (job->params.in_degrees)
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
        rb_find_excess(scanner, job, input, job->params.in_degrees ? &degrees : &radians, &excess));
    if (excess.is_found) return refuse_place(job, input, excess);
    if (!job->params.in_degrees) return RB_OK;
    return rb_world_agree(scanner->world, derive(job, input, RB_DEGREES_TO_RADIANS));
}

static bool subtracts_means(const rb_kernel_params *params) {
    return params->centred || rb_metric_preparation(params->metric) == RB_CENTRED;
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
    if (subtracts_means(&job->params))
        return rb_world_agree(scanner->world, derive(job, input, RB_LESS_FIRST_ENTRY));
    job->params.splits_integers = true;
    return RB_OK;
}

/* Whether `user` gives another value if its operand `used` is taken as signed. A shift that is then
 * masked, or compared with another, does not. */
static bool heeds_sign(const rb_rule *rule, const rb_node *user, const rb_node *used) {
    switch (user->operation) {
    case RB_LESS:
    case RB_AT_MOST:
    case RB_MINIMUM:
    case RB_MAXIMUM:
    case RB_DIVIDE:
    case RB_REMAINDER:
    case RB_ABSOLUTE:
    case RB_TO_REAL: return true;
    case RB_EQUAL:
    case RB_UNEQUAL:
        return used->operation == RB_SHIFT_RIGHT &&
               rule->nodes[user->operands[0]].operation != rule->nodes[user->operands[1]].operation;
    default: return false;
    }
}

/* The column that a node reads, perhaps to shift it right; or NULL. */
static const rb_node *u64_column_of(const rb_rule *rule, const rb_node *node) {
    if (node->operation == RB_SHIFT_RIGHT) node = &rule->nodes[node->operands[0]];
    bool is_u64 = node->operation == RB_COLUMN && rule->types[node->sides == RB_SIDE_B] == RB_U64;
    return is_u64 ? node : NULL;
}

static rb_status check_sign(const rb_scanner *scanner, rb_job *job, const rb_node *column) {
    rb_input input = column->sides == RB_SIDE_B ? RB_B : RB_A;
    rb_bounds bounds = {nextafter(0x1p63, 0), INFINITY, column->constant.whole};
    rb_excess excess;
    RB_TRY(rb_find_excess(scanner, job, input, &bounds, &excess));
    if (!excess.is_found) return RB_OK;
    rb_text name = rb_text_of("%c[%" PRId64 "]", "ab"[input], bounds.column);
    return rb_fail("%s reaches 2^63 in row %" PRId64 " of %s, which a rule takes as negative, and "
                   "this rule depends on its sign; compare (%s ^ 1 << 63) for the unsigned order, "
                   "mask it with &, or write (%s + 0) for the signed value",
                   name.text, excess.row, job->inputs[input].source->name, name.text, name.text);
}

/* A rule's integers are signed. That does no harm to hashes which are only matched or masked. */
static rb_status inspect_rule(const rb_scanner *scanner, rb_job *job) {
    const rb_rule *rule = &job->rule;
    if (rule->types[RB_A] != RB_U64 && rule->types[RB_B] != RB_U64) return RB_OK;
    bool is_checked[RB_MOST_NODES] = {false};
    for (const rb_node *user = rule->nodes; user < rule->nodes + rule->node_count; user++)
        for (int at = 0; at < user->operand_count; at++) {
            const rb_node *used = &rule->nodes[user->operands[at]];
            const rb_node *column = u64_column_of(rule, used);
            if (!column || is_checked[column - rule->nodes] || !heeds_sign(rule, user, used))
                continue;
            is_checked[column - rule->nodes] = true;
            RB_TRY(check_sign(scanner, job, column));
        }
    return RB_OK;
}

rb_status rb_inspect_values(const rb_scanner *scanner, rb_job *job) {
    const rb_kernel_params *params = &job->params;
    if (params->rule) return inspect_rule(scanner, job);
    bool subtracts = subtracts_means(params) || rb_metric_has(params->metric, RB_SUBTRACTS);
    rb_input last = rb_job_has_one_operand(job) ? RB_A : RB_B;
    bool has_wide_integers = false;
    for (rb_input input = RB_A; input <= last; input++) {
        if (params->metric == RB_HAVERSINE) RB_TRY(inspect_places(scanner, job, input));
        if (subtracts) RB_TRY(inspect_integers(scanner, job, input, &has_wide_integers));
    }
    if (!has_wide_integers) return RB_OK;
    return rb_world_agree(scanner->world,
                          rb_signature_add(&job->signature, RB_FORMULA " of differences",
                                           "exact for 64-bit integers"));
}
