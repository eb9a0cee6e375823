/* Floating-point numbers to and from decimal text, exact and far faster than printf and strtod. */
#pragma once

#include "base/common.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RB_DECIMAL_BYTES = 32 };

/* The shortest text that reads back as `value`, with no NUL. Gives its end. */
char *rb_print_double(char *to, double value);
char *rb_print_float(char *to, float value);
char *rb_print_whole(char *to, uint64_t magnitude);

/* True if all of the text is a number in C's decimal form, with no plus sign in front. One that is
 * too large becomes infinity. `as_float` rounds it once, to a float. */
bool rb_parse_decimal(const char *text, int64_t length, bool as_float, double *value);

#ifdef __cplusplus
}
#endif
