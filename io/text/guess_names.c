/* Whether a table's first column names its rows. */
#include "io/text/guess.h"

#include <math.h>

rb_first_column rb_inspect_first_column(const rb_guess *self, int skipped) {
    rb_first_column column = {.counts_up = true};
    for (const rb_sampled_row *row = self->body + skipped; row < self->end; row++, column.rows++) {
        rb_sampled_cell cell = row->cells[0];
        column.texts += cell.kind == RB_CELL_TEXT;
        column.numbers += cell.kind == RB_CELL_NUMBER;
        column.quoted += row->first.is_quoted;
        column.formatted += row->first.is_formatted;
        column.with_digits += row->first.has_digit;
        column.fractions += cell.kind == RB_CELL_NUMBER && cell.value != floor(cell.value);
        column.quoted_values += row->rest.quoted;
        column.counts_up &= cell.value == self->body[skipped].cells[0].value + (double)column.rows;
    }
    return column;
}

static bool all_differ(const rb_guess *self, int col) {
    for (const rb_sampled_row *row = self->body; row < self->end; row++)
        for (const rb_sampled_row *other = self->body; other < row; other++)
            if (other->cells[col].value == row->cells[col].value) return false;
    return true;
}

/* Whether the first column is serial numbers: integers far larger than the other values, that count
 * up like 1001, 1002 or are alone among many columns. Years are values. */
static bool has_serial_numbers(const rb_guess *self, rb_first_column column) {
    double least = INFINITY, largest = 1;
    for (const rb_sampled_row *row = self->body; row < self->end; row++) {
        least = fmin(least, row->cells[0].value);
        largest = fmax(largest, row->rest.largest);
    }
    return column.rows >= 5 && least > 100 * largest && (least < 1800 || least > 2200) &&
           (column.counts_up || self->width > 10);
}

/* Whether the first column, and no other, has leading zeros, as in 007. */
static bool has_leading_zeros(const rb_guess *self) {
    bool found = false;
    for (const rb_sampled_row *row = self->body; row < self->end; row++) {
        found |= row->cells[0].padded_digits > 0;
        for (int col = 1; col < RB_SAMPLE_COLS; col++)
            if (row->cells[col].padded_digits) return false;
    }
    return found;
}

/* These give RB_GUESS where the column could be either. */

static rb_answer judge_text(rb_first_column column, rb_heading heading) {
    if (heading >= RB_HEADS_SUBJECTS) return RB_YES;
    bool has_values = column.formatted > 0 && column.formatted + column.numbers >= column.rows / 2;
    return has_values || (column.fractions > 0 && column.quoted < column.rows) ? RB_GUESS : RB_YES;
}

static rb_answer judge_numbers(const rb_guess *self, rb_first_column column, rb_heading heading) {
    if (column.fractions > 0) return heading == RB_HEADS_IDS ? RB_GUESS : RB_NO;
    if (heading == RB_HEADS_IDS) return RB_YES;
    if (heading == RB_HEADS_SUBJECTS) return all_differ(self, 0) ? RB_YES : RB_GUESS;
    if (column.numbers < column.rows || !all_differ(self, 0)) return RB_NO;
    bool is_serial = self->header && has_serial_numbers(self, column);
    if (is_serial && (heading == RB_HEADS_EITHER || self->width > 100)) return RB_YES;
    return is_serial || heading == RB_HEADS_EITHER || has_leading_zeros(self) ? RB_GUESS : RB_NO;
}

static rb_answer judge(const rb_guess *self, bool is_short) {
    const rb_sampled_row *header = self->header;
    rb_first_column column = rb_inspect_first_column(self, 0);
    rb_heading heading = header && !is_short ? header->first.heading : RB_HEADS_VALUES;
    bool has_corner = header && header->first.is_empty;
    bool is_quoted_apart = column.quoted == column.rows && column.quoted_values == 0;
    if (self->sample->labels.count) return RB_YES;
    if (self->width == 1) return RB_NO;
    bool numbers_rows = column.counts_up && column.rows > 1 && self->body->cells[0].value <= 1;
    if (has_corner && (!header->first.is_quoted || numbers_rows || column.quoted == column.rows))
        return RB_YES;
    if (column.texts > column.numbers || is_quoted_apart)
        return has_corner || is_short ? RB_YES : judge_text(column, heading);
    if (!is_short) return judge_numbers(self, column, heading);
    return numbers_rows && (self->width > 2 || self->dialect->separator != ',') ? RB_YES : RB_NO;
}

static rb_status ask_about_names(const rb_guess *self) {
    const rb_sampled_row *row = self->body;
    while (row < self->end && !row->first.is_formatted) row++;
    if (row < self->end)
        return rb_fail_ambiguous(
            self, row,
            "could begin with a name, or with a number that has a thousands "
            "separator, a decimal comma or a unit; add --names yes or --names no, "
            "or save the table with plain numbers");
    return rb_fail_ambiguous(self, self->body,
                             "could begin with a name or a value; add --names yes or --names no");
}

/* Behind a data frame's row numbers, the second column is the table's first. */
static bool has_ids_second(const rb_guess *self, bool is_short) {
    const rb_sampled_row *header = self->header;
    rb_heading heading = is_short ? header->first.heading : header->rest.heading;
    rb_first_column column = rb_inspect_first_column(self, 0);
    bool numbers_rows = self->dialect->names == RB_YES && !self->sample->labels.count &&
                        column.numbers == column.rows &&
                        (is_short || header->first.is_empty || column.counts_up);
    return heading == RB_HEADS_IDS ||
           (numbers_rows &&
            (heading == RB_HEADS_SUBJECTS || (heading == RB_HEADS_EITHER && all_differ(self, 1))));
}

/* IDs in any column but the one of names would be taken for values. */
static rb_status check_ids(const rb_guess *self, int64_t col) {
    const rb_sampled_row *header = self->header;
    for (const rb_sampled_row *row = self->body; row < self->end && col < RB_SAMPLE_COLS; row++)
        if (row->cells[col].kind == RB_CELL_TEXT || fabs(remainder(row->cells[col].value, 1)) > 0)
            return RB_OK;
    return rb_fail_at_line(
        self, header->line,
        "'%s' may head column %" PRId64 " as IDs, which would be read as "
        "values; make it the first, as by saving no row numbers, or cut it out, or add --names %s "
        "to keep it as values",
        header->shown.text, col + rb_max(1, self->sample->labels.count),
        self->dialect->names == RB_YES ? "yes" : "no");
}

rb_status rb_guess_names(const rb_guess *self) {
    const rb_sampled_row *header = self->header;
    /* R writes no cell above the row names. */
    bool is_short = header && header->used == self->width - 1 && header->count < self->body->count;
    self->dialect->names = judge(self, is_short);
    if (is_short && self->dialect->names != RB_YES)
        return rb_fail_ambiguous(
            self, header,
            "is one cell short; add --names yes if column 1 holds row names, --header no if this "
            "is a title, or --decimal comma for one column of such numbers");
    if (self->dialect->names == RB_GUESS) return ask_about_names(self);
    if (!header) return RB_OK;
    if (has_ids_second(self, is_short)) RB_TRY(check_ids(self, 1));
    return header->rest.id_column ? check_ids(self, header->rest.id_column + is_short) : RB_OK;
}
