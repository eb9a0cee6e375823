/* How every function reports failure: a status, and a message in the context. */
#pragma once

/* All but RB_CANCELLED are also the program's exit statuses. */
typedef enum {
    RB_OK = 0,
    RB_ERROR = 1,        /* bad input or a failed run */
    RB_ERROR_USAGE = 2,  /* bad command line */
    RB_ERROR_VERIFY = 3, /* the result failed --verify */
    RB_CANCELLED = 4,    /* a thread stopped because of a failure elsewhere */
    RB_STOPPED = 75,     /* on request, and ready for --resume */
} rb_status;

enum { RB_MESSAGE_BYTES = 2048 };

/* In a message, this starts an indented line. A newline from a user's text never does. */
#define RB_NEXT_LINE "\x1e"

#define RB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define RB_TRY(call)                                                                               \
    do {                                                                                           \
        rb_status rb_tried = (call);                                                               \
        if (rb_tried != RB_OK) return rb_tried;                                                    \
    } while (0)

typedef struct rb_context rb_context; /* context.h */

typedef struct {
    char text[RB_MESSAGE_BYTES];
} rb_message_text;

/* A message gives the cause, and then the remedy. Any thread may call these. Where several fail at
 * once, the message is that of one of them. */
void rb_set_message(rb_context *ctx, const char *format, ...) RB_PRINTF(2);
rb_message_text rb_message(rb_context *ctx);

/* Macros, so that the compiler and the analyser see which status comes back. */
#define rb_fail_with(ctx, status, ...) (rb_set_message(ctx, __VA_ARGS__), (status))
#define rb_fail(ctx, ...) rb_fail_with(ctx, RB_ERROR, __VA_ARGS__)
#define rb_fail_usage(ctx, ...) rb_fail_with(ctx, RB_ERROR_USAGE, __VA_ARGS__)
