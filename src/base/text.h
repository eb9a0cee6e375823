/* Numbers and names as people read them. */
#pragma once

#include "base/common.h"
#include "base/status.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

/* vsnprintf(), for a variadic function whose last named parameter is `format`. */
#define RB_FORMAT_INTO(buffer, capacity, format)                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(buffer, capacity, format, arguments);                                                \
    va_end(arguments)

/* A short string returned by value, so it can stand in a printf argument list. */
typedef struct {
    char text[64];
} rb_text;

rb_text rb_text_of(const char *format, ...) RB_PRINTF(1);
rb_text rb_bytes_text(int64_t bytes);                    /* "1.50 GiB" */
rb_text rb_seconds_text(double seconds);                 /* "12.3 ms", "2 h 05 min" */
rb_text rb_rate_text(double per_second, const char *of); /* "54.2 TFLOP/s" */
rb_text rb_count_text(int64_t count, const char *noun);  /* "1 rank", "2 ranks" */

rb_text rb_exact_text(double value); /* with as many digits as tell it from its neighbours */

rb_text rb_first_line(const char *path); /* as much as fits; empty if it cannot be read */

/* Each reads from `*text` and moves it on, or gives false. */
bool rb_scan_whole(const char **text, int64_t low, int64_t high, int64_t *value);
bool rb_scan_word(const char **text, const char *word);

/* True if all of `text` is a number. */
bool rb_is_whole(const char *text, int64_t low, int64_t high, int64_t *value);
bool rb_is_real(const char *text, double *value);

/* A path returned by value. One that had to be cut short is still too long for the system. */
typedef struct {
    char text[PATH_MAX + 48];
} rb_path;

rb_path rb_path_of(const char *format, ...) RB_PRINTF(1);

/* A string of any length, which the caller frees; NULL if memory runs out. */
char *rb_string_of(const char *format, ...) RB_PRINTF(1);

/* Adds to the string in `buffer`, and cuts it short when the buffer is full. */
void rb_append(char *buffer, size_t capacity, const char *format, ...) RB_PRINTF(3);

/* Both ignore case. `words` has a space between each two. */
bool rb_ends_with(const char *text, const char *ending);
bool rb_is_one_of(const char *word, const char *words);

/* Text as one word of a command that people may copy, in quotes if it needs them. */
void rb_write_shell_word(FILE *line, const char *argument);

/* The same for a path. */
typedef struct {
    char text[RB_MESSAGE_BYTES];
} rb_word;

rb_word rb_shell_word(const char *text);

/* Replaces control characters, so that a name from a file cannot drive the terminal. */
void rb_make_printable(char *text);

/* How many of the first `length` bytes are well-formed UTF-8. */
size_t rb_utf8_span(const char *text, size_t length);
bool rb_is_utf8(const char *text);

/* Finds the known name nearest to a mistyped one. Set `typed`, then call rb_nearest_consider() for
 * each known name. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    int distance;
} rb_nearest;

void rb_nearest_consider(rb_nearest *nearest, const char *name);

/* Finds `text` among `choices`, as in "auto|blas|int8", or fails with a usage error that names
 * the option. NULL stands for the first. */
rb_status rb_choose(rb_context *ctx, const char *option, const char *choices, const char *text,
                    int *place);
