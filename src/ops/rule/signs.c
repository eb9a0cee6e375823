/* A rule's integers are signed. That does no harm to hashes which are only matched or masked, but a
 * rule that depends on the sign of a u64 from 2^63 up is refused. */
#include "ops/rule/kernel.h"

#include "base/text.h"
#include "ops/common/inspection.h"

/* Whether `user` gives another value if its operand `used` is taken as signed. A right shift that
 * is then masked, or compared with another right shift, does not. */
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

static rb_status check_sign(rb_job *job, const rb_node *column) {
    rb_input input = column->sides == RB_SIDE_B ? RB_B : RB_A;
    rb_bounds bounds = {nextafter(0x1p63, 0), INFINITY, column->constant.whole};
    rb_excess excess;
    RB_TRY(rb_find_excess(job, input, &bounds, &excess));
    if (!excess.is_found) return RB_OK;
    rb_text name = rb_text_of("%c[%" PRId64 "]", "ab"[input], bounds.column);
    return rb_fail(job->ctx,
                   "%s reaches 2^63 in row %" PRId64 " of %s, which a rule takes as negative, and "
                   "this rule depends on its sign; compare (%s ^ 1 << 63) for the unsigned order, "
                   "mask it with &, or write (%s + 0) for the signed value",
                   name.text, excess.row, job->inputs[input].source->name, name.text, name.text);
}

rb_status rb_inspect_signs(rb_job *job) {
    const rb_rule *rule = rb_rule_of(job);
    if (rule->types[RB_A] != RB_U64 && rule->types[RB_B] != RB_U64) return RB_OK;
    bool is_checked[RB_MOST_NODES] = {false};
    for (const rb_node *user = rule->nodes; user < rule->nodes + rule->node_count; user++)
        for (int at = 0; at < user->operand_count; at++) {
            const rb_node *used = &rule->nodes[user->operands[at]];
            const rb_node *column = u64_column_of(rule, used);
            if (!column || is_checked[column - rule->nodes] || !heeds_sign(rule, user, used))
                continue;
            is_checked[column - rule->nodes] = true;
            RB_TRY(check_sign(job, column));
        }
    return RB_OK;
}
