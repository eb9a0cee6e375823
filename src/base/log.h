/* What the job says on standard error. Every rank may call these; only one is heard. */
#pragma once

#include "base/common.h"
#include "base/status.h"

typedef enum { RB_LOG_NOTHING, RB_LOG_WARNINGS, RB_LOG_EVERYTHING } rb_log_level;

/* Makes this process say no more than `level` from now on. */
void rb_log_at_most(rb_log_level level);
bool rb_log_has_notes(void);

void rb_note(const char *format, ...) RB_PRINTF(1);
void rb_warn(const char *format, ...) RB_PRINTF(1);
void rb_log_error(const char *message);

/* `command` may be NULL. It gets a line of its own, however long. */
void rb_log_stop(const char *cause, const char *remedy, const char *command);
