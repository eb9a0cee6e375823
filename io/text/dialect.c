#include "io/text/dialect.h"

#include "base/log.h"
#include "base/text.h"
#include "io/text/sample.h"

#include <math.h>
#include <stdlib.h>

const char *rb_separator_name(char separator) {
    return separator == ','    ? "comma"
           : separator == ';'  ? "semicolon"
           : separator == '\t' ? "tab"
                               : "space";
}

/* Values, with or without a name before them. */
static bool is_data(const rb_sampled_row *row) {
    if (row->first.kind != RB_CELL_TEXT) return row->rest.texts == 0;
    return row->count > 1 && row->rest.texts == 0 && !row->first.is_no_name;
}

/* The best separator leaves the most rows of data, or failing that the most numbers. Several cells
 * count for more than one, so that 1,5 is two numbers unless commas are known to be decimal. */
static double score(const rb_sample *sample, char mark) {
    double rows = 0, numbers = 0;
    for (const rb_sampled_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (is_data(row)) rows += row->count > 1 || mark == ',' ? 3 : 1;
        numbers += (double)row->rest.numbers + (row->first.kind == RB_CELL_NUMBER) +
                   1e-3 * (double)row->used;
    }
    return rows > 0 ? rows : numbers / (numbers + 1);
}

static rb_status choose_separator(const char *path, rb_dialect *dialect, rb_sample *sample) {
    static const char by_priority[] = "\t;, "; /* names and numbers seldom hold the first two */
    rb_dialect tried = *dialect;
    double best = -1;
    for (int at = 0; !tried.separator && by_priority[at]; at++) {
        rb_dialect each = tried;
        each.separator = by_priority[at];
        (void)rb_sample_read(path, &each, sample); /* a wrong separator may leave a quote open */
        if (score(sample, dialect->mark) <= best) continue;
        best = score(sample, dialect->mark);
        dialect->separator = each.separator;
    }
    return rb_sample_read(path, dialect, sample);
}

typedef struct {
    const char *path;
    rb_dialect *dialect;
    const rb_sampled_row *rows, *end, *comment;
    const rb_sampled_row *header; /* or NULL */
    const rb_sampled_row *body;   /* the first row of values */
    int64_t width;                /* in cells, a name included */
} guess;

static rb_status ask(const guess *self, const rb_sampled_row *row, const char *question) {
    return rb_fail("%s:%" PRId64 ": %s", self->path, row->line, question);
}

/* That of most rows of data. Separators at the end of every one of them do not count. */
static int64_t usual_width(const guess *self) {
    int64_t count = self->end[-1].count, most_votes = 0, used = 1;
    for (const rb_sampled_row *row = self->rows; row < self->end; row++) {
        int64_t votes = 0;
        for (const rb_sampled_row *other = row; other < self->end; other++)
            votes += is_data(other) && other->count == row->count;
        if (votes > most_votes) most_votes = votes, count = row->count;
    }
    for (const rb_sampled_row *row = self->rows; row < self->end; row++)
        if (row->count == count && (is_data(row) || !most_votes)) used = rb_max(used, row->used);
    return used;
}

/* Words, and not values with a slip among them. */
static bool is_mostly_text(const rb_sampled_row *row) {
    return row->rest.texts + (row->first.kind == RB_CELL_TEXT) >
               row->rest.numbers + (row->first.kind == RB_CELL_NUMBER) &&
           (row->rest.texts > 0 || row->used == 1);
}

/* A line of words that is no header must also be unlike a row with a slip in it. */
static bool is_title(const guess *self, const rb_sampled_row *row) {
    if (row->first.kind != RB_CELL_TEXT || row->rest.numbers >= rb_max(1, self->width - 1))
        return false;
    if (row->used > 1) return row->rest.texts > 0 && row->count != self->width;
    return row->count < self->width ||
           self->end[-1].first.kind == RB_CELL_NUMBER; /* or else a name */
}

/* The body starts below the titles and the header. Above a header, anything but a row of the table
 * may be a title. */
static void find_body(guess *self) {
    bool is_below_header = false;
    self->body = self->rows;
    for (const rb_sampled_row *row = self->rows; row < self->end; row++) {
        bool is_full = row->used >= self->width && row->count <= self->end[-1].count;
        bool is_words = is_mostly_text(row) && (row->used > 1 || self->width == 1) &&
                        (is_full || row->used == self->width - 1 || row->count == self->width);
        if (is_words || (!is_below_header && is_title(self, row)))
            self->body = row + 1;
        else if (is_below_header || row->first.kind != RB_CELL_TEXT || row->used == self->width)
            break;
        is_below_header |= is_words && is_full;
    }
}

static bool fits_as_header(const guess *self, const rb_sampled_row *row) {
    if (row->used > self->body->count && row->used > self->width) return false;
    return row->used >= self->width ||
           (row->used == self->width - 1 && row->count <= self->body->count - 1) ||
           (row->used > 1 && row->count >= self->width);
}

/* How many rows of the body, after the first `skipped`, begin with each kind of cell. */
typedef struct {
    int64_t rows, texts, numbers, quoted, fractions, quoted_values;
    bool counts_up;
} first_column;

static first_column survey(const guess *self, int skipped) {
    first_column column = {.counts_up = true};
    for (const rb_sampled_row *row = self->body + skipped; row < self->end; row++, column.rows++) {
        column.texts += row->first.kind == RB_CELL_TEXT;
        column.numbers += row->first.kind == RB_CELL_NUMBER;
        column.quoted += row->first.is_quoted;
        column.fractions += row->rest.fractions;
        column.quoted_values += row->rest.quoted;
        column.counts_up &=
            row->first.value == self->body[skipped].first.value + (double)column.rows;
    }
    column.counts_up &= column.rows > 0 && self->body[skipped].first.value <= 1;
    return column;
}

/* Column names may be numbers: those that pandas counts out, or years. */
static bool looks_like_numbered_columns(const guess *self, first_column below) {
    const rb_sampled_row *row = self->body;
    bool has_label = row->first.kind != RB_CELL_NUMBER;
    double start = has_label ? row->rest.start : row->first.value;
    bool counts = row->rest.count_up && (has_label || start == row->rest.start - 1);
    bool counts_on = row[1].rest.count_up &&
                     row[1].rest.start == (double)(has_label ? row->used - 1 : row->used + 1);
    bool are_years = row->used > 2 && start >= 1800 && start <= 2200;
    bool is_alone_whole = row->rest.fractions == 0 && row->used > 3 - counts * 2 &&
                          below.fractions > below.rows * (self->width - 1) * 3 / 4;
    return is_alone_whole || (counts && (are_years || (start == 0 && !counts_on)));
}

static rb_status check_first_row(guess *self) {
    const rb_sampled_row *row = self->body;
    first_column below = survey(self, 1);
    if (below.rows == 0) return RB_OK;
    bool is_bare = !row->first.is_quoted, is_blank = is_bare && row->first.is_empty;
    bool has_corner = is_blank && (below.texts > 0 || (row->rest.count_up && row->rest.start == 0));
    bool is_quoted = self->width == 1 ? !is_bare && !row->first.is_empty && below.quoted == 0
                                      : row->rest.quoted == row->used - 1 && row->used > 1 &&
                                            below.quoted_values == 0;
    if (has_corner || is_quoted) {
        self->header = self->body++;
        return RB_OK;
    }
    bool has_label = is_bare && row->first.kind == RB_CELL_TEXT;
    if (has_label && row->used == 1)
        return ask(
            self, row,
            "column 1 could be a title, or name a row with no values; add --skip, or --header no");
    bool is_odd = looks_like_numbered_columns(self, below);
    if (is_blank || (has_label && (below.texts == 0 || (is_odd && row->rest.count_up))))
        return ask(self, row,
                   "from column 1 on, this row could be a header or values; add --header yes or "
                   "--header no");
    if (is_odd) /* no error, since export writes such files */
        rb_warn("%s:%" PRId64
                ": this row is read as values; if it numbers the columns, add --header yes",
                self->path, row->line);
    return RB_OK;
}

static rb_status find_header(guess *self) {
    rb_answer answer = self->dialect->header;
    const rb_sampled_row *above = self->body > self->rows ? self->body - 1 : NULL;
    if (above && fits_as_header(self, above)) self->header = above;
    if (answer == RB_NO && self->header && self->header->used >= self->width)
        self->body--; /* for the reader to point at its text */
    if (answer == RB_NO) self->header = NULL;
    if (answer == RB_YES && !self->header && self->body == self->rows && self->comment->line &&
        fits_as_header(self, self->comment))
        self->header = self->comment;
    if (answer == RB_YES && !self->header) self->header = self->body++;
    if (answer == RB_GUESS && !self->header) RB_TRY(check_first_row(self));
    const rb_sampled_row *header = self->header;
    if (header && header != self->comment && header > self->rows &&
        header[-1].used == header->used && (header->used > 1 || self->width == 1))
        return rb_fail("%s:%" PRId64
                       ": this line and the next could each be the header, from column 1 on; "
                       "add --skip %" PRId64 " if the first is a title, or remove one",
                       self->path, header[-1].line, header[-1].line);
    if (header && header->used <= self->body->count)
        self->width = rb_max(self->width, header->used);
    return RB_OK;
}

/* Whole numbers that all differ, and that dwarf every value beside them. */
static bool has_serial_numbers(const guess *self) {
    double least = INFINITY, largest = 0;
    for (const rb_sampled_row *row = self->body; row < self->end; row++) {
        if (row->first.value != floor(row->first.value)) return false;
        for (const rb_sampled_row *other = self->body; other < row; other++)
            if (other->first.value == row->first.value) return false;
        least = fmin(least, row->first.value);
        largest = fmax(largest, row->rest.largest);
    }
    return least > 100 * fmax(largest, 1);
}

static rb_status find_names(const guess *self) {
    rb_dialect *dialect = self->dialect;
    const rb_sampled_row *header = self->header;
    first_column column = survey(self, 0);
    bool is_short = header && header->used == self->width - 1 &&
                    header->count < self->body->count; /* as in R */
    bool is_set_apart = column.quoted == column.rows && column.quoted_values == 0;
    bool has_names =
        self->width > 1 && (column.texts > column.numbers || is_set_apart ||
                            (header && header->first.is_empty && !header->first.is_quoted) ||
                            (is_short && column.counts_up && column.rows > 1 &&
                             (self->width > 2 || dialect->separator != ',')));
    if (is_short && !has_names)
        return ask(
            self, header,
            "this line is one cell short; add --names yes if column 1 holds row names, "
            "--header no if this is a title, or --decimal comma for one column of such numbers");
    if (!has_names && header && column.rows >= 5 && self->width > 1 &&
        (column.counts_up || has_serial_numbers(self))) {
        has_names = !column.counts_up && self->width > 10; /* the odd one out among many */
        rb_warn("column 1 of %s looks like serial numbers, and is read as %s; --names yes or no "
                "settles that",
                self->path, has_names ? "names" : "values");
    }
    dialect->names = has_names ? RB_YES : RB_NO;
    return RB_OK;
}

static rb_status settle(guess *self) {
    rb_dialect *dialect = self->dialect;
    if (self->rows < self->end) self->width = usual_width(self);
    find_body(self);
    if (self->body == self->end && self->end - self->rows > 1) /* the reader will point at a cell */
        self->body = self->rows + (dialect->header != RB_NO);
    if (self->body < self->end) RB_TRY(find_header(self));
    if (self->body == self->end)
        return rb_fail("%s has no rows of numbers; check the file, --separator and --skip",
                       self->path);
    if (dialect->names == RB_GUESS) RB_TRY(find_names(self));
    dialect->header = self->header ? RB_YES : RB_NO;
    dialect->skip = (self->header ? self->header : self->body)->line - 1;
    if (!dialect->cols) dialect->cols = self->width - (dialect->names == RB_YES);
    if (dialect->cols > RB_MOST_TEXT_COLS)
        return rb_fail("a table has at most %d columns; save %s as .npy or HDF5", RB_MOST_TEXT_COLS,
                       self->path);
    return dialect->cols > 0 ? RB_OK
                             : ask(self, self->body,
                                   "column 1 holds names, and no values follow; check --separator");
}

rb_status rb_dialect_guess(const char *path, rb_dialect *dialect) {
    rb_sample *sample = malloc(sizeof *sample);
    if (!sample) return rb_fail("out of host memory");
    rb_status status = choose_separator(path, dialect, sample);
    if (status == RB_OK)
        status = settle(
            &(guess){path, dialect, sample->rows, sample->rows + sample->count, &sample->comment});
    free(sample);
    return status;
}
