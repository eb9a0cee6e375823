#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static rb_log_level log_level = RB_LOG_EVERYTHING;

void rb_log_at_most(rb_log_level level) {
    if (level < log_level) log_level = level;
}

bool rb_log_has_notes(void) {
    return log_level == RB_LOG_EVERYTHING;
}

static void say(rb_log_level level, const char *kind, char *text) {
    if (log_level < level) return;
    rb_make_printable(text);
    fprintf(stderr, "rowblock: %s%s\n", kind, text);
}

void rb_note(const char *format, ...) {
    char text[RB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say(RB_LOG_EVERYTHING, "", text);
}

void rb_warn(const char *format, ...) {
    char text[RB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say(RB_LOG_WARNINGS, "warning: ", text);
}

void rb_log_error(const char *message) {
    char text[RB_MESSAGE_BYTES];
    snprintf(text, sizeof text, "%s", message);
    char *rest = text;
    say(RB_LOG_WARNINGS, "error: ", strsep(&rest, RB_NEXT_LINE));
    for (char *line; log_level >= RB_LOG_WARNINGS && (line = strsep(&rest, RB_NEXT_LINE));) {
        rb_make_printable(line);
        fprintf(stderr, "    %s\n", line);
    }
}

void rb_log_stop(const char *cause, const char *remedy, const char *command) {
    if (log_level < RB_LOG_WARNINGS) return;
    fprintf(stderr, "rowblock: %s; %s\n", cause, remedy);
    if (command) fprintf(stderr, "    %s\n", command);
}
