#include "io/formats/hdf5/inflate.h"

#include <zlib.h>

const char rb_inflate_library[] = "zlib " ZLIB_VERSION;

bool rb_inflate(void *to, int64_t to_bytes, const void *from, int64_t from_bytes) {
    uLongf inflated = to_bytes;
    return uncompress(to, &inflated, from, from_bytes) == Z_OK && (int64_t)inflated == to_bytes;
}
