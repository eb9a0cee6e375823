/* What the result should be: a few whole rows and columns, and, for a product, its product with a
 * random vector (Freivalds's check), which sees every entry at the cost of reading it. */
#include "verify/region.h"

#include "base/random.h"

static const double *row_of(rb_view values, int64_t row) {
    return (const double *)values.data + row * values.row_stride;
}

static rb_reference sum_pair(const rb_region *region, const double *x, double x_spread,
                             const double *y, double y_spread) {
    const rb_job *job = region->job;
    rb_wide value = 0, size = 0;
    int64_t depth = region->depth.count;
    if (job->is_sum) {
        for (int64_t at = 0; at < depth; at++) {
            rb_wide weight = region->weights[at];
            value += weight * x[at] * y[at];
            size += fabsl(weight) * (fabs(x[at]) + x_spread) * (fabs(y[at]) + y_spread);
        }
        return (rb_reference){value, size};
    }
    for (int64_t at = 0; at < depth; at++) {
        rb_wide difference = (rb_wide)x[at] - y[at];
        value += job->recipe.metric == RB_EUCLIDEAN ? difference * difference : fabsl(difference);
    }
    return (rb_reference){value, value};
}

void rb_lines_add(const rb_region *region, rb_input side, rb_view values, int64_t first) {
    const rb_side *own = &region->sides[side], *other = &region->sides[!side];
#pragma omp parallel for collapse(2) num_threads(region->threads)
    for (int64_t row = 0; row < values.rows; row++)
        for (int line = 0; line < RB_LINES; line++) {
            int64_t place = first + row - own->span.first;
            rb_reference part = sum_pair(region, row_of(values, row), own->facts[place].spread,
                                         other->line_values + line * values.cols,
                                         other->facts[other->lines[line] - other->span.first].spread);
            own->against_lines[place * RB_LINES + line].value += part.value;
            own->against_lines[place * RB_LINES + line].size += part.size;
        }
}

double rb_probe_factor(const rb_region *region, int64_t col) {
    double factor = rb_random_fraction(region->key, col);
    return factor < 0.5 ? factor - 1 : factor;
}

enum { BAND_ROWS = 64 }; /* whose cache lines stay at hand while we walk across them */

void rb_probe_add_b(const rb_region *region, rb_view values, int64_t first) {
    const rb_side *b = &region->sides[RB_B];
#pragma omp parallel num_threads(region->threads)
    for (int64_t top = 0; top < values.rows; top += BAND_ROWS) {
        int64_t rows = rb_min(BAND_ROWS, values.rows - top);
        const rb_row_facts *facts = b->facts + (first + top - b->span.first);
        double factors[BAND_ROWS];
        for (int64_t row = 0; row < rows; row++)
            factors[row] = rb_probe_factor(region, first + top + row);
        /* A static schedule gives each thread the same columns in every band. */
#pragma omp for schedule(static) nowait
        for (int64_t at = 0; at < values.cols; at++) {
            rb_probe_column column = region->probe_columns[at];
            for (int64_t row = 0; row < rows; row++) {
                if (!facts[row].finite) continue;
                rb_wide value = row_of(values, top + row)[at], size = fabsl(value) + facts[row].spread;
                column.probed += value * factors[row];
                column.norm1 += size;
                column.squares += size * size;
            }
            region->probe_columns[at] = column;
        }
    }
}

/* The entries' errors meet random signs, so by Hoeffding's inequality they add up to more than this
 * many times their 2-norm less than once in 10^13 rows. */
enum { DEVIATIONS = 8 };

void rb_probe_weigh(const rb_region *region) {
    for (int64_t at = 0; at < region->depth.count; at++) {
        rb_probe_column *column = &region->probe_columns[at];
        rb_wide weight = region->weights[at];
        column->probed *= weight;
        column->likely_norm = fabsl(weight) * fminl(column->norm1, DEVIATIONS * sqrtl(column->squares));
        column->norm1 *= fabsl(weight);
    }
}

void rb_probe_add_a(const rb_region *region, rb_view values, int64_t first) {
    const rb_side *a = &region->sides[RB_A];
    const rb_probe_column *columns = region->probe_columns;
#pragma omp parallel for num_threads(region->threads)
    for (int64_t row = 0; row < values.rows; row++) {
        int64_t place = first + row - a->span.first;
        if (!a->facts[place].finite) continue;
        rb_probe_row sums = region->probe_rows[place];
        for (int64_t at = 0; at < values.cols; at++) {
            rb_wide value = row_of(values, row)[at];
            rb_wide size = fabsl(value) + a->facts[place].spread;
            sums.value += value * columns[at].probed;
            sums.likely_size += size * columns[at].likely_norm;
            sums.full_size += size * columns[at].norm1;
        }
        region->probe_rows[place] = sums;
    }
}
