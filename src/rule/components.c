/* Derives a join key from a table lookup that must find an entry.
 *
 * The entries are the edges of a bipartite graph between the keys from a and the keys from b. A
 * pair can have an entry only if both its rows are in one connected component, so the component's
 * number is a join key. Union-find gives the components. */
#include "rule/compiler.h"

#include "base/memory.h"

/* Copies those keys of an entry that one side supplies, and returns their count. */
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

/* Adds a table from one side's keys to `values[entry]`. Its default is -1 for a and -2 for b, so
 * rows without an entry never match. */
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

static int64_t root_of(int64_t *components, int64_t entry) {
    for (; components[entry] != entry; entry = components[entry])
        components[entry] = components[components[entry]];
    return entry;
}

/* Merges the components of entries that have the same keys on one side. */
static rb_status join_entries(rb_compiler *self, const rb_node *lookup, int of_b,
                              int64_t *components) {
    rb_rule *rule = self->rule;
    rb_table members;
    RB_TRY(add_side_table(self, lookup, of_b, components, &members));
    for (int64_t entry = 0; entry < rule->tables[lookup->constant.whole].entry_count; entry++) {
        int64_t keys[RB_MOST_TABLE_KEYS];
        own_keys(rule, lookup, entry, of_b, keys);
        int64_t root = root_of(components, rb_table_find(rule, &members, keys).whole);
        components[root_of(components, entry)] = root;
    }
    rule->table_number_count = members.entries_at;
    return RB_OK;
}

rb_status rb_add_components(rb_compiler *self, const rb_node *lookup, int *nodes) {
    rb_rule *rule = self->rule;
    int64_t entries = rule->tables[lookup->constant.whole].entry_count;
    RB_SCOPED_MEMORY int64_t *components = NULL;
    RB_TRY(rb_allocate(self->lexer.ctx, &components, entries));
    for (int64_t entry = 0; entry < entries; entry++) components[entry] = entry;
    for (int of_b = 0; of_b < 2; of_b++) RB_TRY(join_entries(self, lookup, of_b, components));
    for (int64_t entry = 0; entry < entries; entry++)
        components[entry] = root_of(components, entry);
    for (int of_b = 0; of_b < 2; of_b++) {
        rb_node component = {RB_LOOKUP, .constant = {rule->table_count}};
        RB_TRY(add_side_table(self, lookup, of_b, components, &rule->tables[rule->table_count++]));
        for (int at = 0; at < lookup->operand_count; at++)
            if ((rule->nodes[lookup->operands[at]].sides == RB_SIDE_B) == of_b)
                component.operands[component.operand_count++] = lookup->operands[at];
        nodes[of_b] = rb_add_node(self, component);
    }
    return RB_OK;
}
