#include "io/formats/hdf5/inflate.h"

#include <libdeflate.h>

const char rb_inflate_library[] = "libdeflate " LIBDEFLATE_VERSION_STRING;

bool rb_inflate(void *to, int64_t to_bytes, const void *from, int64_t from_bytes) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool whole = decompressor && libdeflate_zlib_decompress(decompressor, from, from_bytes, to,
                                                            to_bytes, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return whole;
}
