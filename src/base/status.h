/* How every function reports failure: a status, and a message in the context. */
#pragma once

#include <rowblock.h>

enum { RB_MESSAGE_BYTES = 2048 };

/* In a message, this starts an indented line. A newline from a user's text never does. */
#define RB_NEXT_LINE "\x1e"

#define RB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define RB_TRY(call)                                                                               \
    do {                                                                                           \
        rb_status rb_tried = (call);                                                               \
        if (rb_tried != RB_OK) return rb_tried;                                                    \
    } while (0)

typedef struct {
    char text[RB_MESSAGE_BYTES];
} rb_message_text;

/* A message gives the cause, and then the remedy. Any thread may call these. Where several fail at
 * once, the message is that of one of them. */
void rb_set_message(rb_context *ctx, const char *format, ...) RB_PRINTF(2);
rb_message_text rb_message(rb_context *ctx);

/* The status of a plain failure. The build makes it RB_ERROR_FILE throughout io/. */
#ifndef RB_FAILURE
#define RB_FAILURE RB_ERROR
#endif

/* Whether a run has failed, and was not stopped, refused or found wrong. */
static inline bool rb_is_failure(rb_status status) {
    return status == RB_ERROR || status == RB_ERROR_FILE || status == RB_ERROR_INPUT;
}

/* For clean-ups, all of which must run. */
static inline rb_status rb_first_failure(rb_status earlier, rb_status later) {
    return earlier == RB_OK ? later : earlier;
}

/* Macros, so that the compiler and the analyser see which status comes back. */
#define rb_fail_with(ctx, status, ...) (rb_set_message(ctx, __VA_ARGS__), (status))
#define rb_fail(ctx, ...) rb_fail_with(ctx, RB_FAILURE, __VA_ARGS__)
#define rb_fail_usage(ctx, ...) rb_fail_with(ctx, RB_ERROR_USAGE, __VA_ARGS__)
