#include "base/rule.h"

rb_number rb_apply(rb_opcode operation, rb_number x, rb_number y, rb_number z) {
    switch (operation) {
#define CASE_FOR(which, result, x_type, y_type, value)                                             \
    case which: return (rb_number){.result = rb_apply_##which(x.x_type, y.y_type, z.y_type)};
        RB_FOR_EACH_OPERATION(CASE_FOR)
    default: return x;
    }
}

rb_number rb_table_find(const rb_rule *rule, const rb_table *table, const int64_t *keys) {
    for (int64_t low = 0, high = table->entry_count; low < high;) {
        int64_t middle = (low + high) / 2;
        const rb_number *entry =
            rule->table_numbers + table->entries_at + middle * (table->key_count + 1);
        int key = 0;
        while (key < table->key_count && entry[key].whole == keys[key]) key++;
        if (key == table->key_count) return entry[key];
        if (entry[key].whole < keys[key])
            low = middle + 1;
        else
            high = middle;
    }
    return table->fallback;
}

static rb_number leaf_value(const rb_node *node, const rb_rule_row *rows) {
    if (node->operation == RB_CONSTANT_VALUE) return node->constant;
    const rb_rule_row *row = &rows[node->sides == RB_SIDE_B];
    if (node->operation == RB_ROW_NUMBER) return (rb_number){row->number};
    rb_number entry = {.real = row->entries[node->constant.whole]};
    return node->is_real || row->as_bits ? entry : (rb_number){(int64_t)entry.real};
}

static rb_number inner_value(const rb_rule *rule, const rb_node *node, const rb_number *values) {
    if (node->operation == RB_LOOKUP) {
        int64_t keys[RB_MOST_TABLE_KEYS] = {0};
        for (int at = 0; at < node->operand_count; at++)
            keys[at] = values[node->operands[at]].whole;
        return rb_table_find(rule, &rule->tables[node->constant.whole], keys);
    }
    rb_number operands[3] = {0};
    for (int at = 0; at < node->operand_count; at++) operands[at] = values[node->operands[at]];
    return rb_apply(node->operation, operands[0], operands[1], operands[2]);
}

void rb_rule_evaluate(const rb_rule *rule, rb_program program, const rb_rule_row *rows,
                      rb_number *values) {
    for (int step = 0; step < rule->programs[program].count; step++) {
        int number = rule->programs[program].nodes[step];
        const rb_node *node = &rule->nodes[number];
        values[number] =
            node->operand_count ? inner_value(rule, node, values) : leaf_value(node, rows);
    }
}
