/* Decodes any bytes as LZF. What decodes must fit its own size exactly, and nothing smaller. */
#include "input.h"

#include "io/formats/hdf5/lzf.h"

static int64_t decode(const uint8_t *data, size_t size, int64_t room) {
    void *decoded = malloc(rb_max(room, 1));
    demand(decoded);
    int64_t length = rb_lzf_decode(decoded, room, data, (int64_t)size);
    free(decoded);
    return length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int64_t length = decode(data, size, (int64_t)size * RB_LZF_MOST_GROWTH);
    if (length > 0)
        demand(decode(data, size, length) == length && decode(data, size, length - 1) < 0);
    return 0;
}
