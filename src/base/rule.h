/* A checked rule, as plain data. src/rule makes one; the kernels and --verify run it. */
#pragma once

#include "base/operations.h"
#include "base/type.h"

/* The stated limits. */
enum {
    RB_MOST_RULE_BYTES = 64 << 20,
    RB_MOST_RULE_NESTING = 200,
    RB_MOST_RULE_TERMS = 8192, /* operators, names and numbers, outside the tables' entries */
    RB_MOST_EMITTED = 4096,
    RB_MOST_TABLES = 256,
    RB_MOST_TABLE_KEYS = 16,
    RB_MOST_TABLE_NUMBERS = 1 << 22, /* keys and values, in all tables together */
};

/* A term gives at most four nodes, counting the one that makes it a filter of the join. The join
 * adds up to eight for each key, and eight more. */
enum { RB_MOST_JOIN_KEYS = 16, RB_JOIN_NODES = 8 * (RB_MOST_JOIN_KEYS + 1) };
enum { RB_MOST_NODES = 4 * RB_MOST_RULE_TERMS + RB_MOST_EMITTED + RB_JOIN_NODES };

typedef union {
    rb_whole whole;
    rb_real real;
} rb_number;

enum { RB_SIDE_A = 1, RB_SIDE_B = 2 };

/* The programs compiled from a rule. Each is an ordered subset of the nodes. */
typedef enum { RB_KEY_OF_A, RB_KEY_OF_B, RB_KEEP, RB_EMIT, RB_PROGRAMS } rb_program;

typedef struct {
    rb_opcode operation;
    bool is_real;
    int sides;              /* RB_SIDE_A and RB_SIDE_B: the rows it depends on */
    int steps[RB_PROGRAMS]; /* its position in each program, or -1 */
    int64_t low, high;      /* bounds on an integer node's value */
    rb_number constant;     /* or a column's number, or a table's */
    int b_column;           /* for a column of b in RB_KEEP: its index in `b_column_numbers` */
    int operand_count;
    int operands[RB_MOST_TABLE_KEYS]; /* earlier nodes */
} rb_node;

/* A lookup table, stored in the rule's `table_numbers`. First come the sorted entries, each its
 * keys and then its value. If the keys lie close together, a dense grid of values follows. Each of
 * its axes has one extra slot, for all keys that are out of range. */
typedef struct {
    bool is_real;
    rb_number fallback;
    int64_t low, high; /* of the values, if they are whole */
    int key_count;
    int64_t entry_count, entries_at;
    int64_t grid_at; /* 0 for none */
    int64_t lows[RB_MOST_TABLE_KEYS], extents[RB_MOST_TABLE_KEYS];
} rb_table;

typedef struct {
    rb_type types[2]; /* of a and of b */
    rb_node *nodes;
    int node_count;
    rb_table *tables;
    int table_count;
    rb_number *table_numbers;
    int64_t table_number_count;

    struct {
        int *nodes, count;
    } programs[RB_PROGRAMS];
    int keep;                    /* the node that must not be 0 */
    int keys[2];                 /* for a and b: hashes that are equal in every pair that is kept */
    int *emitted, emitted_count; /* nodes */
    int64_t *b_column_numbers;   /* the columns of b that RB_KEEP reads */
    int b_column_count;
    char key_text[RB_MOST_JOIN_KEYS * 80]; /* for people; empty if the hashes are constant */
} rb_rule;

/* Statistics of the join keys, from a sample of the rows. Zeros if no sample was taken. */
typedef struct {
    double equal_share;    /* the fraction of pairs whose keys are equal */
    int64_t longest_group; /* of adjacent rows of B, roughly; 0 if all are short */
} rb_key_sample;

static inline bool rb_rule_has_key(const rb_rule *rule) {
    return rule->key_text[0] != '\0';
}

/* The bytes that hold a node's values: 2, 4 or 8. */
static inline int rb_node_bytes(const rb_node *node) {
    if (node->is_real || node->low < INT32_MIN || node->high > INT32_MAX) return 8;
    return node->low < INT16_MIN || node->high > INT16_MAX ? 4 : 2;
}

/* Applies one operation. Not for constants, columns, row numbers or lookups. */
rb_number rb_apply(rb_opcode operation, rb_number x, rb_number y, rb_number z);

/* A row of a or of b, read as doubles. */
typedef struct {
    const double *entries;
    int64_t number;
    bool as_bits; /* the entries hold 64-bit integers, unconverted */
} rb_rule_row;

/* Runs a program on one pair, a node at a time. `rows` are a and b, and `values`
 * has a place for each node. */
void rb_rule_evaluate(const rb_rule *rule, rb_program program, const rb_rule_row *rows,
                      rb_number *values);

/* Looks the keys up by binary search, without the grid. */
rb_number rb_table_find(const rb_rule *rule, const rb_table *table, const int64_t *keys);
