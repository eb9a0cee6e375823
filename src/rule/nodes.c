#include "rule/compiler.h"

static bool are_equal(const rb_node *a, const rb_node *b) {
    return a->operation == b->operation && a->constant.whole == b->constant.whole &&
           a->is_real == b->is_real && a->sides == b->sides &&
           a->operand_count == b->operand_count &&
           memcmp(a->operands, b->operands, a->operand_count * sizeof *a->operands) == 0;
}

static rb_node folded(const rb_rule *rule, const rb_node *node) {
    rb_number values[RB_MOST_TABLE_KEYS] = {0};
    int64_t keys[RB_MOST_TABLE_KEYS] = {0};
    for (int at = 0; at < node->operand_count; at++) {
        values[at] = rule->nodes[node->operands[at]].constant;
        keys[at] = values[at].whole;
    }
    return (rb_node){RB_CONSTANT_VALUE, node->is_real,
                     .constant =
                         node->operation == RB_LOOKUP
                             ? rb_table_find(rule, &rule->tables[node->constant.whole], keys)
                             : rb_apply(node->operation, values[0], values[1], values[2])};
}

int rb_add_node(rb_compiler *self, rb_node node) {
    rb_rule *rule = self->rule;
    for (int at = 0; at < node.operand_count; at++)
        node.sides |= rule->nodes[node.operands[at]].sides;
    if (node.sides == 0 && node.operand_count > 0) node = folded(rule, &node);
    for (int number = rule->node_count - 1; number >= 0; number--)
        if (are_equal(&rule->nodes[number], &node)) return number;
    rb_find_range(self, &node);
    self->places[rule->node_count] = (rb_span){0, 0};
    rule->nodes[rule->node_count] = node;
    return rule->node_count++;
}

int rb_add_constant(rb_compiler *self, rb_number value, bool is_real) {
    return rb_add_node(self, (rb_node){RB_CONSTANT_VALUE, is_real, .constant = value});
}

int rb_add_whole(rb_compiler *self, int64_t value) {
    return rb_add_constant(self, (rb_number){value}, false);
}

int rb_add_operation(rb_compiler *self, rb_opcode operation, int x, int y, int z) {
    enum { whole = false, real = true };
#define GIVES_REAL(which, result, ...) [which] = (result),
    static const bool gives_real[] = {RB_FOR_EACH_OPERATION(GIVES_REAL)};
    return rb_add_node(self,
                       (rb_node){operation, gives_real[operation],
                                 .operand_count = 1 + (y >= 0) + (z >= 0), .operands = {x, y, z}});
}

int rb_add_column(rb_compiler *self, int side, int64_t column) {
    bool is_real = rb_type_is_float(self->rule->types[side == RB_SIDE_B]);
    return rb_add_node(self, (rb_node){RB_COLUMN, is_real, side, .constant = {column}});
}
