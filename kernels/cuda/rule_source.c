#include "kernels/cuda/rule_source.h"

#include "base/text.h"
#include "rule_texts.h" /* which CMake makes from the files of those names */

#include <stdio.h>

typedef struct {
    FILE *file;
    const rb_rule *rule;
    rb_program program;
    int sides; /* of the nodes that are being written, under RB_KEEP */
} writer;

int rb_rule_rows_per_warp(const rb_rule *rule) {
    return rule->key_text[0] ? 1 : (int)rb_clamp(512 / rule->programs[RB_KEEP].count, 1, 8);
}

static const char *stored_type(rb_type type) {
    static const char *const names[RB_TYPES] = {
        "signed char", "unsigned char", "short", "unsigned short", "int",   "unsigned",
        "rb_whole",    "rb_whole",      "half",  "float",          "double"};
    return names[type];
}

static const char *type_of(const rb_node *node) {
    if (!node->is_real && node->low == 0 && node->high == 1) return "bool";
    return node->is_real ? "rb_real" : rb_node_bytes(node) <= 4 ? "int" : "rb_whole";
}

static rb_text whole_text(int64_t value) {
    return rb_text_of("(rb_whole)0x%" PRIx64 "ULL", (uint64_t)value);
}

static rb_text name_of(const writer *self, int number) {
    const rb_node *node = &self->rule->nodes[number];
    if (node->operation == RB_CONSTANT_VALUE)
        return rb_text_of("%s(%s)", node->is_real ? "__longlong_as_double" : "",
                          whole_text(node->constant.whole).text);
    bool is_own = self->program != RB_KEEP || node->sides == self->sides;
    return rb_text_of("%sv%d", is_own ? "" : node->sides == RB_SIDE_A ? "a." : "b.", number);
}

static void write_column(const writer *self, const rb_node *node) {
    bool of_a = node->sides == RB_SIDE_A, in_planes = !of_a && self->program == RB_KEEP;
    const char *place = of_a ? "on.a, a_row" : in_planes ? "on.planes, b_row" : "on.b, b_row";
    fprintf(self->file, "entry<%s>(%s, %" PRId64 ")", stored_type(self->rule->types[!of_a]), place,
            in_planes ? node->plane : node->constant.whole);
}

static void write_step(const writer *self, const rb_node *lookup, int key) {
    const rb_table *table = &self->rule->tables[lookup->constant.whole];
    int64_t low = table->lows[key], extent = table->extents[key], stride = 1;
    for (int later = key + 1; later < table->key_count; later++)
        stride *= table->extents[later] + 1;
    bool is_narrow = rb_node_bytes(&self->rule->nodes[lookup->operands[key]]) <= 4 &&
                     low >= INT32_MIN && low <= INT32_MAX - extent;
    fprintf(self->file, ".along<%s>((rb_bits)%s - %s, %" PRId64 ", %" PRId64 ")",
            is_narrow ? "unsigned" : "rb_bits", name_of(self, lookup->operands[key]).text,
            whole_text(low).text, extent, stride);
}

static void write_lookup(const writer *self, const rb_node *node) {
    const rb_table *table = &self->rule->tables[node->constant.whole];
    fputs(node->is_real ? "__longlong_as_double(" : "(", self->file);
    if (!table->grid_at) {
        fprintf(self->file, "search(on.table_numbers + %" PRId64 ", %" PRId64 ", %s",
                table->entries_at, table->entry_count, whole_text(table->fallback.whole).text);
        for (int key = 0; key < node->operand_count; key++)
            fprintf(self->file, ", %s", name_of(self, node->operands[key]).text);
        fputs("))", self->file);
        return;
    }
    fprintf(self->file, "__ldg((const %s *)cell{on.table_numbers + %" PRId64 "}",
            rb_node_bytes(node) <= 4 ? "int" : "rb_whole", table->grid_at);
    /* The keys of a come first, so that their part of the address is computed once. */
    for (int of_a = true; of_a >= false; of_a--)
        for (int key = 0; key < node->operand_count; key++)
            if ((self->rule->nodes[node->operands[key]].sides == RB_SIDE_A) == of_a)
                write_step(self, node, key);
    fputs(".value))", self->file);
}

static void write_value(const writer *self, const rb_node *node) {
#define NAME_OF(which, ...) [which] = #which,
    static const char *const operations[] = {RB_FOR_EACH_OPERATION(NAME_OF)};
    if (node->operation == RB_COLUMN) {
        write_column(self, node);
    } else if (node->operation == RB_LOOKUP) {
        write_lookup(self, node);
    } else if (node->operation == RB_ROW_NUMBER && node->sides == RB_SIDE_A) {
        fputs("on.a.first + a_row", self->file);
    } else if (node->operation == RB_ROW_NUMBER) {
        fprintf(self->file, "on.b.first + %s",
                self->program == RB_KEEP ? "on.order[b_row]" : "b_row");
    } else {
        fprintf(self->file, "%s(", operations[node->operation]);
        for (int at = 0; at < node->operand_count; at++)
            fprintf(self->file, "%s%s", at ? ", " : "", name_of(self, node->operands[at]).text);
        fputs(")", self->file);
    }
}

typedef enum { DECLARES = 1, ASSIGNS = 2 } line_kind;

static void write_nodes(const writer *self, int kind) {
    for (int step = 0; step < self->rule->programs[self->program].count; step++) {
        int number = self->rule->programs[self->program].nodes[step];
        const rb_node *node = &self->rule->nodes[number];
        if (node->operation == RB_CONSTANT_VALUE) continue;
        if (self->program == RB_KEEP && node->sides != self->sides) continue;
        fprintf(self->file, "    %s v%d", kind & DECLARES ? type_of(node) : "", number);
        if (kind & ASSIGNS) {
            fputs(" = ", self->file);
            write_value(self, node);
        }
        fputs(";\n", self->file);
    }
}

#define ROW_PARAMETERS "const rb_rule_arguments &on, rb_whole a_row, rb_whole b_row"

static void write_side(FILE *file, const rb_rule *rule, int side) {
    char letter = side == RB_SIDE_A ? 'a' : 'b';
    writer key = {file, rule, side == RB_SIDE_A ? RB_KEY_OF_A : RB_KEY_OF_B};
    fprintf(file, "__device__ rb_whole key_of_%c(" ROW_PARAMETERS ") {\n", letter);
    write_nodes(&key, DECLARES | ASSIGNS);
    fprintf(file, "    return %s;\n}\n", name_of(&key, rule->keys[side == RB_SIDE_B]).text);

    writer part = {file, rule, RB_KEEP, side};
    fprintf(file, "struct part_of_%c {\n", letter);
    write_nodes(&part, DECLARES);
    fputs("__device__ __forceinline__ void load(" ROW_PARAMETERS ") {\n", file);
    write_nodes(&part, ASSIGNS);
    fputs("}\n};\n", file);
}

static void write_pair(FILE *file, const rb_rule *rule) {
    writer keep = {file, rule, RB_KEEP, RB_SIDE_A | RB_SIDE_B};
    fputs("__device__ __forceinline__ bool keeps(const rb_rule_arguments &on, const part_of_a &a, "
          "const part_of_b &b) {\n",
          file);
    write_nodes(&keep, DECLARES | ASSIGNS);
    fprintf(file, "    return %s != 0;\n}\n", name_of(&keep, rule->keep).text);

    writer emit = {file, rule, RB_EMIT};
    fputs("__device__ void emit(" ROW_PARAMETERS ", rb_whole *values) {\n", file);
    write_nodes(&emit, DECLARES | ASSIGNS);
    for (int at = 0; at < rule->emitted_count; at++)
        fprintf(file, "    values[%d] = %s(%s);\n", at,
                rule->nodes[rule->emitted[at]].is_real ? "rb_bits_of" : "",
                name_of(&emit, rule->emitted[at]).text);
    fputs("}\n", file);
}

rb_status rb_rule_write_source(const rb_rule *rule, char **source) {
#define FUNCTION_FOR(which, result, x_type, y_type, value)                                         \
    "__device__ rb_" #result " " #which "(rb_" #x_type " x, rb_" #y_type " y = 0, rb_" #y_type     \
    " z = 0) { return " #value "; }\n",
    static const char *const functions[] = {RB_FOR_EACH_OPERATION(FUNCTION_FOR)};
    size_t length;
    *source = NULL;
    FILE *file = open_memstream(source, &length);
    if (!file) return rb_fail("out of host memory");
    fputs(rule_arguments, file);
    fputs(rule_prelude, file);
    for (int at = 0; at < RB_COUNT(functions); at++) fputs(functions[at], file);
    fprintf(file, "constexpr int ROWS = %d, EMITTED = %d;\n", rb_rule_rows_per_warp(rule),
            rule->emitted_count);
    write_side(file, rule, RB_SIDE_A);
    write_side(file, rule, RB_SIDE_B);
    write_pair(file, rule);
    fputs(rule_kernels, file);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed ? RB_OK : rb_fail("out of host memory");
}
