/* Whole numbers of a small range, coded as bytes or bits so that one exact product of two rows
 * gives the direct kernel's sum. docs/codes.md says when that holds. */
#pragma once

#include "kernels/backend.h"

enum { RB_MOST_PLANES = 32 };

typedef enum {
    RB_NO_CODE,
    RB_BYTE_CODE,        /* the entry less the origin */
    RB_STORED_CODE,      /* the entry's own bits */
    RB_TRUTH_CODE,       /* a bit, set unless the entry is 0 */
    RB_THERMOMETER_CODE, /* a bit for each plane, set if the entry lies above the plane's value */
    RB_ONE_HOT_CODE,     /* the same, set if it has that value */
} rb_code_kind;

typedef struct {
    rb_code_kind kind;
    rb_type type; /* i8 or u8, or u64 for bits */
    int planes;   /* bits for each entry */
    int origin;
    uint8_t values[RB_MOST_PLANES]; /* of the planes, from the origin */
} rb_code;

/* The entries of two operands, NaN aside. Any that is not a whole number up to 2^24 counts as
 * INT32_MAX. */
typedef struct {
    int32_t most, negated_least;
    uint8_t has_byte[256]; /* by an entry's lowest byte */
} rb_entry_range;

typedef struct {
    rb_view rows;  /* padded with zeros */
    double *norms; /* each coded row's product with itself, or NaN if the row holds one */
} rb_coded_rows;

typedef struct {
    rb_code code;
    rb_coded_rows to;
    rb_view from;
    int64_t step;        /* coded row i is row i * step, modulo their number */
    rb_row_stats *stats; /* NULL, or where the norms are added to `squares` */
    bool first;
} rb_encoding;

/* These use the compute stream, and need the tensor cores that the filter needs. */
struct rb_code_table {
    rb_shape padding; /* of coded rows: to multiples of so many rows and bytes */

    rb_status (*load)(rb_device *device);
    /* `range` is on the host, and ready on return. */
    rb_status (*find_range)(rb_device *device, rb_view a, rb_view b, rb_entry_range *range);
    rb_status (*encode)(rb_device *device, const rb_encoding *call);
    /* Does what direct() would. The call's own operands are not used. */
    rb_status (*direct)(rb_device *device, const rb_direct *call, const rb_code *code,
                        rb_coded_rows a, rb_coded_rows b);
};

/* The direct kernel's sum for two rows. */
RB_INLINE double rb_coded_sum(rb_metric metric, rb_code_kind kind, double product, double norms) {
    if (metric == RB_DOT || kind == RB_TRUTH_CODE) return fma(0.0, norms, product);
    return fma(-2.0, product, norms) * (kind == RB_ONE_HOT_CODE ? 0.5 : 1);
}
