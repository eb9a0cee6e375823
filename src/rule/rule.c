/* Parses a rule's statements, and lists the nodes that each of its programs evaluates. */
#include "rule/rule.h"

#include "base/memory.h"
#include "rule/compiler.h"

#include <stdlib.h>

/* The name is not visible until the caller increments `definition_count`. */
static rb_status parse_new_name(rb_compiler *self, rb_definition **definition) {
    rb_lexer *lexer = &self->lexer;
    rb_text name = rb_lexer_text(lexer, lexer->token.place);
    if (lexer->token.kind != RB_TOKEN_NAME) return rb_fail_expecting(lexer, "a name");
    if (rb_is_reserved(self) || rb_find_definition(self))
        return rb_fail_at(lexer, lexer->token.place.first,
                          "'%s' has a meaning already; choose another name", name.text);
    *definition = &self->definitions[self->definition_count];
    **definition = (rb_definition){name};
    return rb_lexer_advance(lexer);
}

static rb_status parse_table(rb_compiler *self, int64_t start) {
    rb_definition *definition;
    RB_TRY(parse_new_name(self, &definition));
    definition->is_table = true;
    definition->number = self->rule->table_count;
    self->definition_count++;
    return rb_parse_table(self, start);
}

static rb_status parse_let(rb_compiler *self) {
    rb_definition *definition;
    RB_TRY(parse_new_name(self, &definition));
    RB_TRY(rb_lexer_expect(&self->lexer, "="));
    RB_TRY(rb_parse_expression(self, &definition->number));
    self->definition_count++;
    return RB_OK;
}

static rb_status parse_keep(rb_compiler *self) {
    rb_rule *rule = self->rule;
    int condition = 0;
    RB_TRY(rb_parse_condition(self, &condition));
    rule->keep =
        rule->keep < 0 ? condition : rb_add_operation(self, RB_BOTH, rule->keep, condition, -1);
    return RB_OK;
}

static rb_status parse_emitted(rb_compiler *self) {
    rb_rule *rule = self->rule;
    int64_t start = self->lexer.token.place.first;
    rb_span columns = {0, 1};
    int side;
    bool is_slice;
    RB_TRY(rb_parse_slice(self, &side, &columns, &is_slice));
    if (columns.count > RB_MOST_EMITTED - rule->emitted_count)
        return rb_fail_at(&self->lexer, start, "a record has at most %d values", RB_MOST_EMITTED);
    if (!is_slice) return rb_parse_expression(self, &rule->emitted[rule->emitted_count++]);
    for (int64_t column = columns.first; column < rb_end(columns); column++)
        rule->emitted[rule->emitted_count++] = rb_add_column(self, side, column);
    if (rb_lexer_at_line_end(&self->lexer) || rb_lexer_at(&self->lexer, ",")) return RB_OK;
    return rb_fail_expecting(&self->lexer,
                             "a comma or the end of the line after a range of columns");
}

static rb_status parse_emit(rb_compiler *self) {
    for (;;) {
        RB_TRY(parse_emitted(self));
        if (!rb_lexer_at(&self->lexer, ",")) return RB_OK;
        RB_TRY(rb_lexer_advance(&self->lexer));
    }
}

static rb_status parse_statement(rb_compiler *self) {
    rb_lexer *lexer = &self->lexer;
    int64_t start = lexer->token.place.first;
    bool is_table = rb_lexer_at(lexer, "table"), is_let = rb_lexer_at(lexer, "let");
    bool is_keep = rb_lexer_at(lexer, "keep"), is_emit = rb_lexer_at(lexer, "emit");
    if (!is_table && !is_let && !is_keep && !is_emit)
        return rb_fail_expecting(lexer, "table, let, keep or emit");
    RB_TRY(rb_count_term(self));
    RB_TRY(rb_lexer_advance(lexer));
    if (is_table) return parse_table(self, start);
    if (is_let) return parse_let(self);
    return is_keep ? parse_keep(self) : parse_emit(self);
}

static rb_status parse_lines(rb_compiler *self) {
    rb_lexer *lexer = &self->lexer;
    bool is_expression = lexer->source->is_expression;
    for (bool is_empty = true; lexer->token.kind != RB_TOKEN_END || is_empty;) {
        if (lexer->token.kind == RB_TOKEN_LINE_END) {
            RB_TRY(rb_lexer_advance(lexer));
            continue;
        }
        if (is_expression && !is_empty) return rb_fail_expecting(lexer, "no second line");
        RB_TRY(is_expression ? parse_keep(self) : parse_statement(self));
        if (!rb_lexer_at_line_end(lexer))
            return rb_fail_expecting(lexer, "an operator, or the end of the line");
        is_empty = false;
    }
    if (self->rule->keep >= 0) return RB_OK;
    self->rule->keep = rb_add_whole(self, 1);
    if (self->rule->emitted_count > 0) return RB_OK;
    return rb_fail_at(lexer, 0, "this rule has no keep line and no emit line");
}

/* A program is its root nodes and every node that they depend on, in order of evaluation. */
static rb_status add_program(rb_context *ctx, rb_rule *rule, rb_program program, const int *roots,
                             int root_count) {
    enum { UNNEEDED = -1, NEEDED };
    int *nodes = rule->programs[program].nodes = malloc(rule->node_count * sizeof *nodes);
    if (!nodes) return rb_fail(ctx, "out of host memory for the rule");
    for (int number = 0; number < rule->node_count; number++)
        rule->nodes[number].steps[program] = UNNEEDED;
    for (int at = 0; at < root_count; at++) rule->nodes[roots[at]].steps[program] = NEEDED;
    for (int number = rule->node_count - 1; number >= 0; number--) {
        const rb_node *node = &rule->nodes[number];
        for (int at = 0; at < node->operand_count && node->steps[program] == NEEDED; at++)
            rule->nodes[node->operands[at]].steps[program] = NEEDED;
    }
    for (int number = 0; number < rule->node_count; number++) {
        rb_node *node = &rule->nodes[number];
        if (node->steps[program] == UNNEEDED) continue;
        node->steps[program] = rule->programs[program].count++;
        nodes[node->steps[program]] = number;
        if (program != RB_KEEP || node->operation != RB_COLUMN || node->sides != RB_SIDE_B)
            continue;
        node->b_column = rule->b_column_count++;
        rule->b_column_numbers[node->b_column] = node->constant.whole;
    }
    return RB_OK;
}

rb_status rb_rule_compile(rb_context *ctx, const rb_rule_source *source, rb_rule *rule) {
    int64_t terms = rb_min(source->length + 1, RB_MOST_RULE_TERMS);
    int64_t columns = rb_min(source->shapes[0].cols + source->shapes[1].cols, RB_MOST_EMITTED);
    int64_t nodes = 4 * terms + columns + RB_JOIN_NODES;
    *rule = (rb_rule){
        .types = {source->types[0], source->types[1]},
        .nodes = malloc(nodes * sizeof *rule->nodes),
        .tables = malloc(RB_TABLE_ROOM * sizeof *rule->tables),
        .keep = -1,
        .emitted = malloc(RB_MOST_EMITTED * sizeof *rule->emitted),
        .b_column_numbers = malloc(nodes * sizeof *rule->b_column_numbers),
    };
    RB_SCOPED_MEMORY rb_span *places = rb_zeros(ctx, nodes, sizeof *places);
    RB_SCOPED_MEMORY rb_definition *definitions = rb_zeros(ctx, terms, sizeof *definitions);
    rb_compiler self = {.rule = rule, .places = places, .definitions = definitions};
    if (!rule->nodes || !rule->tables || !rule->emitted || !rule->b_column_numbers || !places ||
        !definitions)
        return rb_fail(ctx, "out of host memory for the rule");
    RB_TRY(rb_lexer_start(ctx, &self.lexer, source));
    RB_TRY(parse_lines(&self));
    RB_TRY(rb_find_keys(&self));
    RB_TRY(add_program(ctx, rule, RB_KEY_OF_A, &rule->keys[0], 1));
    RB_TRY(add_program(ctx, rule, RB_KEY_OF_B, &rule->keys[1], 1));
    RB_TRY(add_program(ctx, rule, RB_KEEP, &rule->keep, 1));
    return add_program(ctx, rule, RB_EMIT, rule->emitted, rule->emitted_count);
}

void rb_rule_free(rb_rule *rule) {
    for (rb_program program = 0; program < RB_PROGRAMS; program++)
        free(rule->programs[program].nodes);
    free(rule->nodes);
    free(rule->tables);
    free(rule->table_numbers);
    free(rule->emitted);
    free(rule->b_column_numbers);
    *rule = (rb_rule){0};
}
