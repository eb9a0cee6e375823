/* Searches the k-d tree for one row. A C file defines `real` and RB_NAMED(), and includes this. */
#include "kernels/cpu/heap.h"
#include "kernels/cpu/tree.h"
#include "kernels/formulas.h"
#include "kernels/rescue.h"

/* From a sum of the tree's steps to a key that no pair with that sum, or a larger one, is below. */
typedef struct {
    bool takes_root, narrows;
    real factor, slack, cap;
} key_bound;

static key_bound key_bound_of(const rb_tree_search *search, int64_t row) {
    rb_metric metric = search->tree->metric;
    key_bound bound = {metric == RB_EUCLIDEAN || metric == RB_HAVERSINE,
                       search->values.type != search->a.points.type, 1, 0, INFINITY};
    if (rb_metric_normalises(metric)) bound.factor = (real)0.5, bound.cap = 2;
    if (metric == RB_EUCLIDEAN) /* outside these, a distance may be rescued */
        bound.slack = RB_TINY_DIFFERENCE, bound.cap = RB_BY_WIDTH(0x1p63, 0x1p511);
    if (metric == RB_HAVERSINE) {
        double angles = fabs(search->a.stats[row].place.longitude) + search->tree->widest_longitude;
        bound.factor = 1 - (real)0x1p-18;
        bound.slack = RB_BY_WIDTH(0x1p-21, 0x1p-30) + (real)(0x1p-50 * angles);
    }
    return bound;
}

/* NaN stays. */
RB_INLINE real least_key(key_bound bound, real sum) {
    real key = (bound.takes_root ? sqrt(sum) : sum) * bound.factor - bound.slack;
    key = key < 0 ? 0 : key;
    key = key > bound.cap ? bound.cap : key;
    return bound.narrows ? (real)(float)key : key;
}

typedef struct {
    const rb_tree_search *search;
    const rb_tree *tree;
    int64_t row, axes;
    const real *point;
    key_bound keys;

    rb_neighbour bound; /* that a candidate must beat */
    int64_t count, effort;
    rb_neighbour *nearest; /* under a `top` */
} query;

/* The very value that the direct kernel gives. `entries` are those of B's row, within its leaf. */
RB_INLINE double value_of(const query *self, int32_t row, const real *entries, real sum) {
    static const rb_row_stats unused;
    const rb_tree *tree = self->tree;
    real other = 0, depth = (real)self->axes;
    if (tree->metric == RB_MINKOWSKI) {
        sum = 0;
        for (int64_t axis = 0; axis < self->axes; axis++)
            sum = rb_step_sum(RB_MINKOWSKI, sum, &other, self->point[axis],
                              entries[axis * RB_LEAF_POINTS], (real)tree->p);
    }
    bool has_stats = tree->b.stats != NULL;
    real value = rb_finish_sum(tree->metric, sum, other, tree->p, depth,
                               has_stats ? &self->search->a.stats[self->row] : &unused,
                               has_stats ? &tree->b.stats[row] : &unused);
    if (tree->metric == RB_EUCLIDEAN)
        rb_rescue_pair(&value, &other, self->point, 1, entries, RB_LEAF_POINTS, self->axes,
                       RB_MARK_HUGE | RB_MARK_TINY, true, true);
    return self->keys.narrows ? (float)value : value;
}

static void store(const rb_tree_search *search, int64_t row, int64_t at, rb_neighbour entry) {
    search->columns[rb_view_at(search->values, row, at)] =
        (int32_t)(entry.index - search->block.cols.first);
    rb_view_set(search->values, row, at, entry.key);
}

RB_INLINE void consider(query *self, int32_t row, const real *entries, real sum) {
    const rb_tree_search *search = self->search;
    int64_t col = self->tree->cols.first + row;
    self->effort += RB_CANDIDATE_EFFORT;
    /* The tree may have columns before the tile's, whose groups are not at hand. */
    if (row < 0 || col < search->block.cols.first ||
        !rb_selection_admits(&search->selection, search->block.rows.first + self->row, col))
        return;
    rb_neighbour entry = {value_of(self, row, entries, sum), col};
    if (!rb_is_nearer(entry, self->bound)) return;
    if (search->selection.top > 0) {
        rb_heap_add(self->nearest, &self->count, search->selection.top, entry, &self->bound);
        return;
    }
    if (self->count < search->values.cols) store(search, self->row, self->count, entry);
    self->count++;
}

RB_INLINE void search_leaf(rb_metric step, query *self, int64_t leaf) {
    const real *entries =
        (const real *)self->tree->leaves.data + leaf * self->axes * RB_LEAF_POINTS;
    real sums[RB_LEAF_POINTS] = {0}, keys[RB_LEAF_POINTS], unused = 0;
    const int32_t *rows = self->tree->rows + leaf * RB_LEAF_POINTS;
    __builtin_prefetch(rows);
    __builtin_prefetch(rows + RB_LEAF_POINTS / 2);
    for (int64_t axis = 0; axis < self->axes; axis++)
#pragma omp simd
        for (int at = 0; at < RB_LEAF_POINTS; at++)
            sums[at] = rb_step_sum(step, sums[at], &unused, self->point[axis],
                                   entries[axis * RB_LEAF_POINTS + at], unused);
    key_bound bound = self->keys;
    real farthest = (real)self->bound.key; /* rounding it lets no key slip that is a `real` */
    uint32_t near = 0;
#pragma omp simd
    for (int at = 0; at < RB_LEAF_POINTS; at++) keys[at] = least_key(bound, sums[at]);
    for (int at = 0; at < RB_LEAF_POINTS; at++) near |= (uint32_t)(keys[at] <= farthest) << at;
    for (; near; near &= near - 1) {
        int at = __builtin_ctz(near);
        if (keys[at] <= self->bound.key) consider(self, rows[at], entries + at, sums[at]);
    }
    self->effort += RB_LEAF_POINTS;
}

typedef struct {
    int64_t node;
    rb_span leaves;
    rb_neighbour best; /* none of its rows is nearer */
} subtree;

RB_INLINE subtree subtree_at(rb_metric step, const query *self, int64_t node, rb_span leaves) {
    const real *low = (const real *)self->tree->boxes.data + node * 2 * self->axes;
    real sum = 0, unused = 0;
    for (int64_t axis = 0; axis < self->axes; axis++) {
        real own = self->point[axis]; /* two infinities give NaN, which rb_larger() ignores */
        real gap = rb_larger(rb_larger((real)0, low[axis] - own), own - low[self->axes + axis]);
        sum = rb_step_sum(step, sum, &unused, gap, (real)0, unused);
    }
    int64_t first = self->tree->cols.first + self->tree->first_rows[node];
    return (subtree){node, leaves, {least_key(self->keys, sum), first}};
}

/* Depth first, and the nearer child first. */
RB_INLINE void walk(rb_metric step, query *self) {
    subtree waiting[32];
    waiting[0] = subtree_at(step, self, 0, (rb_span){0, self->tree->leaf_count});
    for (int count = 1; count > 0 && self->effort <= self->search->most_effort;) {
        subtree next = waiting[--count];
        while (next.leaves.count > 1 && rb_is_nearer(next.best, self->bound)) {
            rb_span all = next.leaves;
            int64_t half = rb_left_leaves(all.count);
            subtree left = subtree_at(step, self, next.node + 1, (rb_span){all.first, half});
            subtree right = subtree_at(step, self, next.node + 2 * half,
                                       (rb_span){all.first + half, all.count - half});
            bool goes_right = rb_is_nearer(right.best, left.best);
            next = goes_right ? right : left;
            waiting[count++] = goes_right ? left : right;
            self->effort += RB_NODE_EFFORT;
        }
        if (rb_is_nearer(next.best, self->bound)) search_leaf(step, self, next.leaves.first);
    }
}

/* Shell's sort, since the values must move with the columns. */
static void sort_line(const rb_tree_search *search, int64_t row, int64_t count) {
    const int32_t *columns = search->columns + rb_view_at(search->values, row, 0);
    int64_t first = search->block.cols.first;
    for (int64_t gap = count; gap > 1;) {
        gap = gap < 16 ? 1 : gap * 5 / 11 | 1;
        for (int64_t at = gap; at < count; at++) {
            rb_neighbour moved = {rb_view_get(search->values, row, at), first + columns[at]};
            int64_t to = at;
            for (; to >= gap && first + columns[to - gap] > moved.index; to -= gap)
                store(search, row, to,
                      (rb_neighbour){rb_view_get(search->values, row, to - gap),
                                     first + columns[to - gap]});
            store(search, row, to, moved);
        }
    }
}

RB_VECTORISED int64_t RB_NAMED(rb_cpu_search_tree)(const rb_tree_search *search, int64_t row) {
    rb_neighbour nearest[RB_MOST_TREE_TOP], any = {search->selection.limit, INT64_MAX};
    rb_view points = search->a.points;
    query self = {search,
                  search->tree,
                  row,
                  points.cols,
                  (const real *)points.data + row * points.row_stride,
                  key_bound_of(search, row),
                  search->bounds ? search->bounds[row] : any,
                  .nearest = nearest};
    switch (rb_tree_step(search->tree->metric)) {
    case RB_CITYBLOCK: walk(RB_CITYBLOCK, &self); break;
    case RB_CHEBYSHEV: walk(RB_CHEBYSHEV, &self); break;
    default: walk(RB_SQEUCLIDEAN, &self); break;
    }
    search->counts[row] = self.effort > search->most_effort ? RB_GAVE_UP : (int32_t)self.count;
    if (search->counts[row] > search->values.cols) return self.effort;
    if (search->selection.top == 0) sort_line(search, row, self.count);
    for (int64_t at = 0; search->selection.top > 0 && at < self.count; at++)
        store(search, row, at, nearest[at]);
    return self.effort;
}
