#include "job/in_memory.h"

#include "base/context.h"
#include "base/digest.h"
#include "base/memory.h"
#include "io/stamp.h"

typedef struct {
    rb_source source;
    rb_named_matrix stored;
} memory_source;

static bool is_on_gpu(const rb_named_matrix *matrix) {
    return matrix->device && !matrix->device->backend->is_host;
}

static rb_status copy(const rb_named_matrix *of, rb_view to, rb_view from) {
    if (is_on_gpu(of) && rb_view_bytes(to) > 0)
        return rb_device_copy(of->device, RB_STREAM_ARRAYS, to, from);
    rb_view_copy(to, from);
    return RB_OK;
}

/* A GPU copies only rows, so a block of columns is turned on the host. */
static rb_status read_columns(const rb_named_matrix *from, rb_view block, rb_view into) {
    RB_SCOPED_MEMORY void *memory = NULL;
    RB_TRY(rb_host_allocate(from->ctx, rb_view_bytes(block), &memory));
    rb_view columns = rb_view_dense(memory, block.type, block.cols, block.rows);
    RB_TRY(copy(from, columns, rb_view_transposed(block)));
    rb_view_copy(into, rb_view_transposed(columns));
    return RB_OK;
}

rb_status rb_matrix_read(const rb_named_matrix *from, rb_block block, void *into) {
    if (rb_cells(block) == 0) return RB_OK;
    if (from->read) return from->read(from, block, into);
    rb_view part = rb_view_block(from->matrix, block);
    rb_view to = rb_view_dense(into, part.type, part.rows, part.cols);
    return is_on_gpu(from) && !rb_view_is_row_major(from->matrix) ? read_columns(from, part, to)
                                                                  : copy(from, to, part);
}

rb_status rb_await_matrix(const rb_named_matrix *matrix, void *stream) {
    if (!matrix->is_on_gpu) return RB_OK;
    if (is_on_gpu(matrix)) return matrix->device->backend->synchronize(matrix->device, stream);
    return rb_fail_usage(matrix->ctx,
                         "%s is on a GPU, but the context runs on the CPU; copy it to the host",
                         matrix->name);
}

rb_status rb_matrix_checksum(const rb_named_matrix *matrix, uint64_t *checksum) {
    enum { PIECE_BYTES = 1 << 20 };
    rb_view all = matrix->matrix;
    int64_t size = rb_type_size(all.type);
    rb_pieces pieces = rb_pieces_of(rb_block_of((rb_shape){all.rows, all.cols}), (rb_shape){1, 1},
                                    PIECE_BYTES / size);
    RB_SCOPED_MEMORY void *buffer = NULL;
    RB_TRY(rb_host_allocate(matrix->ctx, PIECE_BYTES, &buffer));
    *checksum = RB_DIGEST_START;
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index);
        RB_TRY(rb_stop_check(matrix->ctx));
        RB_TRY(rb_matrix_read(matrix, piece, buffer));
        uint32_t crc = rb_crc32(buffer, rb_cells(piece) * size);
        *checksum = rb_digest_more(*checksum, (const char *)&crc, sizeof crc);
    }
    return RB_OK;
}

static rb_status read_block(const rb_source *source, rb_block block, void *into, void *scratch) {
    (void)scratch;
    return rb_matrix_read(&((const memory_source *)source)->stored, block, into);
}

static void close_source(rb_source *source) {
    free(source);
}

static rb_status open_as_stored(rb_named_matrix stored, bool is_transposed, rb_source **source) {
    memory_source *self;
    RB_TRY(rb_allocate(stored.ctx, &self, 1));
    *self = (memory_source){{.ctx = stored.ctx,
                             .name = stored.name,
                             .type = stored.matrix.type,
                             .shape = {stored.matrix.rows, stored.matrix.cols},
                             .chunk = {1, 1},
                             .is_transposed = is_transposed,
                             .read = read_block,
                             .close = close_source},
                            stored};
    if (!stored.read && rb_view_is_row_major(stored.matrix)) self->source.array = stored.matrix;
    self->source.is_on_gpu = is_on_gpu(&stored);
    *source = &self->source;
    return RB_OK;
}

/* An array in Fortran's order is read as it lies, like a file that stores the transpose. */
rb_status rb_memory_source_open(rb_context *ctx, rb_named_matrix from, rb_source **source) {
    bool by_columns = !from.read && from.matrix.row_stride == 1 && from.matrix.col_stride != 1;
    from.ctx = ctx;
    if (by_columns) from.matrix = rb_view_transposed(from.matrix);
    return open_as_stored(from, by_columns, source);
}

static const rb_named_matrix *array_for(const rb_store *store, const rb_dataset *dataset) {
    const rb_named_matrix *array = ((const rb_memory_store *)store)->arrays;
    while (strcmp(array->name, dataset->name) != 0) array++;
    return array;
}

static rb_status write_block(const rb_store *store, const rb_dataset *dataset, rb_block block,
                             const void *from) {
    const rb_named_matrix *array = array_for(store, dataset);
    return copy(array, rb_view_block(array->matrix, block),
                rb_view_dense((void *)from, dataset->type, block.rows.count, block.cols.count));
}

static rb_status read_back(const rb_store *store, const rb_dataset *dataset, rb_source **source) {
    return open_as_stored(*array_for(store, dataset), false, source);
}

static rb_view view_of(const rb_store *store, const rb_dataset *dataset) {
    return array_for(store, dataset)->matrix;
}

rb_memory_store rb_memory_store_empty(void) {
    return (rb_memory_store){{write_block, read_back, view_of}};
}

bool rb_memory_store_lies_on(const rb_memory_store *self, const rb_device *device) {
    for (int at = 0; at < RB_MOST_DATASETS && self->arrays[at].name; at++)
        if (is_on_gpu(&self->arrays[at]) == device->backend->is_host) return false;
    return self->arrays[0].name != NULL;
}
