/* A file of fixed-size records and nothing else: a row-major matrix, little-endian. */
#ifndef RB_IO_RAW_SOURCE_H
#define RB_IO_RAW_SOURCE_H

#include "io/source.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "raw files are read and written as they are");

/* `path` outlives the source. Close that after a failure too, if it was set. */
rb_status rb_raw_source_open(const char *path, rb_type type, int64_t cols, rb_source **source);

#endif
