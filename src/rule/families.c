/* Turns a table that a pair must be in into an equality.
 *
 * Each entry ties some values of a to some values of b. Values that are tied, directly or through
 * others, are a family, and a pair can be in the table only if both its rows are of one family. */
#include "rule/compiler.h"

#include <stdlib.h>

/* The keys of an entry that one side supplies. Returns how many they are. */
static int own_keys(const rb_rule *rule, const rb_node *lookup, int64_t entry, int of_b,
                    int64_t *keys) {
    const rb_table *table = &rule->tables[lookup->constant.whole];
    const rb_number *numbers =
        rule->table_numbers + table->entries_at + entry * (table->key_count + 1);
    int count = 0;
    for (int key = 0; key < table->key_count; key++)
        if ((rule->nodes[lookup->operands[key]].sides == RB_SIDE_B) == of_b)
            keys[count++] = numbers[key].whole;
    return count;
}

/* A table from one side's keys to `values[entry]`. Keys in no entry differ from side to side. */
static rb_status add_side_table(rb_compiler *self, const rb_node *lookup, int of_b,
                                const int64_t *values, rb_table *table) {
    rb_rule *rule = self->rule;
    *table = (rb_table){.fallback = {-1 - of_b}, .entries_at = rule->table_number_count};
    for (int64_t entry = 0; entry < rule->tables[lookup->constant.whole].entry_count; entry++) {
        int64_t keys[RB_MOST_TABLE_KEYS];
        table->key_count = own_keys(rule, lookup, entry, of_b, keys);
        for (int key = 0; key < table->key_count; key++)
            RB_TRY(rb_add_table_number(self, (rb_number){keys[key]}));
        RB_TRY(rb_add_table_number(self, (rb_number){values[entry]}));
    }
    return rb_finish_table(self, table);
}

static int64_t head_of(int64_t *families, int64_t entry) {
    for (; families[entry] != entry; entry = families[entry])
        families[entry] = families[families[entry]];
    return entry;
}

/* Joins each entry with some one of those that have its keys on that side. */
static rb_status join_entries(rb_compiler *self, const rb_node *lookup, int of_b,
                              int64_t *families) {
    rb_rule *rule = self->rule;
    rb_table members;
    RB_TRY(add_side_table(self, lookup, of_b, families, &members));
    for (int64_t entry = 0; entry < rule->tables[lookup->constant.whole].entry_count; entry++) {
        int64_t keys[RB_MOST_TABLE_KEYS];
        own_keys(rule, lookup, entry, of_b, keys);
        int64_t head = head_of(families, rb_table_find(rule, &members, keys).whole);
        families[head_of(families, entry)] = head;
    }
    rule->table_number_count = members.entries_at;
    return RB_OK;
}

static rb_status add_lookups(rb_compiler *self, const rb_node *lookup, int64_t *families,
                             int *nodes) {
    rb_rule *rule = self->rule;
    int64_t entries = rule->tables[lookup->constant.whole].entry_count;
    for (int64_t entry = 0; entry < entries; entry++) families[entry] = entry;
    for (int of_b = 0; of_b < 2; of_b++) RB_TRY(join_entries(self, lookup, of_b, families));
    for (int64_t entry = 0; entry < entries; entry++) families[entry] = head_of(families, entry);
    for (int of_b = 0; of_b < 2; of_b++) {
        rb_node family = {RB_LOOKUP, .constant = {rule->table_count}};
        RB_TRY(add_side_table(self, lookup, of_b, families, &rule->tables[rule->table_count++]));
        for (int at = 0; at < lookup->operand_count; at++)
            if ((rule->nodes[lookup->operands[at]].sides == RB_SIDE_B) == of_b)
                family.operands[family.operand_count++] = lookup->operands[at];
        nodes[of_b] = rb_add_node(self, family);
    }
    return RB_OK;
}

rb_status rb_add_families(rb_compiler *self, const rb_node *lookup, int *nodes) {
    int64_t *families =
        calloc(self->rule->tables[lookup->constant.whole].entry_count, sizeof *families);
    rb_status status = families ? add_lookups(self, lookup, families, nodes)
                                : rb_fail(self->lexer.ctx, "out of host memory");
    free(families);
    return status;
}
