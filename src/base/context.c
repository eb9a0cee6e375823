#include "base/context.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

void rb_context_start(rb_context *ctx) {
    *ctx = (rb_context){.threads = 1,
                        .scratch_folder = "/tmp",
                        .started = rb_now(),
                        .deadline = INFINITY,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
}

void rb_set_message(rb_context *ctx, const char *format, ...) {
    rb_message_text made = {""};
    RB_FORMAT_INTO(made.text, sizeof made.text, format);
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

void rb_say(rb_context *ctx, rb_log_kind kind, const char *format, ...) {
    char text[RB_MESSAGE_BYTES];
    RB_FORMAT_INTO(text, sizeof text, format);
    rb_make_printable(text);
    if (ctx->log) ctx->log(ctx->listener, kind, text);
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

rb_status rb_stop_check(const rb_context *ctx) {
    return rb_stop_cause(ctx) ? RB_STOPPED : RB_OK;
}

rb_status rb_explain_stop(rb_context *ctx, rb_status status) {
    const char *cause = status == RB_STOPPED ? rb_stop_cause(ctx) : NULL;
    return cause ? rb_fail_with(ctx, status, "stopped by %s", cause) : status;
}
