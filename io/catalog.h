/* What a file holds. */
#ifndef RB_IO_CATALOG_H
#define RB_IO_CATALOG_H

#include "base/span.h"
#include "base/status.h"
#include "base/type.h"

typedef struct {
    char *name;
    int dimensions;
    rb_shape shape;      /* with one or two dimensions */
    rb_type type;        /* if it has no refusal */
    const char *refusal; /* why it cannot be an operand, and what to do; NULL if it can */
    char shape_text[64], type_text[24], layout_text[64], filters_text[96];
} rb_entry;

typedef struct {
    rb_entry *entries;
    int64_t count;
} rb_catalog;

/* Lists every dataset, or only `dataset` if that is not NULL. Free the catalog after a failure too.
 */
rb_status rb_catalog_read(const char *path, const char *dataset, rb_catalog *catalog);
void rb_catalog_free(rb_catalog *catalog);

#endif
