/* Reads scattered entries of an operand, without reading their whole rows. */
#pragma once

#include "io/operand.h"

/* Some rows, or some columns, in ascending order. */
typedef struct {
    int64_t *numbers, count;
} rb_picks;

/* Reads the entries at those rows and columns as doubles, row-major, and decodes no chunk twice. A
 * request to stop ends it early. */
rb_status rb_gather(rb_operand operand, rb_picks rows, rb_picks cols, double *into);

/* The most memory that rb_gather() allocates. */
int64_t rb_gather_bytes(rb_operand operand);
