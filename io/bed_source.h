/* PLINK's .bed, with its .bim and .fam. It is stored as variants x samples, and seen turned. */
#ifndef RB_IO_BED_SOURCE_H
#define RB_IO_BED_SOURCE_H

#include "io/plink_text.h"
#include "io/source.h"

rb_status rb_bed_source_open(const char *path, const char *encoding, rb_source **source);

/* NULL for a source that is no .bed. */
const rb_stretches *rb_bed_stretches(const rb_source *source);

/* read(), for any source that has read_calls(). */
rb_status rb_read_unpacked(const rb_source *source, rb_block block, void *into, void *scratch);

#endif
