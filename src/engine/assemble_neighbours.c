/* Rows whose columns were searched in several parts have a saved list from each. */
#include "engine/assemble.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/stop.h"

#include <stdlib.h>

typedef struct {
    rb_assembly *assembly;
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

/* From the far end, so that it can be done in place. */
static void merge_row(const merger *self, int64_t row, int64_t first) {
    const rb_top *top = &self->top;
    rb_type type = self->assembly->result->datasets[RB_VALUES].type;
    rb_neighbour *list = top->lists + row * top->capacity;
    int64_t own = top->counts[row], offered = 0;
    while (offered < top->capacity && self->indices[first + offered] >= 0) offered++;
    top->counts[row] = rb_min(own + offered, top->capacity);
    while (offered > 0) {
        int64_t at = first + offered - 1, place = own + offered - 1;
        rb_neighbour farthest = {top->selection.sign * rb_load_entry(self->distances, type, at),
                                 self->indices[at]};
        if (own > 0 && rb_is_nearer(farthest, list[own - 1]))
            farthest = list[--own];
        else
            offered--;
        if (place < top->capacity) list[place] = farthest;
    }
}

static rb_status merge_saved(const merger *self, const rb_spill *spill, const rb_saved *saved) {
    rb_span all = saved->of.block.rows, rows = rb_overlap(all, self->top.rows);
    int64_t width = self->top.capacity;
    rb_block block = {{rows.first - all.first, rows.count}, {0, width}};
    rb_file_matrix file = rb_spill_matrix(spill, saved->bytes.first, width, 8);
    RB_TRY(rb_file_read(&file, block, self->indices));
    file.offset += all.count * width * 8;
    file.item_bytes = rb_type_size(self->assembly->result->datasets[RB_VALUES].type);
    RB_TRY(rb_file_read(&file, block, self->distances));
    for (int64_t row = 0; row < rows.count; row++)
        merge_row(self, rows.first + row - self->top.rows.first, row * width);
    return RB_OK;
}

static rb_status write_lists(const merger *self, const rb_dataset *dataset) {
    const rb_work_list *work = self->assembly->work;
    rb_span rows = self->top.rows;
    rb_pieces pieces = rb_pieces_of((rb_block){{0, rows.count}, {0, dataset->shape.cols}},
                                    (rb_shape){rows.count, 1}, rows.count * self->top.capacity);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_span places = rb_piece(&pieces, index).cols;
        rb_view to = rb_view_dense(self->indices, dataset->type, rows.count, places.count);
        for (int64_t row = 0; row < to.rows; row++)
            for (int64_t col = 0; col < to.cols; col++)
                rb_list_place(&self->top, to, row, col, places.first);
        rb_block block = {{rows.first - work->job->rows.first, rows.count}, places};
        RB_TRY(rb_output_write(work->output, dataset, block, to.data));
        self->assembly->bytes_written += rb_view_bytes(to);
    }
    return RB_OK;
}

static rb_status merge_band(const merger *self, const rb_saved_group *group) {
    RB_TRY(rb_stop_check());
    memset(self->top.counts, 0, self->top.rows.count * sizeof *self->top.counts);
    for (const rb_saved *saved = group->items; saved < group->items + group->count; saved++) {
        if (rb_overlap(saved->of.block.rows, self->top.rows).count == 0) continue;
        rb_spill spill;
        rb_status status =
            rb_spill_reopen(&spill, self->assembly->work->output->partial_path, saved->file);
        if (status == RB_OK) status = merge_saved(self, &spill, saved);
        rb_spill_drop(&spill);
        RB_TRY(status);
    }
    RB_TRY(write_lists(self, &self->assembly->result->datasets[RB_INDICES]));
    return write_lists(self, &self->assembly->result->datasets[RB_VALUES]);
}

rb_status rb_assemble_neighbours(rb_assembly *assembly, const rb_saved_group *group) {
    rb_selection selection = assembly->work->job->params.selection;
    merger self = {assembly, {selection, .capacity = selection.top}};
    int64_t height = rb_clamp(assembly->buffer_bytes / (32 * selection.top), 1, group->rows.count);
    rb_arena size = {0};
    void *memory;
    take_buffers(&self, height, &size);
    RB_TRY(rb_host_allocate(size.used, &memory));
    take_buffers(&self, height, &(rb_arena){.memory = memory});
    rb_status status = RB_OK;
    for (int64_t first = group->rows.first; first < rb_end(group->rows) && status == RB_OK;
         first += height) {
        self.top.rows = rb_overlap((rb_span){first, height}, group->rows);
        status = merge_band(&self, group);
    }
    free(memory);
    return status;
}
