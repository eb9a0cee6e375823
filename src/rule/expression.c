/* Parses and checks expressions, with C's precedence. The recursion is bounded by the limit on
 * nesting. NOLINTBEGIN(misc-no-recursion) */
#include "rule/compiler.h"

/* An operator or function, with its opcode for integers and its opcode for floats. */
typedef struct {
    const char *symbol;
    int whole, real;
    int precedence;
    bool swaps;    /* a > b is b < a */
    int arguments; /* of a function */
} meaning;

/* In place of an opcode for floats: they are refused, or are first compared with 0. */
enum { NO_FLOATS = -1, TRUTHS = -2 };

static const meaning binary[] = {
    {"||", RB_EITHER, TRUTHS, 1},
    {"&&", RB_BOTH, TRUTHS, 2},
    {"|", RB_OR, NO_FLOATS, 3},
    {"^", RB_XOR, NO_FLOATS, 4},
    {"&", RB_AND, NO_FLOATS, 5},
    {"==", RB_EQUAL, RB_EQUAL_REAL, 6},
    {"!=", RB_UNEQUAL, RB_UNEQUAL_REAL, 6},
    {"<", RB_LESS, RB_LESS_REAL, 7},
    {"<=", RB_AT_MOST, RB_AT_MOST_REAL, 7},
    {">", RB_LESS, RB_LESS_REAL, 7, true},
    {">=", RB_AT_MOST, RB_AT_MOST_REAL, 7, true},
    {"<<", RB_SHIFT_LEFT, NO_FLOATS, 8},
    {">>", RB_SHIFT_RIGHT, NO_FLOATS, 8},
    {"+", RB_ADD, RB_ADD_REAL, 9},
    {"-", RB_SUBTRACT, RB_SUBTRACT_REAL, 9},
    {"*", RB_MULTIPLY, RB_MULTIPLY_REAL, 10},
    {"/", RB_DIVIDE, RB_DIVIDE_REAL, 10},
    {"%", RB_REMAINDER, NO_FLOATS, 10},
    {0},
};

static const meaning unary[] = {
    {"-", RB_NEGATE, RB_NEGATE_REAL},
    {"!", RB_NOT, TRUTHS},
    {"~", RB_COMPLEMENT, NO_FLOATS},
    {0},
};

static const meaning functions[] = {
    {"abs", RB_ABSOLUTE, RB_ABSOLUTE_REAL, .arguments = 1},
    {"min", RB_MINIMUM, RB_MINIMUM_REAL, .arguments = 2},
    {"max", RB_MAXIMUM, RB_MAXIMUM_REAL, .arguments = 2},
    {"popcount", RB_POPCOUNT, NO_FLOATS, .arguments = 1},
    {0},
};

static const meaning *meaning_among(const rb_compiler *self, const meaning *meanings) {
    for (; meanings->symbol; meanings++)
        if (rb_lexer_at(&self->lexer, meanings->symbol)) return meanings;
    return NULL;
}

bool rb_is_reserved(const rb_compiler *self) {
    static const meaning words[] = {{"a"},    {"b"},    {"i"},   {"j"},       {"table"}, {"let"},
                                    {"keep"}, {"emit"}, {"end"}, {"default"}, {0}};
    return meaning_among(self, words) || meaning_among(self, functions);
}

const rb_definition *rb_find_definition(const rb_compiler *self) {
    for (int at = 0; at < self->definition_count; at++)
        if (rb_lexer_at(&self->lexer, self->definitions[at].name.text))
            return &self->definitions[at];
    return NULL;
}

static bool is_real(const rb_compiler *self, int node) {
    return node >= 0 && self->rule->nodes[node].is_real;
}

static int as_real(rb_compiler *self, int node) {
    return node < 0 || is_real(self, node) ? node
                                           : rb_add_operation(self, RB_TO_REAL, node, -1, -1);
}

static int as_truth(rb_compiler *self, int node) {
    if (!is_real(self, node)) return node;
    return rb_add_operation(self, RB_UNEQUAL_REAL, node,
                            rb_add_constant(self, (rb_number){.real = 0}, true), -1);
}

/* `y` is -1 for an operation on one value. */
static rb_status apply(rb_compiler *self, const meaning *what, int64_t offset, int x, int y,
                       int *node) {
    bool has_floats = is_real(self, x) || is_real(self, y);
    if (has_floats && what->real == NO_FLOATS)
        return rb_fail_at(&self->lexer, offset, "%s takes integers, but is given a float",
                          what->symbol);
    bool in_floats = has_floats && what->real != TRUTHS;
    x = in_floats ? as_real(self, x) : as_truth(self, x);
    y = in_floats ? as_real(self, y) : as_truth(self, y);
    *node = rb_add_operation(self, in_floats ? what->real : what->whole, what->swaps ? y : x,
                             what->swaps ? x : y, -1);
    return RB_OK;
}

rb_status rb_count_term(rb_compiler *self) {
    if (++self->terms <= RB_MOST_RULE_TERMS) return RB_OK;
    return rb_fail_at(&self->lexer, self->lexer.token.place.first,
                      "a rule has at most %d terms, and this is one more; long lists go in a table",
                      RB_MOST_RULE_TERMS);
}

static rb_status pass_term(rb_compiler *self) {
    RB_TRY(rb_count_term(self));
    return rb_lexer_advance(&self->lexer);
}

/* The end of a range may lie one past the last column. */
static rb_status parse_column_number(rb_compiler *self, int side, int64_t *column, bool is_end) {
    int64_t start = self->lexer.token.place.first;
    int64_t cols = self->lexer.source->shapes[side == RB_SIDE_B].cols;
    int number = 0;
    RB_TRY(rb_parse_expression(self, &number));
    const rb_node *node = &self->rule->nodes[number];
    if (node->operation != RB_CONSTANT_VALUE || node->is_real)
        return rb_fail_at(&self->lexer, start, "a column's number must be a constant integer");
    *column = node->constant.whole;
    if (*column >= 0 && *column < cols + is_end) return RB_OK;
    return rb_fail_at(&self->lexer, start,
                      "%s has %s, counted from 0, so %" PRId64 " is out of range",
                      side == RB_SIDE_A ? "a" : "b", rb_count_text(cols, "column").text, *column);
}

static int side_at(const rb_compiler *self, const char *of_a, const char *of_b) {
    if (rb_lexer_at(&self->lexer, of_a)) return RB_SIDE_A;
    return rb_lexer_at(&self->lexer, of_b) ? RB_SIDE_B : 0;
}

static rb_status parse_column(rb_compiler *self, int side, int *node) {
    int64_t column;
    RB_TRY(rb_lexer_expect(&self->lexer, "["));
    RB_TRY(parse_column_number(self, side, &column, false));
    if (rb_lexer_at(&self->lexer, ":"))
        return rb_fail_at(&self->lexer, self->lexer.token.place.first,
                          "a range of columns can only be emitted, as it is");
    *node = rb_add_column(self, side, column);
    return rb_lexer_expect(&self->lexer, "]");
}

rb_status rb_parse_slice(rb_compiler *self, int *side, rb_span *columns, bool *is_slice) {
    rb_lexer *lexer = &self->lexer, before = *lexer;
    int terms = self->terms;
    *is_slice = false;
    *side = side_at(self, "a", "b");
    if (!*side) return RB_OK;
    int64_t first = 0, end = lexer->source->shapes[*side == RB_SIDE_B].cols;
    RB_TRY(rb_lexer_advance(lexer));
    RB_TRY(rb_lexer_expect(lexer, "["));
    if (!rb_lexer_at(lexer, ":")) RB_TRY(parse_column_number(self, *side, &first, true));
    if (!rb_lexer_at(lexer, ":")) { /* one column, which may begin an expression */
        *lexer = before;
        self->terms = terms;
        return RB_OK;
    }
    RB_TRY(rb_lexer_advance(lexer));
    if (!rb_lexer_at(lexer, "]")) RB_TRY(parse_column_number(self, *side, &end, true));
    if (end <= first)
        return rb_fail_at(lexer, before.token.place.first,
                          "this range has no columns; its end must lie above its start");
    *columns = (rb_span){first, end - first};
    *is_slice = true;
    return rb_lexer_expect(lexer, "]");
}

/* Parses arguments into the operands of `call`. A negative `wanted` allows any number. */
static rb_status parse_arguments(rb_compiler *self, rb_span name, int wanted, rb_node *call) {
    rb_lexer *lexer = &self->lexer;
    RB_TRY(rb_lexer_expect(lexer, "("));
    for (;;) {
        RB_TRY(rb_parse_expression(self, &call->operands[call->operand_count++]));
        if (!rb_lexer_at(lexer, ",") || call->operand_count == RB_MOST_TABLE_KEYS) break;
        RB_TRY(rb_lexer_advance(lexer));
    }
    RB_TRY(rb_lexer_expect(lexer, ")"));
    if (wanted < 0 || call->operand_count == wanted) return RB_OK;
    return rb_fail_at(lexer, name.first, "%s takes %s, not %d", rb_lexer_text(lexer, name).text,
                      rb_count_text(wanted, "argument").text, call->operand_count);
}

static rb_status parse_lookup(rb_compiler *self, rb_span name, int number, int *node) {
    const rb_table *table = &self->rule->tables[number];
    rb_node lookup = {RB_LOOKUP, table->is_real, .constant = {number}};
    RB_TRY(parse_arguments(self, name, table->entry_count ? table->key_count : -1, &lookup));
    for (int at = 0; at < lookup.operand_count; at++)
        if (is_real(self, lookup.operands[at]))
            return rb_fail_at(&self->lexer, name.first,
                              "a table's keys are integers, but argument %d is a float", at + 1);
    *node = table->entry_count ? rb_add_node(self, lookup)
                               : rb_add_constant(self, table->fallback, table->is_real);
    return RB_OK;
}

static rb_status fail_unknown(const rb_compiler *self) {
    rb_text name = rb_lexer_text(&self->lexer, self->lexer.token.place);
    if (rb_is_reserved(self) || rb_lexer_at(&self->lexer, "not"))
        return rb_fail_expecting(&self->lexer, "a value");
    rb_nearest nearest = {.typed = name.text};
    for (int at = 0; at < self->definition_count; at++)
        rb_nearest_consider(&nearest, self->definitions[at].name.text);
    for (const meaning *function = functions; function->symbol; function++)
        rb_nearest_consider(&nearest, function->symbol);
    if (nearest.best)
        return rb_fail_at(&self->lexer, self->lexer.token.place.first,
                          "unknown name '%s'; did you mean %s?", name.text, nearest.best);
    return rb_fail_at(&self->lexer, self->lexer.token.place.first,
                      "unknown name '%s'; the rows are a and b, their numbers are i and j, and any "
                      "other name must be defined above",
                      name.text);
}

static rb_status parse_name(rb_compiler *self, int *node) {
    rb_span name = self->lexer.token.place;
    int row = side_at(self, "a", "b"), row_number = side_at(self, "i", "j");
    const meaning *function = meaning_among(self, functions);
    const rb_definition *definition = rb_find_definition(self);
    if (!row && !row_number && !function && !definition) return fail_unknown(self);
    RB_TRY(pass_term(self));
    if (row) return parse_column(self, row, node);
    if (function) {
        rb_node call = {.operands = {-1, -1}};
        RB_TRY(parse_arguments(self, name, function->arguments, &call));
        return apply(self, function, name.first, call.operands[0], call.operands[1], node);
    }
    if (definition && definition->is_table)
        return parse_lookup(self, name, definition->number, node);
    *node = definition ? definition->number
                       : rb_add_node(self, (rb_node){RB_ROW_NUMBER, .sides = row_number});
    return RB_OK;
}

static rb_status parse_nested(rb_compiler *self, rb_status (*parse)(rb_compiler *, int *),
                              int *node) {
    if (self->nesting > RB_MOST_RULE_NESTING)
        return rb_fail_at(&self->lexer, self->lexer.token.place.first,
                          "expressions nest at most %d deep; name some parts with let",
                          RB_MOST_RULE_NESTING);
    self->nesting++;
    rb_status status = parse(self, node);
    self->nesting--;
    return status;
}

static rb_status parse_operand(rb_compiler *self, int *node) {
    rb_lexer *lexer = &self->lexer;
    rb_token token = lexer->token;
    const meaning *prefix = meaning_among(self, unary);
    if (token.kind == RB_TOKEN_NAME) return parse_name(self, node);
    bool is_group = rb_lexer_at(lexer, "(");
    if (token.kind != RB_TOKEN_NUMBER && !prefix && !is_group && !rb_lexer_at(lexer, "+"))
        return rb_fail_expecting(lexer, "a value");
    RB_TRY(pass_term(self));
    if (token.kind == RB_TOKEN_NUMBER) {
        *node = rb_add_constant(self, token.value, token.is_real);
        return RB_OK;
    }
    if (is_group) {
        RB_TRY(rb_parse_expression(self, node));
        return rb_lexer_expect(lexer, ")");
    }
    RB_TRY(parse_nested(self, parse_operand, node));
    return prefix ? apply(self, prefix, token.place.first, *node, -1, node) : RB_OK;
}

static rb_status parse_binary(rb_compiler *self, int least_precedence, int *node) {
    int64_t start = self->lexer.token.place.first;
    RB_TRY(parse_operand(self, node));
    for (const meaning *infix;
         (infix = meaning_among(self, binary)) && infix->precedence >= least_precedence;) {
        int64_t offset = self->lexer.token.place.first;
        int right = 0;
        RB_TRY(pass_term(self));
        RB_TRY(parse_binary(self, infix->precedence + 1, &right));
        RB_TRY(apply(self, infix, offset, *node, right, node));
        if (self->places[*node].count == 0)
            self->places[*node] = (rb_span){start, self->lexer.last_end - start};
    }
    return RB_OK;
}

static rb_status parse_choice(rb_compiler *self, int *node) {
    RB_TRY(parse_binary(self, 1, node));
    if (!rb_lexer_at(&self->lexer, "?")) return RB_OK;
    int condition = as_truth(self, *node), yes = 0, no = 0;
    RB_TRY(pass_term(self));
    RB_TRY(rb_parse_expression(self, &yes));
    RB_TRY(rb_lexer_expect(&self->lexer, ":"));
    RB_TRY(rb_parse_expression(self, &no));
    bool in_floats = is_real(self, yes) || is_real(self, no);
    if (in_floats) yes = as_real(self, yes), no = as_real(self, no);
    *node = rb_add_operation(self, in_floats ? RB_CHOOSE_REAL : RB_CHOOSE, condition, yes, no);
    return RB_OK;
}

rb_status rb_parse_expression(rb_compiler *self, int *node) {
    return parse_nested(self, parse_choice, node);
}

rb_status rb_parse_condition(rb_compiler *self, int *node) {
    RB_TRY(rb_parse_expression(self, node));
    *node = as_truth(self, *node);
    return RB_OK;
}
/* NOLINTEND(misc-no-recursion) */
