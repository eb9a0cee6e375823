/* Reads a whole source in bands through a small buffer, and shows the progress. Bands have the
 * orientation of rb_source_logical_shape(). */
#pragma once

#include "io/source.h"

/* `values` is row-major with no gaps, in the source's type, and may be overwritten. */
typedef rb_status rb_band_visitor(void *context, rb_block place, rb_view values);

/* In order, the bands are whole rows, or the parts of one row. In any order, they follow the file's
 * own chunks, which can be far faster. */
typedef enum { RB_IN_ORDER, RB_IN_ANY_ORDER } rb_band_order;

rb_status rb_visit_bands(const rb_source *source, rb_band_order order, rb_band_visitor *visit,
                         void *context);
