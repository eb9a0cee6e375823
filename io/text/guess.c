#include "io/text/guess.h"

#include "base/memory.h"

#include <math.h>

const char *rb_separator_name(char separator) {
    return separator == ','    ? "comma"
           : separator == ';'  ? "semicolon"
           : separator == '\t' ? "tab"
                               : "space";
}

/* Values, with or without a name before them. */
static bool is_data(const rb_sampled_row *row) {
    if (row->cells[0].kind != RB_CELL_TEXT) return row->rest.texts == 0;
    return row->count > 1 && row->rest.texts == 0 && !row->first.is_no_name;
}

/* The best separator leaves the most rows of data, or failing that the most numbers. Several cells
 * count for more than one, so that 1,5 is two numbers unless commas are known to be decimal. */
static double score(const rb_sample *sample, char mark) {
    double rows = 0, numbers = 0;
    for (const rb_sampled_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (is_data(row)) rows += row->count > 1 || mark == ',' ? 3 : 1;
        numbers += (double)row->rest.numbers + (row->cells[0].kind == RB_CELL_NUMBER) +
                   1e-3 * (double)row->used;
    }
    return rows > 0 ? rows : numbers / (numbers + 1);
}

static rb_status choose_separator(rb_context *ctx, const char *path, rb_dialect *dialect,
                                  rb_sample *sample) {
    static const char by_priority[] = "\t;, "; /* names and numbers seldom hold the first two */
    rb_dialect tried = *dialect;
    double best = -1;
    for (int at = 0; !tried.separator && by_priority[at]; at++) {
        rb_dialect each = tried;
        each.separator = by_priority[at];
        /* A wrong separator may leave a quote open. */
        (void)rb_sample_read(ctx, path, &each, sample);
        if (sample->stated_separator) {
            dialect->separator = sample->stated_separator;
            break;
        }
        if (score(sample, dialect->mark) <= best) continue;
        best = score(sample, dialect->mark);
        dialect->separator = each.separator;
    }
    return rb_sample_read(ctx, path, dialect, sample);
}

rb_status rb_fail_ambiguous(const rb_guess *self, const rb_sampled_row *row, const char *doubt) {
    return rb_fail_at_line(self, row->line, "'%s' %s", row->shown.text, doubt);
}

/* The width of most rows of data, without any separators that end every one of them. */
static int64_t usual_width(const rb_guess *self) {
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

/* Whether a row is words, and not values with a typo among them. */
static bool is_mostly_text(const rb_sampled_row *row) {
    return row->rest.texts + (row->cells[0].kind == RB_CELL_TEXT) >
               row->rest.numbers + (row->cells[0].kind == RB_CELL_NUMBER) &&
           (row->rest.texts > 0 || row->used == 1);
}

/* Whether a row is a title: words that are neither a header nor a row of values with a typo. */
static bool is_title(const rb_guess *self, const rb_sampled_row *row) {
    if (row->cells[0].kind != RB_CELL_TEXT || row->rest.numbers >= rb_max(1, self->width - 1))
        return false;
    if (row->used > 1) return row->rest.texts > 0 && row->count != self->width;
    return row->count < self->width ||
           self->end[-1].cells[0].kind == RB_CELL_NUMBER; /* or else a name */
}

/* The body starts below the titles and the header. Above a header, anything but a row of the table
 * may be a title. */
static void find_body(rb_guess *self) {
    bool is_below_header = false;
    self->body = self->rows;
    for (const rb_sampled_row *row = self->rows; row < self->end; row++) {
        bool is_full = row->used >= self->width && row->count <= self->end[-1].count;
        bool is_words = is_mostly_text(row) && (row->used > 1 || self->width == 1) &&
                        (is_full || row->used == self->width - 1 || row->count == self->width);
        if (is_words || (!is_below_header && is_title(self, row)))
            self->body = row + 1;
        else if (is_below_header || row->cells[0].kind != RB_CELL_TEXT || row->used == self->width)
            break;
        is_below_header |= is_words && is_full;
    }
}

/* Whether a cell has a leading zero, as when 3,05 or 1,050 is wrongly split at its comma. */
static bool has_split_digits(const rb_guess *self, const rb_sampled_row *row, int from) {
    const rb_sampled_cell *cells = row->cells + from;
    int64_t cols = self->width - from;
    bool may_be_decimal =
        self->dialect->separator == ',' && cols % 2 == 0 && row->rest.fractions <= (cols == 2);
    for (int col = 1; col < rb_min(cols, RB_SAMPLE_COLS - from); col++) {
        int digits = cells[col - 1].is_whole ? cells[col].padded_digits : 0;
        if (digits == 3 || (digits > 0 && may_be_decimal && col % 2 == 1)) return true;
    }
    return false;
}

static bool is_minus_zero(rb_sampled_cell cell) {
    return cell.value == 0 && signbit(cell.value);
}

/* A header would show how many columns there are. Without one, a comma or a space between digits
 * may be no separator. */
static rb_status check_separator(const rb_guess *self) {
    int from = self->dialect->names == RB_YES;
    bool is_comma = self->dialect->separator == ',';
    if (self->header || (!is_comma && self->dialect->separator != ' ')) return RB_OK;
    bool may_be_one_column = is_comma && self->width == from + 2;
    const rb_sampled_row *suspect = NULL, *minus_zero = NULL; /* as from splitting -0,5 */
    for (const rb_sampled_row *row = self->end; row-- > self->body;) {
        const rb_sampled_cell *cells = row->cells + from;
        if (cells[0].padded_digits) return RB_OK; /* the numbers are just zero-padded */
        if (has_split_digits(self, row, from)) suspect = row;
        if (is_minus_zero(cells[0]) && cells[1].value > 0) minus_zero = row;
        may_be_one_column &= cells[0].is_whole && cells[1].is_whole && !signbit(cells[1].value);
    }
    if (!suspect && may_be_one_column) suspect = minus_zero;
    if (!suspect) return RB_OK;
    return rb_fail_ambiguous(self, suspect,
                             is_comma
                                 ? "could have a decimal comma or a thousands separator where it "
                                   "would be cut; add --decimal comma, or --separator comma"
                                 : "could have a thousands separator where it would be cut; save "
                                   "it without, or add --separator space");
}

static rb_status settle(rb_guess *self, bool is_separator_sure) {
    rb_dialect *dialect = self->dialect;
    if (self->rows < self->end) self->width = usual_width(self);
    find_body(self);
    if (self->body == self->end && self->end - self->rows > 1) /* the parser names the bad cell */
        self->body = self->rows + (dialect->header != RB_NO);
    if (self->body < self->end) RB_TRY(rb_guess_header(self));
    if (self->body == self->end)
        return rb_fail(self->ctx,
                       "%s has no rows of numbers; check the file, --separator and --skip",
                       self->path);
    if (dialect->names == RB_GUESS) RB_TRY(rb_guess_names(self));
    if (!is_separator_sure && !self->sample->stated_separator) RB_TRY(check_separator(self));
    bool has_names = dialect->names == RB_YES;
    dialect->labels = self->sample->labels.count ? self->sample->labels : (rb_labels){has_names};
    dialect->header = self->header ? RB_YES : RB_NO;
    dialect->skip = (self->header ? self->header : self->body)->line - 1;
    if (!dialect->cols) dialect->cols = self->width - has_names;
    if (dialect->cols > RB_MOST_TEXT_COLS)
        return rb_fail(self->ctx, "a table has at most %d columns; save %s as .npy or HDF5",
                       RB_MOST_TEXT_COLS, self->path);
    if (dialect->cols > 0) return RB_OK;
    return rb_fail_ambiguous(self, self->body,
                             "is a name, and no values follow; check --separator");
}

rb_status rb_dialect_guess(rb_context *ctx, const char *path, rb_dialect *dialect) {
    RB_SCOPED_MEMORY rb_sample *sample = NULL;
    RB_TRY(rb_allocate(ctx, &sample, 1));
    bool is_separator_sure = dialect->separator || dialect->mark == '.';
    RB_TRY(choose_separator(ctx, path, dialect, sample));
    rb_guess guess = {ctx, path, dialect, sample, sample->rows, sample->rows + sample->count};
    return settle(&guess, is_separator_sure);
}
