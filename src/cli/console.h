/* Messages on standard error. Every rank may call these, but main() silences all but one. */
#pragma once

#include "base/context.h"

typedef enum { RB_LOG_NOTHING, RB_LOG_WARNINGS, RB_LOG_EVERYTHING } rb_log_level;

/* Lowers this process's log level to `level`. It never raises it. */
void rb_log_at_most(rb_log_level level);

/* A context's callbacks. Progress is a bar on a terminal, and sparse plain lines in a log. */
void rb_console_log(void *unused, rb_log_kind kind, const char *text);
void rb_console_progress(void *unused, double done);

void rb_log_error(const char *message);

/* `command` may be NULL. It gets a line of its own, however long. */
void rb_log_stop(const char *cause, const char *remedy, const char *command);
