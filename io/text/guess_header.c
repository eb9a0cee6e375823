/* Which line of a table, if any, names its columns. */
#include "io/text/guess.h"

#include <math.h>

static bool fits_as_header(const rb_guess *self, const rb_sampled_row *row) {
    if (row->used > self->body->count && row->used > self->width) return false;
    return row->used >= self->width ||
           (row->used == self->width - 1 && row->count <= self->body->count - 1) ||
           (row->used > 1 && row->count >= self->width);
}

/* numpy.savetxt and PLINK begin a header with #. */
static bool comment_is_header(const rb_guess *self) {
    const rb_sampled_row *comment = &self->sample->comment;
    int64_t line_above = self->body > self->rows ? self->body[-1].line : 0;
    if (comment->line <= line_above || comment->line > self->body->line) return false;
    if (self->sample->labels.count) return true;
    if (self->end - self->body > 1 && rb_numbering_of(self->body, self->end, 0).are_years)
        return false;
    if (self->dialect->header == RB_YES) return fits_as_header(self, comment);
    return comment->used == self->width && !self->sample->comment_is_prose &&
           !comment->has_placeholders && comment->rest.numbers == 0 &&
           (comment->cells[0].kind == RB_CELL_TEXT || comment->first.is_empty) &&
           (comment->rest.texts > 0 || self->width == 1);
}

static bool is_boolean(rb_sampled_cell cell) {
    return cell.kind == RB_CELL_WORD && isfinite(cell.value);
}

/* True and False head the columns of a table of counts. */
static bool has_lone_booleans(const rb_guess *self, int from) {
    const rb_sampled_cell *top = self->body->cells + from;
    if (self->width != from + 2 || top[0].value == top[1].value) return false;
    for (const rb_sampled_row *row = self->body; row < self->end; row++)
        for (int col = from; col < self->width; col++)
            if (is_boolean(row->cells[col]) != (row == self->body)) return false;
    return true;
}

static bool is_quoted_apart(const rb_guess *self, rb_first_column below) {
    const rb_sampled_row *row = self->body;
    if (self->width == 1) return row->first.is_quoted && !row->first.is_empty && below.quoted == 0;
    return row->rest.quoted == row->used - 1 && row->used > 1 && below.quoted_values == 0;
}

/* These judge a first row of numbers, and give RB_GUESS where it could be either. */

static rb_answer judge_after_blank(const rb_guess *self, rb_first_column below) {
    rb_numbering numbers = rb_numbering_of(self->body, self->end, 1);
    if (numbers.counts_from_zero || numbers.are_years) return RB_YES;
    /* In quotes, it may be a row's empty name, as export writes that. */
    bool may_be_name = self->body->first.is_quoted && below.quoted > 0 && below.quoted_values == 0;
    if (may_be_name || self->width == 1) return numbers.stands_out ? RB_GUESS : RB_NO;
    if (below.texts > 0) return RB_YES;
    /* An index has no missing values. */
    bool may_be_index = below.fractions == 0 || below.numbers == below.rows;
    return numbers.stands_out || may_be_index ? RB_GUESS : RB_NO;
}

static rb_answer judge_after_label(const rb_guess *self, rb_first_column below) {
    const rb_sampled_row *row = self->body;
    rb_numbering numbers = rb_numbering_of(row, self->end, 1);
    bool is_heading = row->first.heading >= RB_HEADS_SUBJECTS;
    bool counts = numbers.counts_from_zero || numbers.counts_from_one;
    if (is_heading && (numbers.stands_out || (counts && row->used > 2))) return RB_YES;
    if (below.texts == 0 && (!row->first.is_quoted || below.quoted == 0)) return RB_GUESS;
    if (numbers.are_years && row->used > 2) return RB_YES;
    bool is_unlike_names = !row->first.has_digit && below.with_digits == below.rows;
    bool is_doubtful = numbers.stands_out || has_lone_booleans(self, 1) ||
                       row->first.heading == RB_HEADS_IDS ||
                       (is_heading && (row->rest.numbers == 0 || is_unlike_names)) ||
                       (numbers.could_name && row->first.heading != RB_HEADS_VALUES) ||
                       (numbers.counts_from_zero && is_unlike_names);
    return is_doubtful ? RB_GUESS : RB_NO;
}

static rb_answer judge_bare(const rb_guess *self) {
    rb_numbering numbers = rb_numbering_of(self->body, self->end, self->dialect->names == RB_YES);
    if (comment_is_header(self)) return RB_NO;
    return numbers.stands_out || has_lone_booleans(self, 0) ? RB_GUESS : RB_NO;
}

static rb_status check_first_row(rb_guess *self) {
    const rb_sampled_row *row = self->body;
    rb_first_column below = rb_inspect_first_column(self, 1);
    if (below.rows == 0) return RB_OK;
    bool has_label = row->cells[0].kind == RB_CELL_TEXT;
    if (has_label && !row->first.is_quoted && row->used == 1)
        return rb_fail_ambiguous(self, row,
                                 "could be a title, or name a row with no values; add --skip, or "
                                 "--header no");
    rb_answer is_header = is_quoted_apart(self, below) ? RB_YES
                          : row->first.is_empty        ? judge_after_blank(self, below)
                          : has_label                  ? judge_after_label(self, below)
                                                       : judge_bare(self);
    if (is_header == RB_YES && row->first.is_formatted) is_header = RB_GUESS;
    if (is_header == RB_YES) self->header = self->body++;
    if (is_header != RB_GUESS) return RB_OK;
    return rb_fail_ambiguous(self, row,
                             "could be a header or values; add --header yes or --header no");
}

/* pandas ends a header of several levels with a line that holds only the name of the index. Above
 * a real row of NaN, it would have written 2019 as 2019.0. */
static const rb_sampled_row *find_index_name(const rb_guess *self) {
    enum { MOST_LEVELS = 4 };
    bool has_fractions = false;
    for (int at = 0; at < MOST_LEVELS && self->body + at + 1 < self->end; at++) {
        const rb_sampled_row *row = self->body + at;
        has_fractions |= row->rest.fractions > 0;
        if (row->used > 1 || row->count == 1 || row->cells[0].kind != RB_CELL_TEXT) continue;
        bool is_below_levels =
            at > 0 && (self->header->rest.repeats_text ||
                       (!has_fractions && self->header->first.heading == RB_HEADS_VALUES));
        rb_first_column below = rb_inspect_first_column(self, at + 1);
        bool is_unlike_names =
            row->first.heading != RB_HEADS_VALUES || (below.texts == 0 && below.numbers > 1);
        return is_below_levels || is_unlike_names ? row : NULL;
    }
    return NULL;
}

/* A second level of numbers has no name, or lies below names that repeat and is unlike the rest. */
static bool has_second_level(const rb_guess *self) {
    const rb_sampled_row *header = self->header, *row = self->body;
    if (self->end - row < 2 || self->sample->labels.count) return false;
    if (header->first.is_empty && row->first.is_empty && !row->first.is_quoted &&
        !row[1].first.is_empty)
        return true;
    if (!header->rest.repeats_text) return false;
    bool is_only_whole = row->rest.fractions == 0 && row->rest.largest > 0;
    for (const rb_sampled_row *below = row + 1; below < self->end; below++)
        is_only_whole &= below->rest.fractions > 0;
    return is_only_whole ||
           rb_numbering_of(row, self->end, row->cells[0].kind != RB_CELL_NUMBER).stands_out;
}

static rb_status ask_about_levels(const rb_guess *self, const rb_sampled_row *last) {
    return rb_fail_at_line(self, last->line,
                           "'%s' could end a header of several lines, or be something else; add "
                           "--skip %" PRId64 "%s to leave that header out, or else %s",
                           last->shown.text, last->line,
                           last->cells[0].kind == RB_CELL_NUMBER ? "" : " --names yes",
                           self->header ? "--header yes" : "--header no");
}

static rb_status check_levels(const rb_guess *self) {
    const rb_sampled_row *last = find_index_name(self);
    if (!last && has_second_level(self)) last = self->body;
    return last ? ask_about_levels(self, last) : RB_OK;
}

/* In a frame that pandas prints, the name of the index has a line below those of the columns. */
static bool is_below_printed_header(const rb_guess *self) {
    const rb_sampled_row *body = self->body;
    if (!body || body - self->rows < 2) return false;
    return self->dialect->separator == ' ' && body[-1].used == 1 &&
           body[-2].used == self->width - 1;
}

static rb_status check_header(const rb_guess *self) {
    const rb_sampled_row *header = self->header;
    if (header == &self->sample->comment) return RB_OK;
    if (header > self->rows && header[-1].used == header->used &&
        (header->used > 1 || self->width == 1))
        return rb_fail_at_line(self, header[-1].line,
                               "'%s' and the next line could each be the header; add "
                               "--skip %" PRId64 " if the first is a title, or remove one",
                               header[-1].shown.text, header[-1].line);
    if (self->dialect->header != RB_GUESS) return RB_OK;
    RB_TRY(check_levels(self));
    if (!header->has_placeholders || header->first.is_empty) return RB_OK;
    return rb_fail_ambiguous(
        self, header,
        "could be a header, or values that are no plain numbers; add --header yes, "
        "or --missing WORD, or save them without units and thousands separators");
}

rb_status rb_guess_header(rb_guess *self) {
    rb_answer answer = self->dialect->header;
    bool is_announced = self->sample->labels.count > 0;
    if (is_announced && comment_is_header(self))
        self->header = &self->sample->comment;
    else if (self->body > self->rows && fits_as_header(self, self->body - 1))
        self->header = self->body - 1;
    if (answer == RB_NO) {
        if (self->header && self->header->used >= self->width)
            self->body--; /* so that the parser names the text cell */
        self->header = NULL;
        return RB_OK;
    }
    if (answer == RB_GUESS && !self->header && !is_announced) RB_TRY(check_first_row(self));
    if (!self->header && comment_is_header(self)) self->header = &self->sample->comment;
    if (!self->header && answer != RB_YES && !is_announced)
        return is_below_printed_header(self) ? ask_about_levels(self, self->body - 1) : RB_OK;
    if (!self->header) self->header = self->body++;
    if (self->body == self->end) return RB_OK;
    RB_TRY(check_header(self));
    if (self->header->used <= self->body->count)
        self->width = rb_max(self->width, self->header->used);
    return RB_OK;
}
