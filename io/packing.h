/* netCDF's way to store values as others: scaled, shifted, and with some that mean "missing". */
#ifndef RB_IO_PACKING_H
#define RB_IO_PACKING_H

#include "base/type.h"

enum { RB_MOST_FILLS = 8 };

typedef struct {
    bool is_used;
    rb_type stored_type;
    double scale, offset;
    double fills[RB_MOST_FILLS]; /* stored values that read as NaN */
    int fill_count;
} rb_packing;

/* In place: `values` begins with the stored ones, and has room for as many of `type`. */
void rb_unpack(const rb_packing *packing, void *values, rb_type type, int64_t count);

#endif
