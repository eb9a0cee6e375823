/* Opens any bytes as an .npy. What is accepted must lie within the file. */
#include "input.h"

#include "io/formats/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rb_source *source;
    if (rb_format_npy.open(&(rb_open_request){test_context(), as_file(data, size).text}, &source) !=
        RB_OK)
        return 0;
    int64_t bytes = source->shape.rows * source->shape.cols * rb_type_size(source->type);
    demand(bytes >= 0 && bytes < (int64_t)size);
    void *values = malloc(bytes + 1);
    demand(values && source->read(source, rb_block_of(source->shape), values, NULL) == RB_OK);
    free(values);
    rb_source_close(source);
    return 0;
}
