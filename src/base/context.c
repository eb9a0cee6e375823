#include "base/context.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>

void rb_context_start(rb_context *ctx) {
    *ctx = (rb_context){.threads = 1,
                        .scratch_folder = "/tmp",
                        .started = rb_now(),
                        .deadline = INFINITY,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
}

#define FORMAT_INTO(made, format)                                                                  \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf((made).text, sizeof(made).text, format, arguments);                                  \
    va_end(arguments)

void rb_set_message(rb_context *ctx, const char *format, ...) {
    rb_message_text made = {""};
    FORMAT_INTO(made, format);
    pthread_mutex_lock(&ctx->lock);
    ctx->message = made;
    pthread_mutex_unlock(&ctx->lock);
}

rb_message_text rb_message(rb_context *ctx) {
    pthread_mutex_lock(&ctx->lock);
    rb_message_text copy = ctx->message;
    pthread_mutex_unlock(&ctx->lock);
    return copy;
}

static void say(rb_context *ctx, rb_log_kind kind, char *text) {
    rb_make_printable(text);
    if (ctx->log) ctx->log(ctx->listener, kind, text);
}

void rb_note(rb_context *ctx, const char *format, ...) {
    rb_message_text made;
    FORMAT_INTO(made, format);
    say(ctx, RB_NOTE, made.text);
}

void rb_warn(rb_context *ctx, const char *format, ...) {
    rb_message_text made;
    FORMAT_INTO(made, format);
    say(ctx, RB_WARNING, made.text);
}

void rb_show_progress(rb_context *ctx, double done) {
    if (ctx->progress) ctx->progress(ctx->listener, fmin(done, 0.999)); /* 1 means ended */
}

void rb_end_progress(rb_context *ctx) {
    if (ctx->progress) ctx->progress(ctx->listener, 1);
}

const char *rb_stop_cause(const rb_context *ctx) {
    const char *cause = ctx->stop_cause;
    return cause || rb_now() < ctx->deadline ? cause : "--time-limit";
}

rb_status rb_stop_check(rb_context *ctx) {
    const char *cause = rb_stop_cause(ctx);
    return cause ? rb_fail_with(ctx, RB_STOPPED, "stopped by %s", cause) : RB_OK;
}
