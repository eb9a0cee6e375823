#include "base/type.h"

#include <math.h>

const char *rb_type_name(rb_type type) {
    static const char *const names[RB_TYPES] = {"i8",  "u8",  "i16", "u16", "i32", "u32",
                                                "i64", "u64", "f16", "f32", "f64"};
    return names[type];
}

uint16_t rb_half_of(double value) {
    if (isnan(value)) return 0x7e00;
    int sign = signbit(value) ? 0x8000 : 0;
    if (fabs(value) >= 65520) return (uint16_t)(sign | 0x7c00);
    /* The leading 1 adds one to the exponent's field, and rounding up may carry into it. */
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    return (uint16_t)(sign |
                      (((exponent + 14) << 10) + (int)rint(ldexp(fabs(value), 10 - exponent))));
}
