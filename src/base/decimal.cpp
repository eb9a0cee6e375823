/* C++, only for the sake of its standard library, which has these conversions and C's has not. */
#include "base/decimal.h"

#include <charconv>
#include <cstdlib>

char *rb_print_double(char *to, double value) {
    return std::to_chars(to, to + RB_DECIMAL_BYTES, value).ptr;
}

char *rb_print_float(char *to, float value) {
    return std::to_chars(to, to + RB_DECIMAL_BYTES, value).ptr;
}

char *rb_print_whole(char *to, uint64_t magnitude) {
    return std::to_chars(to, to + RB_DECIMAL_BYTES, magnitude).ptr;
}

template <typename Real>
static bool parse(const char *text, int64_t length, Real (*slowly)(const char *, char **),
                  double *value) {
    Real real = 0;
    auto [end, error] = std::from_chars(text, text + length, real);
    if (end != text + length || error == std::errc::invalid_argument) return false;
    /* from_chars does not tell overflow from underflow, so strtod handles those. */
    *value = error == std::errc() ? real : slowly(text, nullptr);
    return true;
}

bool rb_parse_decimal(const char *text, int64_t length, bool as_float, double *value) {
    return as_float ? parse(text, length, std::strtof, value)
                    : parse(text, length, std::strtod, value);
}
