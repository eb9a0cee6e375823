/* What a rule's operations compute. The CPU compiles these expressions, and the GPU gets them as
 * text, so the two cannot disagree. They may use only C and the names defined here. */
#pragma once

#include "base/common.h"

#include <string.h>

typedef int64_t rb_whole;
typedef uint64_t rb_bits; /* for arithmetic that wraps */
typedef double rb_real;

RB_INLINE rb_whole rb_count_ones(rb_bits bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return __builtin_popcountll(bits);
#endif
}

RB_INLINE rb_whole rb_bits_of(rb_real value) {
    rb_whole bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* X(enumerator, the result's type, the type of x, the type of y and z, the value) */
/* clang-format off */
#define RB_FOR_EACH_WHOLE_OPERATION(X)                                                             \
    X(RB_ADD, whole, whole, whole, (rb_bits)x + y)                                                 \
    X(RB_SUBTRACT, whole, whole, whole, (rb_bits)x - y)                                            \
    X(RB_MULTIPLY, whole, whole, whole, (rb_bits)x * y)                                            \
    X(RB_DIVIDE, whole, whole, whole, y == 0 ? 0 : y == -1 ? (rb_whole)-(rb_bits)x : x / y)        \
    X(RB_REMAINDER, whole, whole, whole, y == 0 || y == -1 ? 0 : x % y)                            \
    X(RB_NEGATE, whole, whole, whole, -(rb_bits)x)                                                 \
    X(RB_ABSOLUTE, whole, whole, whole, x < 0 ? (rb_whole)-(rb_bits)x : x)                         \
    X(RB_MINIMUM, whole, whole, whole, x < y ? x : y)                                              \
    X(RB_MAXIMUM, whole, whole, whole, x > y ? x : y)                                              \
    X(RB_LESS, whole, whole, whole, x < y)                                                         \
    X(RB_AT_MOST, whole, whole, whole, x <= y)                                                     \
    X(RB_EQUAL, whole, whole, whole, x == y)                                                       \
    X(RB_UNEQUAL, whole, whole, whole, x != y)                                                     \
    X(RB_CHOOSE, whole, whole, whole, x ? y : z)                                                   \
    X(RB_NOT, whole, whole, whole, !x)                                                             \
    X(RB_BOTH, whole, whole, whole, (x != 0) & (y != 0))                                           \
    X(RB_EITHER, whole, whole, whole, (x | y) != 0)                                                \
    X(RB_COMPLEMENT, whole, whole, whole, ~x)                                                      \
    X(RB_AND, whole, whole, whole, x & y)                                                          \
    X(RB_OR, whole, whole, whole, x | y)                                                           \
    X(RB_XOR, whole, whole, whole, x ^ y)                                                          \
    X(RB_SHIFT_LEFT, whole, whole, whole, (rb_bits)x << (y & 63))                                  \
    X(RB_SHIFT_RIGHT, whole, whole, whole, x >> (y & 63))                                          \
    X(RB_POPCOUNT, whole, whole, whole, rb_count_ones(x))                                          \
    X(RB_HASH, whole, whole, whole, (((rb_bits)x ^ (rb_bits)x >> 29) + y) * 0x9e3779b97f4a7c15)

#define RB_FOR_EACH_REAL_OPERATION(X)                                                              \
    X(RB_ADD_REAL, real, real, real, x + y)                                                        \
    X(RB_SUBTRACT_REAL, real, real, real, x - y)                                                   \
    X(RB_MULTIPLY_REAL, real, real, real, x * y)                                                   \
    X(RB_DIVIDE_REAL, real, real, real, x / y)                                                     \
    X(RB_NEGATE_REAL, real, real, real, -x)                                                        \
    X(RB_ABSOLUTE_REAL, real, real, real, x <= 0 ? 0 - x : x)                                      \
    X(RB_MINIMUM_REAL, real, real, real, (x != x) | (x < y) ? x : y)                               \
    X(RB_MAXIMUM_REAL, real, real, real, (x != x) | (x > y) ? x : y)                               \
    X(RB_LESS_REAL, whole, real, real, x < y)                                                      \
    X(RB_AT_MOST_REAL, whole, real, real, x <= y)                                                  \
    X(RB_EQUAL_REAL, whole, real, real, x == y)                                                    \
    X(RB_UNEQUAL_REAL, whole, real, real, x != y)                                                  \
    X(RB_CHOOSE_REAL, real, whole, real, x ? y : z)                                                \
    X(RB_TO_REAL, real, whole, whole, x)                                                           \
    X(RB_KEY_OF_REAL, whole, real, real, x == 0 ? 0 : rb_bits_of(x))
/* clang-format on */

#define RB_FOR_EACH_OPERATION(X) RB_FOR_EACH_WHOLE_OPERATION(X) RB_FOR_EACH_REAL_OPERATION(X)

#define RB_OPERATION_ENUMERATOR(operation, ...) operation,
typedef enum {
    RB_CONSTANT_VALUE,
    RB_COLUMN,
    RB_ROW_NUMBER,
    RB_LOOKUP,
    RB_FOR_EACH_OPERATION(RB_OPERATION_ENUMERATOR)
} rb_opcode;

/* Defines rb_apply_RB_ADD(x, y, z) and the rest. */
#define RB_OPERATION_FUNCTION(operation, result, x_type, y_type, value)                            \
    RB_INLINE rb_##result rb_apply_##operation(rb_##x_type x, rb_##y_type y, rb_##y_type z) {      \
        (void)y, (void)z;                                                                          \
        return (rb_##result)(value);                                                               \
    }
RB_FOR_EACH_OPERATION(RB_OPERATION_FUNCTION)
