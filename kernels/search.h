/* The part of a back end's table for --top and --within. All of it uses the compute stream. */
#pragma once

#include "kernels/codes.h"
#include "kernels/margin.h"

/* One operand of the filter. From `rough` on, each has an entry for each padded row. */
typedef struct {
    rb_view stored;
    rb_view exact; /* prepared as for the direct kernel, but row by row; no columns under a code */
    rb_row_stats *stats;
    rb_view rough;
    double *norms; /* only under a code */
    float *margins;
    float *levels;   /* A's thresholds, or B's offsets */
    int64_t *groups; /* B's, by place, if the selection has groups */
} rb_filter_side;

/* Finds the few pairs of a tile that may be kept, from products of rounded rows. */
typedef struct {
    rb_selection selection;
    rb_margin margin;
    rb_code code;        /* of the rough rows, where they are bits */
    rb_block block;      /* of the result */
    const int32_t *rows; /* which of the block's rows A has, in order; NULL for all */
    rb_filter_side a, b;
    const void *centre; /* an exact row that all others are measured from, or NULL */
    int64_t step;       /* rough row p of B is row p * step, modulo their number; p is its place */
    const rb_neighbour *bounds; /* under --top, for each row */

    /* The survivors: a line for each row. A count past the line's length means that the row has
     * overflowed, and must be searched again. */
    rb_view values;
    int32_t *counts;
    int32_t *columns; /* places, until they are refined */
    float *scores;    /* only under --top */
} rb_filter;

RB_INLINE int64_t rb_filter_rows(const rb_filter *filter) {
    return filter->a.exact.rows;
}

RB_INLINE int64_t rb_filter_row_in_block(const rb_filter *filter, int64_t row) {
    return filter->rows ? filter->rows[row] : row;
}

/* How many survivors set a row's threshold under --top. One of them may be the row itself. */
RB_INLINE int64_t rb_filter_keeps(const rb_filter *filter) {
    return filter->selection.top + filter->selection.one_operand;
}

RB_INLINE int64_t rb_filter_column(const rb_filter *filter, int64_t place) {
    return place * filter->step % filter->block.cols.count;
}

/* Where pruning can put the least scores of a row's survivors: their values are not yet in use. */
RB_INLINE float *rb_filter_spare_line(const rb_filter *filter, int64_t row) {
    rb_view values = filter->values;
    return (float *)((char *)values.data + row * values.row_stride * rb_type_size(values.type));
}

RB_INLINE float rb_filter_least_score(const rb_filter *filter, int64_t at) {
    return rb_least_score(filter->scores[at], filter->b.margins[filter->columns[at]]);
}

/* An entry, before it gets its gain and is rounded. */
RB_INLINE double rb_filter_entry(const rb_filter *filter, const rb_filter_side *side, int64_t row,
                                 int64_t col) {
    double entry = rb_view_get(side->exact, row, col);
    return filter->centre ? entry - rb_load_entry(filter->centre, side->exact.type, col) : entry;
}

/* Whether the selection leaves a pair out, whatever its score. A row of its own group must not set
 * a threshold, so it cannot be dropped any later. */
RB_INLINE bool rb_filter_leaves_out(const rb_filter *filter, int64_t row, int64_t place) {
    const int64_t *of_rows = filter->selection.groups.of_rows;
    row = rb_filter_row_in_block(filter, row);
    if (of_rows && of_rows[row] == filter->b.groups[place]) return true;
    return filter->selection.is_upper &&
           filter->block.cols.first + place <= filter->block.rows.first + row;
}

/* Fills in the entries of one rough row, but for the row itself. Returns the gain to round it with,
 * and in `source` the exact row. */
RB_INLINE double rb_filter_enter_row(const rb_filter *filter, bool of_b, int64_t place,
                                     int64_t *source) {
    const rb_filter_side *side = of_b ? &filter->b : &filter->a;
    bool is_padding = place >= side->exact.rows;
    *source = is_padding ? 0 : of_b ? rb_filter_column(filter, place) : place;
    rb_rough_row row =
        rb_rough_row_of(filter->margin, is_padding ? NAN : side->stats[*source].squares, of_b);
    side->margins[place] = (float)row.margin;
    if (of_b) {
        side->levels[place] = rb_column_offset(row);
        if (side->groups) side->groups[place] = filter->selection.groups.of_cols[*source];
    } else {
        double key = filter->bounds && !is_padding
                         ? filter->bounds[rb_filter_row_in_block(filter, place)].key
                         : filter->selection.limit;
        side->levels[place] = rb_threshold_for_key(filter->margin, row, key);
        filter->counts[place] = 0;
    }
    return row.gain;
}

struct rb_search_table {
    rb_shape patch;     /* the most that the direct kernel computes before it is searched */
    rb_type rough_type; /* what the filter rounds to */
    bool takes_bytes;   /* it multiplies i8 and u8 as they are */
    int survivor_cost;  /* in pairs of the direct kernel */
    struct {
        int64_t a_rows, b_rows, row_bytes;
    } rough_padding;

    rb_status (*load)(rb_device *device);
    /* Row i of `to` becomes row rows[i] of `from`, which has the same type. */
    rb_status (*gather)(rb_device *device, rb_view to, rb_view from, const int32_t *rows);

    /* --top. The candidates' rows lie among the lists'. */
    rb_status (*clear_top)(rb_device *device, const rb_top *top);
    rb_status (*add_to_top)(rb_device *device, const rb_top *top, const rb_candidates *candidates);
    rb_status (*sort_top)(rb_device *device, const rb_top *top);
    rb_status (*list_top)(rb_device *device, const rb_top *top, rb_view to, int64_t first_place);

    /* --within. `counts` and `starts` have an entry for each row of the candidates' block. Counts
     * are added to. One more start marks the end. Pairs are numbered on from their row's start, and
     * those in `window` are listed. */
    rb_status (*count_pairs)(rb_device *device, const rb_candidates *candidates, int64_t *counts);
    rb_status (*list_pairs)(rb_device *device, const rb_candidates *candidates,
                            const int64_t *starts, rb_span window, rb_pair *pairs);

    /* The filter. Rounding A's rows also sets their thresholds, and empties their lines. Rows that
     * have a code are rough already. */
    rb_status (*round_rows)(rb_device *device, const rb_filter *filter, bool of_b);
    /* Adds the pairs that reach their thresholds. `places` starts on a multiple of the padding. */
    rb_status (*sift)(rb_device *device, const rb_filter *filter, rb_span places);
    /* Under --top: raises the thresholds as the survivors allow, and drops those now below. */
    rb_status (*prune)(rb_device *device, const rb_filter *filter);
    /* Gives the survivors their columns, and the very values that the direct kernel would. */
    rb_status (*refine)(rb_device *device, const rb_filter *filter);
};
