/* Finds what must be equal in a and b for a pair to be kept, and hashes it into a key for each. */
#include "rule/compiler.h"

#include <stdlib.h>

typedef struct {
    rb_compiler *compiler;
    int key_count;
    bool *flags;       /* one for each node, for the search in hand */
    rb_number *values; /* likewise */
} key_finder;

/* `sides` are a node of a, and one of b. */
static void add_key(key_finder *self, const int *sides, const char *description) {
    rb_compiler *compiler = self->compiler;
    rb_rule *rule = compiler->rule;
    for (int side = 0; side < 2; side++) {
        int key = sides[side];
        if (rule->nodes[key].is_real) key = rb_add_operation(compiler, RB_KEY_OF_REAL, key, -1, -1);
        rule->keys[side] = rb_add_operation(compiler, RB_HASH, rule->keys[side], key, -1);
    }
    rb_append(rule->key_text, sizeof rule->key_text, "%s%s", self->key_count++ ? ", " : "",
              description);
}

static void add_equality(key_finder *self, int number, bool is_denied) {
    const rb_compiler *compiler = self->compiler;
    const rb_node *nodes = compiler->rule->nodes;
    int x = nodes[number].operands[0], y = nodes[number].operands[1];
    if (nodes[x].sides * nodes[y].sides != RB_SIDE_A * RB_SIDE_B) return;
    rb_text text = rb_lexer_text(&compiler->lexer, compiler->places[number]);
    char description[sizeof text + 8] = "";
    rb_append(description, sizeof description, is_denied ? "!(%s)" : "%s", text.text);
    add_key(self, nodes[x].sides == RB_SIDE_A ? (int[]){x, y} : (int[]){y, x}, description);
}

/* Walks down from `keep`, noting which nodes must hold and which must not. */
static void find_equalities(key_finder *self) {
    enum { FREE, HOLDS, FAILS };
    const rb_rule *rule = self->compiler->rule;
    rb_number *states = self->values;
    states[rule->keep].whole = HOLDS;
    for (int number = rule->keep; number >= 0; number--) {
        const rb_node *node = &rule->nodes[number];
        int64_t state = states[number].whole;
        if (state == FREE) continue;
        if (node->operation == (state == HOLDS ? RB_BOTH : RB_EITHER) ||
            node->operation == (state == HOLDS ? RB_AND : RB_OR))
            states[node->operands[0]].whole = states[node->operands[1]].whole = state;
        if (node->operation == RB_NOT) states[node->operands[0]].whole = HOLDS + FAILS - state;
    }
    for (int number = 0; number <= rule->keep && self->key_count < RB_MOST_JOIN_KEYS; number++) {
        rb_opcode operation = rule->nodes[number].operation;
        bool says_equal = operation == RB_EQUAL || operation == RB_EQUAL_REAL;
        bool says_unequal = operation == RB_UNEQUAL || operation == RB_UNEQUAL_REAL;
        if (states[number].whole == (says_equal ? HOLDS : FAILS) && (says_equal || says_unequal))
            add_equality(self, number, says_unequal);
    }
}

/* Whether `keep` fails wherever a lookup finds no entry, whatever the rows hold. */
static bool needs_an_entry(const key_finder *self, int lookup) {
    const rb_rule *rule = self->compiler->rule;
    bool *is_known = self->flags;
    rb_number *values = self->values;
    for (int number = 0; number <= rule->keep; number++) {
        const rb_node *node = &rule->nodes[number];
        rb_number operands[3] = {0};
        bool has_false_part = false;
        is_known[number] = node->operation == RB_CONSTANT_VALUE || node->operation > RB_LOOKUP;
        for (int at = 0; at < node->operand_count && node->operation != RB_LOOKUP; at++) {
            operands[at] = values[node->operands[at]];
            is_known[number] &= is_known[node->operands[at]];
            has_false_part |= is_known[node->operands[at]] && operands[at].whole == 0;
        }
        values[number] = node->operation == RB_CONSTANT_VALUE
                             ? node->constant
                             : rb_apply(node->operation, operands[0], operands[1], operands[2]);
        if (number == lookup) values[number] = rule->tables[node->constant.whole].fallback;
        is_known[number] |= number == lookup || (node->operation == RB_BOTH && has_false_part);
    }
    return is_known[rule->keep] && values[rule->keep].whole == 0;
}

static bool joins_the_sides(const rb_rule *rule, const rb_node *node) {
    if (node->operation != RB_LOOKUP || node->sides != (RB_SIDE_A | RB_SIDE_B)) return false;
    for (int at = 0; at < node->operand_count; at++)
        if (rule->nodes[node->operands[at]].sides == node->sides) return false;
    return true;
}

static rb_status find_lookups(key_finder *self) {
    rb_compiler *compiler = self->compiler;
    const rb_rule *rule = compiler->rule;
    int64_t numbers_left = RB_MOST_TABLE_NUMBERS; /* which bounds the time and the memory */
    for (int number = 0; number <= rule->keep && self->key_count < RB_MOST_JOIN_KEYS; number++) {
        const rb_node *node = &rule->nodes[number];
        if (!joins_the_sides(rule, node) || !needs_an_entry(self, number)) continue;
        const rb_table *table = &rule->tables[node->constant.whole];
        numbers_left -= table->entry_count * (table->key_count + 1);
        if (numbers_left < 0) break;
        int sides[2];
        RB_TRY(rb_add_families(compiler, node, sides));
        const rb_definition *definition = compiler->definitions;
        while (!definition->is_table || definition->number != node->constant.whole) definition++;
        char description[sizeof(rb_text) + 16] = "the table ";
        rb_append(description, sizeof description, "%s", definition->name.text);
        add_key(self, sides, description);
    }
    return RB_OK;
}

rb_status rb_find_keys(rb_compiler *self) {
    rb_rule *rule = self->rule;
    rule->keys[0] = rule->keys[1] = rb_add_whole(self, 0);
    if (!self->lexer.source->may_join) return RB_OK;
    key_finder finder = {self, 0, calloc(rule->node_count, sizeof(bool)),
                         calloc(rule->node_count, sizeof(rb_number))};
    rb_status status =
        finder.flags && finder.values ? RB_OK : rb_fail(self->lexer.ctx, "out of host memory");
    if (status == RB_OK) find_equalities(&finder);
    if (status == RB_OK) status = find_lookups(&finder);
    free(finder.flags);
    free(finder.values);
    return status;
}
