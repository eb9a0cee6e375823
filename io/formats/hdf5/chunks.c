/* Chunks with no filters but shuffle and deflate or LZF, decoded by the calling thread. */
#include "io/formats/hdf5/dataset.h"

#include "io/formats/hdf5/inflate.h"

#include <lzf.h>

/* One chunk's bytes, moving between the two halves of the scratch memory. */
typedef struct {
    char *data, *spare;
    int64_t bytes;
    uint32_t skipped_filters;
} chunk_buffer;

static void swap_halves(chunk_buffer *chunk) {
    char *data = chunk->data;
    chunk->data = chunk->spare;
    chunk->spare = data;
}

static bool was_applied(int filter_at, const chunk_buffer *chunk) {
    return filter_at >= 0 && !(chunk->skipped_filters >> filter_at & 1);
}

static herr_t read_as_stored(hid_t dataset, const hsize_t *corner, chunk_buffer *chunk) {
#if H5_VERS_MAJOR >= 2
    size_t room = (size_t)chunk->bytes;
    return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &chunk->skipped_filters, chunk->data,
                          &room);
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, &chunk->skipped_filters, chunk->data);
#endif
}

/* Reads a chunk's raw bytes. False if it was never written or is too large; HDF5 then reads it. */
static bool fetch(const rb_hdf5_dataset *self, rb_block place, chunk_buffer *chunk) {
    const hsize_t corner[2] = {place.rows.first, place.cols.first};
    hsize_t bytes = 0;
    RB_HDF5_LOCK;
    bool is_stored = H5Dget_chunk_storage_size(self->dataset, corner, &bytes) >= 0;
    chunk->bytes = (int64_t)bytes;
    return is_stored && chunk->bytes > 0 && chunk->bytes <= self->source.scratch_bytes / 2 &&
           read_as_stored(self->dataset, corner, chunk) >= 0;
}

RB_INLINE void interleave(char *restrict to, const char *restrict from, int64_t cells,
                          int item_bytes) {
    for (int64_t cell = 0; cell < cells; cell++)
        for (int byte = 0; byte < item_bytes; byte++)
            to[cell * item_bytes + byte] = from[byte * cells + cell];
}

/* The shuffle filter stores all the first bytes, then all the second bytes, and so on. */
static void unshuffle(chunk_buffer *chunk, int64_t cells, int64_t item_bytes) {
    switch (item_bytes) {
    case 2: interleave(chunk->spare, chunk->data, cells, 2); break;
    case 4: interleave(chunk->spare, chunk->data, cells, 4); break;
    case 8: interleave(chunk->spare, chunk->data, cells, 8); break;
    default: return;
    }
    swap_halves(chunk);
}

static bool decode(const rb_hdf5_dataset *self, int64_t cells, chunk_buffer *chunk) {
    int64_t item_bytes = rb_type_size(self->entry.file_type), bytes = cells * item_bytes;
    if (was_applied(self->deflate_at, chunk)) {
        if (!rb_inflate(chunk->spare, bytes, chunk->data, chunk->bytes)) return false;
        swap_halves(chunk);
    } else if (was_applied(self->lzf_at, chunk)) {
        if (lzf_decompress(chunk->data, chunk->bytes, chunk->spare, bytes) != bytes) return false;
        swap_halves(chunk);
    } else if (chunk->bytes != bytes) {
        return false;
    }
    if (was_applied(self->shuffle_at, chunk)) unshuffle(chunk, cells, item_bytes);
    return true;
}

/* Reads `part`, which lies within one chunk. */
static rb_status read_part(const rb_hdf5_dataset *self, rb_block part, rb_view into,
                           void *scratch) {
    rb_shape size = self->full_chunk;
    rb_block place = {{rb_round_down(part.rows.first, size.rows), size.rows},
                      {rb_round_down(part.cols.first, size.cols), size.cols}};
    chunk_buffer chunk = {.data = scratch,
                          .spare = (char *)scratch + self->source.scratch_bytes / 2};
    if (!fetch(self, place, &chunk)) return rb_hdf5_read_by_library(self, part, into);
    if (!decode(self, rb_cells(place), &chunk))
        return rb_fail(self->source.ctx,
                       "%s is damaged: its chunk at row %" PRId64 ", column %" PRId64
                       " does not decode; copy or write the file again",
                       self->name, place.rows.first, place.cols.first);
    rb_view whole = rb_view_dense(chunk.data, into.type, size.rows, size.cols);
    rb_view_copy(into, rb_view_block(whole, rb_block_within(part, place)));
    return RB_OK;
}

static rb_status read_chunks(const rb_source *source, rb_block block, void *into, void *scratch) {
    const rb_hdf5_dataset *self = (const rb_hdf5_dataset *)source;
    rb_view all = rb_view_dense(into, self->entry.file_type, block.rows.count, block.cols.count);
    rb_pieces parts = rb_pieces_of(block, source->chunk, 1);
    for (int64_t index = 0; index < parts.count; index++) {
        rb_block part = rb_piece(&parts, index);
        RB_TRY(read_part(self, part, rb_view_block(all, rb_block_within(part, block)), scratch));
    }
    return RB_OK;
}

rb_status rb_hdf5_take_over_chunks(rb_hdf5_dataset *dataset, hid_t creation) {
    unsigned options;
    int filters = H5Pget_nfilters(creation);
    RB_DATASET_TRY(dataset, filters);
    RB_DATASET_TRY(dataset, H5Pget_chunk_opts(creation, &options));
    if (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) return RB_OK;

    dataset->shuffle_at = dataset->deflate_at = dataset->lzf_at = -1;
    for (int at = 0; at < filters; at++) {
        H5Z_filter_t filter = H5Pget_filter2(creation, at, NULL, NULL, NULL, 0, NULL, NULL);
        RB_DATASET_TRY(dataset, filter);
        if (filter == H5Z_FILTER_SHUFFLE && at == 0)
            dataset->shuffle_at = at;
        else if (filter == H5Z_FILTER_DEFLATE && at == filters - 1)
            dataset->deflate_at = at;
        else if (filter == RB_LZF_FILTER && at == filters - 1)
            dataset->lzf_at = at;
        else
            return RB_OK;
    }
    dataset->read_stored = read_chunks;
    return RB_OK;
}
