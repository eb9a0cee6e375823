#include "rule/compiler.h"

#include <stdlib.h>

/* A table also gets a dense array (a grid) if that has few cells, in all or for each entry. */
enum { SMALL_GRID = 4096, GRID_CELLS_PER_ENTRY = 8 };

rb_status rb_add_table_number(rb_compiler *self, rb_number number) {
    rb_rule *rule = self->rule;
    if (rule->table_number_count == self->table_room) {
        self->table_room = 2 * self->table_room + SMALL_GRID;
        rb_number *numbers = realloc(rule->table_numbers, self->table_room * sizeof *numbers);
        if (!numbers) return rb_fail(self->lexer.ctx, "out of host memory for the rule's tables");
        rule->table_numbers = numbers;
    }
    rule->table_numbers[rule->table_number_count++] = number;
    return RB_OK;
}

static rb_number *entry_of(const rb_compiler *self, const rb_table *table, int64_t entry) {
    return self->rule->table_numbers + table->entries_at + entry * (table->key_count + 1);
}

static int compare_keys(const void *a, const void *b, void *table) {
    for (int key = 0; key < ((const rb_table *)table)->key_count; key++) {
        int64_t x = ((const rb_number *)a)[key].whole, y = ((const rb_number *)b)[key].whole;
        if (x != y) return x < y ? -1 : 1;
    }
    return 0;
}

static rb_status add_grid(rb_compiler *self, rb_table *table) {
    double cells = 1;
    for (int key = 0; key < table->key_count; key++) {
        int64_t low = INT64_MAX, high = INT64_MIN;
        for (int64_t entry = 0; entry < table->entry_count; entry++) {
            low = rb_min(low, entry_of(self, table, entry)[key].whole);
            high = rb_max(high, entry_of(self, table, entry)[key].whole);
        }
        uint64_t spread = (uint64_t)high - (uint64_t)low;
        table->lows[key] = low;
        table->extents[key] = spread < INT32_MAX ? (int64_t)spread + 1 : INT32_MAX;
        cells *= (double)table->extents[key] + 1;
    }
    if (cells > (double)rb_max(SMALL_GRID, GRID_CELLS_PER_ENTRY * table->entry_count)) return RB_OK;
    table->grid_at = self->rule->table_number_count;
    for (int64_t cell = 0; cell < (int64_t)cells; cell++)
        RB_TRY(rb_add_table_number(self, table->fallback));
    for (int64_t entry = 0; entry < table->entry_count; entry++) {
        const rb_number *numbers = entry_of(self, table, entry);
        int64_t cell = 0;
        for (int key = 0; key < table->key_count; key++)
            cell = cell * (table->extents[key] + 1) + (numbers[key].whole - table->lows[key]);
        self->rule->table_numbers[table->grid_at + cell] = numbers[table->key_count];
    }
    return RB_OK;
}

/* Sorts the entries, keeps one of any that have the same keys, and adds a grid if it is small. */
rb_status rb_finish_table(rb_compiler *self, rb_table *table) {
    int64_t width = table->key_count + 1;
    int64_t added = (self->rule->table_number_count - table->entries_at) / width;
    table->low = table->high = table->fallback.whole;
    if (added == 0) return RB_OK;
    qsort_r(entry_of(self, table, 0), added, width * sizeof(rb_number), compare_keys, table);
    for (int64_t entry = 0; entry < added; entry++) {
        const rb_number *numbers = entry_of(self, table, entry);
        if (entry > 0 && compare_keys(numbers - width, numbers, table) == 0) continue;
        table->low = rb_min(table->low, numbers[table->key_count].whole);
        table->high = rb_max(table->high, numbers[table->key_count].whole);
        memmove(entry_of(self, table, table->entry_count++), numbers, width * sizeof *numbers);
    }
    self->rule->table_number_count = table->entries_at + table->entry_count * width;
    return add_grid(self, table);
}

static rb_status parse_number(rb_compiler *self, const char *expected, rb_token *number) {
    rb_lexer *lexer = &self->lexer;
    bool is_negative = rb_lexer_at(lexer, "-");
    if (is_negative || rb_lexer_at(lexer, "+")) RB_TRY(rb_lexer_advance(lexer));
    *number = lexer->token;
    if (number->kind != RB_TOKEN_NUMBER) return rb_fail_expecting(lexer, expected);
    if (++self->numbers_read > RB_MOST_TABLE_NUMBERS)
        return rb_fail_at(lexer, number->place.first,
                          "a rule's tables hold at most %d numbers, and this is one more",
                          RB_MOST_TABLE_NUMBERS);
    if (is_negative)
        number->value = rb_apply(number->is_real ? RB_NEGATE_REAL : RB_NEGATE, number->value,
                                 number->value, number->value);
    return rb_lexer_advance(lexer);
}

/* One float among a table's values makes them all floats. */
static rb_number as_value(const rb_compiler *self, rb_table *table, rb_token number) {
    if (number.is_real && !table->is_real) {
        table->is_real = true;
        table->fallback.real = (double)table->fallback.whole;
        for (int64_t at = table->entries_at + table->key_count; at < self->rule->table_number_count;
             at += table->key_count + 1)
            self->rule->table_numbers[at].real = (double)self->rule->table_numbers[at].whole;
    }
    return table->is_real && !number.is_real ? (rb_number){.real = (double)number.value.whole}
                                             : number.value;
}

static rb_status parse_entry(rb_compiler *self, rb_table *table) {
    rb_lexer *lexer = &self->lexer;
    int64_t start = lexer->token.place.first;
    int keys = 0;
    rb_token number;
    for (; keys == 0 || !rb_lexer_at(lexer, "->"); keys++) {
        RB_TRY(parse_number(self, keys ? "another key, or '->'" : "an entry, or 'end'", &number));
        if (number.is_real)
            return rb_fail_at(lexer, number.place.first, "a key must be an integer");
        if (keys == RB_MOST_TABLE_KEYS)
            return rb_fail_at(lexer, number.place.first, "an entry has at most %d keys", keys);
        RB_TRY(rb_add_table_number(self, number.value));
    }
    if (table->key_count != 0 && keys != table->key_count)
        return rb_fail_at(lexer, start, "this entry has %s, but the first has %d",
                          rb_count_text(keys, "key").text, table->key_count);
    table->key_count = keys;
    RB_TRY(rb_lexer_advance(lexer));
    RB_TRY(parse_number(self, "a value", &number));
    RB_TRY(rb_add_table_number(self, as_value(self, table, number)));
    return rb_lexer_at_line_end(lexer) ? RB_OK : rb_fail_expecting(lexer, "the end of the line");
}

static rb_status skip_empty_lines(rb_lexer *lexer) {
    while (lexer->token.kind == RB_TOKEN_LINE_END) RB_TRY(rb_lexer_advance(lexer));
    return RB_OK;
}

/* Reads the entries again, to find the first whose keys are a repeat. */
static rb_status blame_repeat(rb_compiler *self, rb_table table, rb_lexer first_entry) {
    self->lexer = first_entry;
    self->numbers_read = 0;
    for (;;) {
        RB_TRY(skip_empty_lines(&self->lexer));
        int64_t start = self->lexer.token.place.first;
        rb_token number;
        rb_number keys[RB_MOST_TABLE_KEYS + 1] = {0};
        for (int at = 0; at <= table.key_count; at++) {
            if (at == table.key_count) RB_TRY(rb_lexer_advance(&self->lexer));
            RB_TRY(parse_number(self, "a number", &number));
            keys[at] = number.value;
        }
        int64_t low = 0;
        for (int64_t high = table.entry_count - 1; low < high;)
            if (compare_keys(entry_of(self, &table, (low + high) / 2), keys, &table) < 0)
                low = (low + high) / 2 + 1;
            else
                high = (low + high) / 2;
        int64_t *seen = &entry_of(self, &table, low)[table.key_count].whole;
        if (*seen < 0) return rb_fail_at(&self->lexer, start, "an earlier entry has the same keys");
        *seen = -1;
    }
}

rb_status rb_parse_table(rb_compiler *self, int64_t start) {
    rb_lexer *lexer = &self->lexer;
    if (self->rule->table_count == RB_MOST_TABLES)
        return rb_fail_at(lexer, start, "a rule has at most %d tables", RB_MOST_TABLES);
    rb_table *table = &self->rule->tables[self->rule->table_count++];
    *table = (rb_table){.entries_at = self->rule->table_number_count};
    if (rb_lexer_at(lexer, "default")) {
        rb_token number;
        RB_TRY(rb_lexer_advance(lexer));
        RB_TRY(parse_number(self, "a value", &number));
        table->fallback = as_value(self, table, number);
    }
    if (!rb_lexer_at_line_end(lexer))
        return rb_fail_expecting(lexer, "'default' and a value, and then a new line");
    rb_lexer first_entry = *lexer;
    int64_t entries = 0;
    for (;; entries++) {
        RB_TRY(skip_empty_lines(lexer));
        if (rb_lexer_at(lexer, "end")) break;
        if (lexer->token.kind == RB_TOKEN_END)
            return rb_fail_at(lexer, start, "this table has no 'end'");
        RB_TRY(parse_entry(self, table));
    }
    RB_TRY(rb_finish_table(self, table));
    if (table->entry_count == entries) return rb_lexer_advance(lexer);
    /* The values now mark which entries have been seen. */
    for (int64_t entry = 0; entry < table->entry_count; entry++)
        entry_of(self, table, entry)[table->key_count].whole = 0;
    return blame_repeat(self, *table, first_entry);
}
