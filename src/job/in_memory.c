#include "job/in_memory.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
    rb_source source;
    rb_named_matrix from;
} memory_source;

static rb_status copy(rb_device *device, rb_view to, rb_view from) {
    if (device && !device->backend->is_host)
        return rb_device_copy(device, RB_STREAM_ARRAYS, to, from);
    rb_view_copy(to, from);
    return RB_OK;
}

static rb_status read_block(const rb_source *source, rb_block block, void *into, void *scratch) {
    (void)scratch;
    const memory_source *self = (const memory_source *)source;
    return copy(self->from.device,
                rb_view_dense(into, source->type, block.rows.count, block.cols.count),
                rb_view_block(self->from.matrix, block));
}

static void close_source(rb_source *source) {
    free(source);
}

rb_status rb_memory_source_open(rb_context *ctx, rb_named_matrix from, rb_source **source) {
    memory_source *self;
    RB_TRY(rb_allocate(ctx, &self, 1));
    *self = (memory_source){{.ctx = ctx,
                             .name = from.name,
                             .type = from.matrix.type,
                             .shape = {from.matrix.rows, from.matrix.cols},
                             .chunk = {1, 1},
                             .read = read_block,
                             .close = close_source},
                            from};
    *source = &self->source;
    return RB_OK;
}

static rb_view matrix_of(const rb_memory_store *self, const rb_dataset *dataset) {
    return rb_view_dense(self->memory + dataset->offset, dataset->type, dataset->shape.rows,
                         dataset->shape.cols);
}

static rb_status write_block(const rb_store *store, const rb_dataset *dataset, rb_block block,
                             const void *from) {
    const rb_memory_store *self = (const rb_memory_store *)store;
    return copy(self->device, rb_view_block(matrix_of(self, dataset), block),
                rb_view_dense((void *)from, dataset->type, block.rows.count, block.cols.count));
}

static rb_status read_back(const rb_store *store, const rb_dataset *dataset, rb_source **source) {
    const rb_memory_store *self = (const rb_memory_store *)store;
    return rb_memory_source_open(
        self->ctx, (rb_named_matrix){dataset->name, matrix_of(self, dataset), self->device},
        source);
}

rb_memory_store rb_memory_store_at(rb_context *ctx, void *memory, rb_device *device) {
    return (rb_memory_store){{write_block, read_back}, ctx, memory, device};
}

int64_t rb_memory_store_lay_out(rb_result *result) {
    rb_arena size = {0};
    for (rb_dataset *each = result->datasets; each < result->datasets + result->count; each++) {
        each->offset = size.used;
        rb_arena_view(&size, each->type, each->shape.rows, each->shape.cols);
    }
    return size.used;
}
