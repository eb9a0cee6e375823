/* A line of a table, split into cells. */
#pragma once

#include "io/text/lines.h"

enum { RB_MOST_TEXT_COLS = 1 << 22 };

/* Without its quotes, or the blanks around it. A quote within is still doubled. */
typedef struct {
    const char *text;
    int64_t length;
    bool is_quoted;
} rb_cell;

/* Zeros and a separator make a row that is ready. A space stands for any run of spaces and tabs. */
typedef struct {
    char separator;
    bool is_comment;
    int64_t count;
    int64_t used; /* up to the last cell that has anything in it */

    const char *line;
    struct rb_cell_place {
        uint32_t start : 31, is_quoted : 1, length;
    } * places;
    int64_t room;
} rb_row;

/* Splits the current line, and more lines where a quoted cell goes on. */
rb_status rb_row_split(rb_row *row, rb_lines *lines);

/* Splits a comment again, without its #. */
rb_status rb_row_split_comment(rb_row *row, rb_lines *lines);
void rb_row_free(rb_row *row);

static inline rb_cell rb_row_cell(const rb_row *row, int64_t at) {
    struct rb_cell_place place = row->places[at];
    return (rb_cell){row->line + place.start, place.length, place.is_quoted};
}

/* Whether the text begins with #N/A, #DIV/0! or the like, which are cells and not comments. */
bool rb_is_spreadsheet_error(const char *text);

/* Whether a spreadsheet would take the name for a formula, once any apostrophes before it are gone.
 * export puts an apostrophe before such a name, and import takes one off. */
bool rb_looks_like_formula(const char *name);
