#include "sinks/top/merge.h"

#include "base/context.h"
#include "base/memory.h"

typedef struct {
    rb_merge *merge;
    rb_top top;       /* of a band of rows */
    int64_t *indices; /* as many as the lists hold; these two also serve for writing */
    void *distances;
} merger;

static void take_buffers(merger *self, int64_t rows, rb_arena *arena) {
    int64_t places = rows * self->top.capacity;
    self->top.lists = rb_arena_take(arena, places * (int64_t)sizeof(rb_neighbour));
    self->top.counts = rb_arena_take(arena, rows * 8);
    self->indices = rb_arena_take(arena, places * 8);
    self->distances = rb_arena_take(arena, places * 8);
}

/* Merges a saved list into a row's list, farthest neighbour first so that it works in place. */
static void merge_row(const merger *self, int64_t row, int64_t first) {
    const rb_top *top = &self->top;
    rb_type type = self->merge->result->datasets[RB_DISTANCES].type;
    rb_neighbour *list = top->lists + row * top->capacity;
    int64_t own = top->counts[row], others = 0;
    while (others < top->capacity && self->indices[first + others] >= 0) others++;
    top->counts[row] = rb_min(own + others, top->capacity);
    while (others > 0) {
        int64_t at = first + others - 1, place = own + others - 1;
        rb_neighbour farthest = {top->selection.sign * rb_load_entry(self->distances, type, at),
                                 self->indices[at]};
        if (own > 0 && rb_is_nearer(farthest, list[own - 1]))
            farthest = list[--own];
        else
            others--;
        if (place < top->capacity) list[place] = farthest;
    }
}

static rb_status merge_saved(const merger *self, const rb_saved *saved) {
    const rb_work_list *work = self->merge->work;
    rb_span all = saved->of.block.rows, rows = rb_overlap(all, self->top.rows);
    int64_t width = self->top.capacity, size = rb_type_size(work->job->params.result_type);
    int64_t first = (rows.first - all.first) * width, count = rows.count * width;
    if (count == 0) return RB_OK;
    RB_TRY(rb_work_read(work, saved, (rb_span){first * 8, count * 8}, self->indices));
    RB_TRY(rb_work_read(work, saved, (rb_span){all.count * width * 8 + first * size, count * size},
                        self->distances));
    for (int64_t row = 0; row < rows.count; row++)
        merge_row(self, rows.first + row - self->top.rows.first, row * width);
    return RB_OK;
}

static rb_status write_lists(const merger *self, int which) {
    const rb_dataset *dataset = &self->merge->result->datasets[which];
    rb_span rows = self->top.rows;
    rb_pieces pieces = rb_pieces_of((rb_block){{0, rows.count}, {0, dataset->shape.cols}},
                                    (rb_shape){rows.count, 1}, rows.count * self->top.capacity);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_span places = rb_piece(&pieces, index).cols;
        rb_view to = rb_view_dense(self->indices, dataset->type, rows.count, places.count);
        for (int64_t row = 0; row < to.rows; row++)
            for (int64_t col = 0; col < to.cols; col++)
                rb_list_place(&self->top, to, row, col, places.first);
        rb_block block = {{rows.first - self->merge->work->job->rows.first, rows.count}, places};
        RB_TRY(rb_merge_write(self->merge, which, block, to.data));
    }
    return RB_OK;
}

static rb_status merge_group(rb_merge *merge, const rb_saved_group *group, void *unused) {
    (void)unused;
    rb_selection selection = merge->work->job->params.selection;
    merger self = {merge, {selection, .capacity = selection.top}};
    int64_t height = rb_clamp(merge->buffer_bytes / (32 * selection.top), 1, group->rows.count);
    RB_SCOPED(rb_arena_free) rb_arena arena = {0};
    take_buffers(&self, height, &arena);
    RB_TRY(rb_arena_allocate(merge->work->job->ctx, &arena));
    take_buffers(&self, height, &arena);
    for (int64_t first = group->rows.first; first < rb_end(group->rows); first += height) {
        RB_TRY(rb_stop_check(merge->work->job->ctx));
        self.top.rows = rb_overlap((rb_span){first, height}, group->rows);
        memset(self.top.counts, 0, self.top.rows.count * sizeof *self.top.counts);
        for (int64_t at = 0; at < group->count; at++) RB_TRY(merge_saved(&self, &group->items[at]));
        RB_TRY(write_lists(&self, RB_INDICES));
        RB_TRY(write_lists(&self, RB_DISTANCES));
    }
    return RB_OK;
}

rb_status rb_merge_top(rb_merge *merge) {
    return rb_merge_by_rows(merge, merge_group, NULL);
}
