/* What the program says on standard error. Every rank may call these, and only one is heard. */
#pragma once

#include "base/context.h"

typedef enum { RB_LOG_NOTHING, RB_LOG_WARNINGS, RB_LOG_EVERYTHING } rb_log_level;

/* Makes this process say no more than `level` from now on. */
void rb_log_at_most(rb_log_level level);

/* A context's callbacks. Progress is a bar on a terminal, and sparse plain lines in a log. */
void rb_console_log(void *unused, rb_log_kind kind, const char *text);
void rb_console_progress(void *unused, double done);

void rb_log_error(const char *message);

/* `command` may be NULL. It gets a line of its own, however long. */
void rb_log_stop(const char *cause, const char *remedy, const char *command);
