/* Tells a header of numbers from a first row of values. */
#include "io/text/guess.h"

#include <math.h>

/* A row stands out if its probability, given the columns below, is less than these. So they are
 * also roughly the false alarm rates. A common header needs less evidence: pandas writes 0,1,2 by
 * default, while 1,2,3 is often typed as values. */
static const double RARE_FROM_ZERO = 1e-3, RARE_WHOLE = 1e-4, RARE_IN_STEPS = 1e-6;

/* The table's top left corner. Row 0 is the one in doubt. */
typedef struct {
    const rb_sampled_row *top;
    int from, rows, cols;
} corner;

static rb_sampled_cell cell_at(const corner *self, int row, int col) {
    return self->top[row].cells[self->from + col];
}

static double value_at(const corner *self, int row, int col) {
    return cell_at(self, row, col).value;
}

/* Tests of a cell below, against the top of its column. */
typedef bool cell_test(rb_sampled_cell cell, double top);

static bool is_the_same(rb_sampled_cell cell, double top) {
    return cell.value == top && !rb_is_fraction(cell);
}

static bool is_equal(rb_sampled_cell cell, double top) {
    return cell.value == top;
}

static bool is_no_fraction(rb_sampled_cell cell, double top) {
    (void)top;
    return !rb_is_fraction(cell);
}

static bool has_needless_point(rb_sampled_cell cell, double top) {
    (void)top;
    return rb_is_fraction(cell) && cell.value == floor(cell.value);
}

static bool is_long_fraction(rb_sampled_cell cell, double top) {
    (void)top;
    return fabs(remainder(cell.value * 1000, 1)) > 1e-6;
}

static bool is_near(rb_sampled_cell cell, double top) {
    return cell.is_whole && fabs(cell.value - top) < 3;
}

static bool is_in_living_memory(rb_sampled_cell cell, double top) {
    return cell.is_whole && fabs(cell.value - top) <= 150;
}

static bool is_dwarfed(rb_sampled_cell cell, double top) {
    return !(100 * fmax(fabs(cell.value), 1) >= top);
}

static int count_below(const corner *self, int col, cell_test *passes) {
    int count = 0;
    for (int row = 1; row < self->rows; row++)
        count += passes(cell_at(self, row, col), value_at(self, 0, col));
    return count;
}

static double share_below(const corner *self, cell_test *passes) {
    double count = 0;
    for (int col = 0; col < self->cols; col++) count += count_below(self, col, passes);
    return count / (self->cols * (self->rows - 1));
}

/* The probability that a row passes in every column. The 0.5 is the Jeffreys prior. */
static double chance_below(const corner *self, cell_test *passes) {
    double chance = 1;
    for (int col = 0; col < self->cols; col++)
        chance *= (count_below(self, col, passes) + 0.5) / self->rows;
    return chance;
}

static bool is_whole_on_top(const corner *self) {
    return self->top->rest.fractions == 0 && cell_at(self, 0, 0).is_whole;
}

static bool could_name(const corner *self) {
    const rb_sampled_row *top = self->top;
    if (self->cols < (is_whole_on_top(self) ? 1 : 2) || top->rest.numbers < top->used - 1)
        return false;
    for (int col = 0; col < self->cols; col++) {
        if (cell_at(self, 0, col).kind != RB_CELL_NUMBER) return false;
        for (int other = 0; other < col; other++)
            if (value_at(self, 0, other) == value_at(self, 0, col)) return false;
    }
    return true;
}

/* The difference between adjacent cells of the row, or NaN if that varies. */
static double step_along(const corner *self, int row) {
    double step = self->cols > 1 ? value_at(self, row, 1) - value_at(self, row, 0) : 1;
    for (int col = 2; col < self->cols; col++)
        if (value_at(self, row, col) - value_at(self, row, col - 1) != step) return NAN;
    return step;
}

static bool looks_like_years(const corner *self) {
    for (int col = 0; col < self->cols; col++) {
        double year = value_at(self, 0, col);
        if (year < 1800 || year > 2200) return false;
        if (self->cols < 4 && col > 0 && fabs(year - value_at(self, 0, col - 1)) > 10) return false;
    }
    return self->cols > 1 ? share_below(self, is_in_living_memory) < 0.5
                          : self->from > 0 && share_below(self, is_no_fraction) == 0;
}

/* The first step down the column is like the second, as on an axis of time. */
static bool keeps_step(const corner *self, int col) {
    if (self->rows < 3) return false;
    double first = value_at(self, 1, col) - value_at(self, 0, col);
    return fabs(value_at(self, 2, col) - value_at(self, 1, col) - first) <= 1e-3 * fabs(first);
}

/* By the first column, and then by the next. */
static bool is_sorted(const corner *self) {
    for (int row = 1; row < self->rows; row++) {
        int col = 0;
        while (col + 1 < self->cols && value_at(self, row, col) == value_at(self, row - 1, col))
            col++;
        if (!(value_at(self, row, col) >= value_at(self, row - 1, col))) return false;
    }
    return true;
}

/* Ranges, tables of sums, and sorted lists of pairs or subsets all begin with 0,1,2. */
static bool begins_a_pattern(const corner *self) {
    bool is_whole = share_below(self, is_no_fraction) == 1, all_keep_step = true, is_close = true;
    for (int col = 0; col < self->cols; col++) {
        all_keep_step &= keeps_step(self, col);
        if (col == 0 || self->cols > 3)
            is_close &= fabs(value_at(self, 1, col) - value_at(self, 0, col)) <= 1;
    }
    if (self->rows == 2) return is_whole && step_along(self, 1) == step_along(self, 0);
    return all_keep_step || (self->cols <= 2 && keeps_step(self, 0)) ||
           ((self->cols == 1 || (is_whole && is_close)) && is_sorted(self));
}

/* np.arange under pandas' default header: 0,1,2 appears twice, and then the values count on. */
static bool heads_a_range(const corner *self) {
    return self->rows > 2 && self->cols > 2 && step_along(self, 1) == 1 &&
           step_along(self, 2) == 1 && value_at(self, 1, 0) == 0 &&
           value_at(self, 2, 0) == (double)(self->top->used - self->from);
}

static bool stands_out_from_zero(const corner *self) {
    bool is_above_fractions = share_below(self, is_no_fraction) < 0.25;
    /* A program that wrote 3.0 below would have written a value of 0 as 0.0. */
    if (is_above_fractions && share_below(self, has_needless_point) > 0) return true;
    if (heads_a_range(self)) return true;
    if (begins_a_pattern(self)) return false;
    bool is_apart = self->cols == 1 ? self->rows > 3 && share_below(self, is_long_fraction) > 0.75
                                    : is_above_fractions;
    return is_apart || (self->cols > 2 && self->rows > 2 && share_below(self, is_near) == 0) ||
           chance_below(self, is_the_same) < RARE_FROM_ZERO;
}

static bool stands_out(const corner *self) {
    if (self->cols < 2 || begins_a_pattern(self)) return false;
    double step = step_along(self, 0);
    if (self->cols > 2 && self->rows > 2 &&
        (share_below(self, is_dwarfed) == 1 ||
         (step == 1 && share_below(self, is_no_fraction) == 0)))
        return true;
    bool is_in_steps = self->cols > 4 ? !isnan(step) : self->cols > 2 && step == 1;
    if (is_in_steps && isnan(step_along(self, 1)) &&
        chance_below(self, is_the_same) < RARE_IN_STEPS)
        return true;
    /* A series in time may well start from round numbers. */
    return chance_below(self, is_no_fraction) < RARE_WHOLE && !keeps_step(self, 0) &&
           !(self->rows > 5 && is_sorted(self));
}

/* Fractions head columns as points on an axis do, such as wavelengths or times. They are in order,
 * and dwarf the values or lie in steps that are even but for rounding. */
static bool is_an_axis(const corner *self) {
    if (self->cols < 3 || self->rows < 3 || begins_a_pattern(self)) return false;
    double first = value_at(self, 0, 1) - value_at(self, 0, 0);
    bool is_in_steps = self->cols > 4;
    for (int col = 2; col < self->cols; col++) {
        double ratio = (value_at(self, 0, col) - value_at(self, 0, col - 1)) / first;
        if (!(ratio > 0)) return false;
        is_in_steps &= fabs(ratio - 1) < 1e-3;
    }
    double second = value_at(self, 1, 1) - value_at(self, 1, 0);
    bool is_alone =
        fabs(value_at(self, 1, 2) - value_at(self, 1, 1) - second) > 1e-3 * fabs(second) &&
        share_below(self, is_equal) == 0;
    return (is_in_steps && is_alone) || share_below(self, is_dwarfed) == 1;
}

rb_numbering rb_numbering_of(const rb_sampled_row *top, const rb_sampled_row *end, int from) {
    corner self = {top, from, (int)(end - top), (int)rb_min(top->used, RB_SAMPLE_COLS) - from};
    if (!could_name(&self)) return (rb_numbering){0};
    if (!is_whole_on_top(&self))
        return (rb_numbering){.could_name = true, .stands_out = is_an_axis(&self)};
    bool counts = step_along(&self, 0) == 1;
    rb_numbering row = {.could_name = true,
                        .counts_from_zero = counts && value_at(&self, 0, 0) == 0,
                        .counts_from_one = counts && value_at(&self, 0, 0) == 1,
                        .are_years = looks_like_years(&self)};
    row.stands_out =
        row.are_years || (row.counts_from_zero ? stands_out_from_zero(&self) : stands_out(&self));
    return row;
}
