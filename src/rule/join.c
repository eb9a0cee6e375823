/* Derives the hash join's keys: one expression of a and one of b, which are equal in every pair
 * that the rule keeps. The keys only select candidates, and the whole rule is still tested on
 * those.
 *
 * A row that cannot be in any pair, since it fails a condition on itself or has a NaN in its key,
 * gets a key of its own. Otherwise a common "missing" value would make the join quadratic. */
#include "rule/compiler.h"

#include "base/memory.h"

/* What is known of a node's value in every pair that is kept. */
typedef enum { UNKNOWN, HOLDS, FAILS } truth;

typedef struct {
    rb_compiler *compiler;
    int key_count;

    /* One entry for each node that the parser made. */
    truth truths[RB_MOST_NODES];
    bool is_known[RB_MOST_NODES]; /* scratch for needs_an_entry(), as are the values */
    rb_number values[RB_MOST_NODES];
} key_finder;

/* Gives the rows of one side for which `condition` is not as `wanted` a hash of their row number as
 * their key. The seeds are arbitrary (digits of pi), and keep the two sides' hashes apart. No
 * operation can fail, so the condition may be evaluated for any row. */
static void add_filter(rb_compiler *compiler, int side, int condition, truth wanted) {
    static const int64_t seeds[] = {0x243f6a8885a308d3, 0x13198a2e03707344};
    int *key = &compiler->rule->keys[side];
    int row =
        rb_add_node(compiler, (rb_node){RB_ROW_NUMBER, .sides = side ? RB_SIDE_B : RB_SIDE_A});
    int unique = rb_add_operation(compiler, RB_HASH, rb_add_whole(compiler, seeds[side]), row, -1);
    *key = wanted == HOLDS ? rb_add_operation(compiler, RB_CHOOSE, condition, *key, unique)
                           : rb_add_operation(compiler, RB_CHOOSE, condition, unique, *key);
}

/* `sides` are a node of a and a node of b that must be equal. */
static void add_key(key_finder *self, const int *sides, const char *description) {
    rb_compiler *compiler = self->compiler;
    rb_rule *rule = compiler->rule;
    for (int side = 0; side < 2; side++) {
        int value = sides[side];
        bool is_real = rule->nodes[value].is_real;
        int bits = is_real ? rb_add_operation(compiler, RB_KEY_OF_REAL, value, -1, -1) : value;
        rule->keys[side] = rb_add_operation(compiler, RB_HASH, rule->keys[side], bits, -1);
        if (is_real) /* only NaN differs from itself */
            add_filter(compiler, side, rb_add_operation(compiler, RB_EQUAL_REAL, value, value, -1),
                       HOLDS);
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

/* Splits `keep` into its conjuncts. A condition on one row alone is not split further. */
static void find_truths(key_finder *self) {
    const rb_rule *rule = self->compiler->rule;
    truth *truths = self->truths;
    truths[rule->keep] = HOLDS;
    for (int number = rule->keep; number >= 0; number--) {
        const rb_node *node = &rule->nodes[number];
        truth known = truths[number];
        if (known == UNKNOWN || node->sides != (RB_SIDE_A | RB_SIDE_B)) continue;
        if (node->operation == (known == HOLDS ? RB_BOTH : RB_EITHER) ||
            node->operation == (known == HOLDS ? RB_AND : RB_OR))
            truths[node->operands[0]] = truths[node->operands[1]] = known;
        if (node->operation == RB_NOT) truths[node->operands[0]] = known == HOLDS ? FAILS : HOLDS;
    }
}

static void find_filters(key_finder *self) {
    const rb_rule *rule = self->compiler->rule;
    for (int number = 0; number <= rule->keep; number++) {
        int sides = rule->nodes[number].sides;
        if (self->truths[number] != UNKNOWN && (sides == RB_SIDE_A || sides == RB_SIDE_B))
            add_filter(self->compiler, sides == RB_SIDE_B, number, self->truths[number]);
    }
}

static void find_equalities(key_finder *self) {
    const rb_rule *rule = self->compiler->rule;
    for (int number = 0; number <= rule->keep && self->key_count < RB_MOST_JOIN_KEYS; number++) {
        rb_opcode operation = rule->nodes[number].operation;
        bool says_equal = operation == RB_EQUAL || operation == RB_EQUAL_REAL;
        bool says_unequal = operation == RB_UNEQUAL || operation == RB_UNEQUAL_REAL;
        if (self->truths[number] == (says_equal ? HOLDS : FAILS) && (says_equal || says_unequal))
            add_equality(self, number, says_unequal);
    }
}

/* Whether `keep` fails wherever a lookup finds no entry, whatever the rows hold. */
static bool needs_an_entry(key_finder *self, int lookup) {
    const rb_rule *rule = self->compiler->rule;
    bool *is_known = self->is_known;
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
    int64_t numbers_left = RB_MOST_TABLE_NUMBERS; /* bounds the size of the added tables */
    for (int number = 0; number <= rule->keep && self->key_count < RB_MOST_JOIN_KEYS; number++) {
        const rb_node *node = &rule->nodes[number];
        if (!joins_the_sides(rule, node) || !needs_an_entry(self, number)) continue;
        const rb_table *table = &rule->tables[node->constant.whole];
        numbers_left -= table->entry_count * (table->key_count + 1);
        if (numbers_left < 0) break;
        int sides[2];
        RB_TRY(rb_add_components(compiler, node, sides));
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
    RB_SCOPED_MEMORY key_finder *finder = NULL;
    RB_TRY(rb_allocate(self->lexer.ctx, &finder, 1));
    finder->compiler = self;
    find_truths(finder);
    find_equalities(finder);
    RB_TRY(find_lookups(finder));
    if (finder->key_count > 0) find_filters(finder);
    return RB_OK;
}
