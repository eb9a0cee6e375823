/* zlib streams. CMake links libdeflate, which is the faster, where it finds it, and zlib if not. */
#pragma once

#include "base/common.h"

/* False unless the stream is whole, passes its checksum and holds exactly `to_bytes` bytes. */
bool rb_inflate(void *to, int64_t to_bytes, const void *from, int64_t from_bytes);

extern const char rb_inflate_library[];
