#include "io/text/row.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_blank(const rb_row *row, char letter) {
    return letter == ' ' || (letter == '\t' && row->separator != '\t');
}

static int64_t past_blanks(const rb_row *row, const rb_lines *lines, int64_t at) {
    while (at < lines->length && is_blank(row, lines->text[at])) at++;
    return at;
}

static int64_t next_separator(const rb_row *row, const rb_lines *lines, int64_t at) {
    if (row->separator == ' ') {
        while (at < lines->length && !is_blank(row, lines->text[at])) at++;
        return at;
    }
    const char *found = memchr(lines->text + at, row->separator, lines->length - at);
    return found ? found - lines->text : lines->length;
}

/* From the opening quote, to the closing one. */
static rb_status close_quote(const rb_row *row, rb_lines *lines, int64_t *at) {
    for (++*at;;) {
        const char *quote = memchr(lines->text + *at, '"', lines->length - *at);
        *at = quote ? quote - lines->text : lines->length;
        if (quote && quote[1] != '"') return RB_OK;
        bool goes_on = quote;
        if (quote)
            *at += 2;
        else
            RB_TRY(rb_lines_extend(lines, &goes_on));
        if (!goes_on)
            return rb_fail_at_line(lines, lines->number,
                                   "the quote in column %" PRId64 " is never closed; close it",
                                   row->count + 1);
    }
}

static rb_status add_cell(rb_row *row, const rb_lines *lines, int64_t start, int64_t end,
                          bool is_quoted) {
    if (row->count == row->room) {
        if (row->room > RB_MOST_TEXT_COLS + 1) /* names, and a last separator */
            return rb_fail_at_line(lines, lines->number,
                                   "a table has at most %d columns; save it as .npy or HDF5",
                                   RB_MOST_TEXT_COLS);
        int64_t room = rb_min(2 * row->room + 64, RB_MOST_TEXT_COLS + 2);
        struct rb_cell_place *grown = realloc(row->places, room * sizeof *grown);
        if (!grown) return rb_fail(lines->ctx, "out of host memory while reading %s", lines->path);
        row->places = grown;
        row->room = room;
    }
    while (!is_quoted && end > start && is_blank(row, lines->text[end - 1])) end--;
    row->places[row->count++] = (struct rb_cell_place){start, is_quoted, end - start};
    if (end > start || is_quoted) row->used = row->count;
    return RB_OK;
}

/* Leaves `at` on the separator after the cell. */
static rb_status take_cell(rb_row *row, rb_lines *lines, int64_t *at) {
    int64_t start = *at;
    bool is_quoted = start < lines->length && lines->text[start] == '"' && !row->is_comment;
    if (is_quoted) RB_TRY(close_quote(row, lines, at));
    int64_t quote = *at;
    *at = next_separator(row, lines, *at);
    if (is_quoted && past_blanks(row, lines, quote + 1) >= *at)
        return add_cell(row, lines, start + 1, quote, true);
    return add_cell(row, lines, start, *at, false);
}

static rb_status split_from(rb_row *row, rb_lines *lines, int64_t at) {
    row->count = row->used = 0;
    for (at = past_blanks(row, lines, at);; at = past_blanks(row, lines, at + 1)) {
        if (at >= lines->length && row->separator == ' ') break;
        RB_TRY(take_cell(row, lines, &at));
        if (at == lines->length) break;
    }
    row->line = lines->text;
    return RB_OK;
}

bool rb_is_spreadsheet_error(const char *text) {
    if (*text++ != '#') return false;
    size_t hashes = strspn(text, "#"), length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    if (hashes >= 2) return text[hashes] && strchr(",;\t", text[hashes]); /* a narrow column */
    return strncasecmp(text, "N/A", 3) == 0 ||
           (length >= 3 && (text[length] == '!' || text[length] == '?'));
}

rb_status rb_row_split(rb_row *row, rb_lines *lines) {
    const char *text = lines->text + past_blanks(row, lines, 0);
    row->is_comment = *text == '#' && !rb_is_spreadsheet_error(text);
    return split_from(row, lines, 0);
}

rb_status rb_row_split_comment(rb_row *row, rb_lines *lines) {
    return split_from(row, lines, past_blanks(row, lines, 0) + 1);
}

void rb_row_free(rb_row *row) {
    free(row->places);
}

bool rb_looks_like_formula(const char *name) {
    name += strspn(name, "'");
    return *name && strchr("=+-@\t\r", *name);
}
