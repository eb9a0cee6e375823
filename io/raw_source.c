#include "io/raw_source.h"

#include "base/text.h"
#include "io/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    rb_source source;
    rb_file_matrix matrix;
} raw_source;

static rb_status read_block(const rb_source *source, rb_block block, void *into, void *scratch) {
    (void)scratch;
    return rb_file_read(&((const raw_source *)source)->matrix, block, into);
}

static void prefetch(const rb_source *source, int64_t bytes) {
    (void)posix_fadvise(((const raw_source *)source)->matrix.descriptor, 0, bytes,
                        POSIX_FADV_WILLNEED);
}

static void close_source(rb_source *source) {
    close(((raw_source *)source)->matrix.descriptor);
    free(source);
}

rb_status rb_raw_source_open(const char *path, rb_type type, int64_t cols, rb_source **source) {
    int descriptor;
    int64_t bytes, record_bytes = cols * rb_type_size(type);
    RB_TRY(rb_file_open(path, &descriptor, &bytes));
    raw_source *self = malloc(sizeof *self);
    if (!self) {
        close(descriptor);
        return rb_fail("out of host memory");
    }
    *self = (raw_source){{path,
                          path,
                          type,
                          {bytes / record_bytes, cols},
                          {1, 1},
                          .read = read_block,
                          .prefetch = prefetch,
                          .close = close_source},
                         {descriptor, path, 0, cols, rb_type_size(type)}};
    *source = &self->source;
    if (bytes % record_bytes == 0) return RB_OK;
    return rb_fail("%s has %s, which is %s of %" PRId64 " bytes and %s left over; check --cols and "
                   "--dtype, and that the file has no header",
                   path, rb_count_text(bytes, "byte").text,
                   rb_count_text(bytes / record_bytes, "record").text, record_bytes,
                   rb_count_text(bytes % record_bytes, "byte").text);
}
