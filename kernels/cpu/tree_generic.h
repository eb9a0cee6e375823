/* Searches the k-d tree for one row. A C file defines `real` and RB_NAMED(), and includes this. */
#include "kernels/cpu/heap.h"
#include "kernels/cpu/tree.h"
#include "kernels/tree_query.h"

typedef struct {
    const rb_tree_search *search;
    const rb_tree *tree;
    int64_t row, axes;
    const real *point;
    rb_key_bound keys;

    rb_neighbour bound; /* that a candidate must beat */
    int64_t count, effort;
    rb_neighbour *nearest; /* under a `top` */
} query;

RB_INLINE void consider(query *self, int32_t row, const real *entries, real sum) {
    const rb_tree_search *search = self->search;
    self->effort += RB_CANDIDATE_EFFORT;
    if (!rb_search_admits(search, self->row, row)) return;
    rb_neighbour entry = {rb_value_of_pair(search, self->row, row, entries, RB_LEAF_POINTS, sum),
                          self->tree->cols.first + row};
    if (!rb_is_nearer(entry, self->bound)) return;
    if (search->selection.top > 0) {
        rb_heap_add(self->nearest, &self->count, search->selection.top, entry, &self->bound);
        return;
    }
    if (self->count < search->values.cols)
        rb_store_candidate(search, self->row, self->count, entry);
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
    rb_key_bound bound = self->keys;
    real farthest = (real)self->bound.key; /* rounding it lets no key slip that is a `real` */
    uint32_t near = 0;
#pragma omp simd
    for (int at = 0; at < RB_LEAF_POINTS; at++) keys[at] = rb_least_key(bound, sums[at]);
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
    real sum = rb_sum_to_node(step, self->tree, node, self->point);
    int64_t first = self->tree->cols.first + self->tree->first_rows[node];
    return (subtree){node, leaves, {rb_least_key(self->keys, sum), first}};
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
                rb_store_candidate(search, row, to,
                                   (rb_neighbour){rb_view_get(search->values, row, to - gap),
                                                  first + columns[to - gap]});
            rb_store_candidate(search, row, to, moved);
        }
    }
}

RB_VECTORISED int64_t RB_NAMED(rb_cpu_search_tree)(const rb_tree_search *search, int64_t row) {
    rb_neighbour nearest[RB_MOST_TREE_TOP], any = {search->selection.limit, INT64_MAX};
    rb_view points = search->a.points;
    const real *point = (const real *)points.data + row * points.row_stride;
    query self = {search,
                  &search->tree,
                  row,
                  points.cols,
                  point,
                  rb_key_bound_of(search, row, point),
                  search->bounds ? search->bounds[row] : any,
                  .nearest = nearest};
    switch (rb_tree_step(search->tree.metric)) {
    case RB_CITYBLOCK: walk(RB_CITYBLOCK, &self); break;
    case RB_CHEBYSHEV: walk(RB_CHEBYSHEV, &self); break;
    default: walk(RB_SQEUCLIDEAN, &self); break;
    }
    search->counts[row] = self.effort > search->most_effort ? RB_GAVE_UP : (int32_t)self.count;
    if (search->counts[row] > search->values.cols) return self.effort;
    if (search->selection.top == 0) sort_line(search, row, self.count);
    for (int64_t at = 0; search->selection.top > 0 && at < self.count; at++)
        rb_store_candidate(search, row, at, nearest[at]);
    return self.effort;
}
