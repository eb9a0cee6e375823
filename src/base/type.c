#include "base/type.h"

const char *rb_type_name(rb_type type) {
    static const char *const names[RB_TYPES] = {"i8",  "u8",  "i16", "u16", "i32", "u32",
                                                "i64", "u64", "f16", "f32", "f64"};
    return names[type];
}
