/* How every function reports failure: a status, and a message kept for the calling thread. */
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

/* Sets this thread's message: the cause, then the remedy. The arguments may include rb_message().
 */
void rb_set_message(const char *format, ...) RB_PRINTF(1);
const char *rb_message(void);

/* Macros, so that the compiler and the analyser see which status comes back. */
#define rb_fail_with(status, ...) (rb_set_message(__VA_ARGS__), (status))
#define rb_fail(...) rb_fail_with(RB_ERROR, __VA_ARGS__)
#define rb_fail_usage(...) rb_fail_with(RB_ERROR_USAGE, __VA_ARGS__)
