/* What the parts of the rule compiler share. Private to this folder.
 *
 * There is one pass: the parser checks each expression as it reads it, and adds it to the rule as
 * nodes. Equal nodes are shared, and constants are folded. */
#pragma once

#include "rule/lexer.h"

enum { RB_TABLE_ROOM = RB_MOST_TABLES + 2 * RB_MOST_JOIN_KEYS }; /* the join adds two for a key */

typedef struct {
    rb_text name;
    bool is_table;
    int number; /* of its node, or of its table */
} rb_definition;

typedef struct {
    rb_lexer lexer;
    rb_rule *rule;
    rb_span *places; /* where each node was first written */
    rb_definition *definitions;
    int definition_count, terms, nesting;
    int64_t table_room, numbers_read;
} rb_compiler;

/* nodes.c. Each returns the node's number. None can fail, since the array is allocated for the
 * largest rule that the text could be. */
int rb_add_constant(rb_compiler *self, rb_number value, bool is_real);
int rb_add_whole(rb_compiler *self, int64_t value);
int rb_add_column(rb_compiler *self, int side, int64_t column);
int rb_add_node(rb_compiler *self, rb_node node);
/* Unused operands are -1. The others have the types that the operation takes. */
int rb_add_operation(rb_compiler *self, rb_opcode operation, int x, int y, int z);

/* ranges.c */
void rb_find_range(const rb_compiler *self, rb_node *node);

/* expression.c */
rb_status rb_count_term(rb_compiler *self);
const rb_definition *rb_find_definition(const rb_compiler *self);
bool rb_is_reserved(const rb_compiler *self);
rb_status rb_parse_expression(rb_compiler *self, int *node);
rb_status rb_parse_condition(rb_compiler *self, int *node);
/* Consumes no tokens unless a slice such as a[0:4] is next. */
rb_status rb_parse_slice(rb_compiler *self, int *side, rb_span *columns, bool *is_slice);

/* tables.c. A table's entries are the numbers that were added since its `entries_at`. */
rb_status rb_add_table_number(rb_compiler *self, rb_number number);
rb_status rb_finish_table(rb_compiler *self, rb_table *table);
rb_status rb_parse_table(rb_compiler *self, int64_t start);

/* components.c. Gives a node of a and one of b that are equal wherever `lookup` finds an entry. */
rb_status rb_add_components(rb_compiler *self, const rb_node *lookup, int *nodes);

/* join.c. Sets the rule's `keys` and `key_text`. */
rb_status rb_find_keys(rb_compiler *self);
