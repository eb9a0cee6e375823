/* Requests that a run stop early: signals, and the time limit. */
#pragma once

#include "base/common.h"
#include "base/status.h"

/* From here on SIGUSR1, SIGTERM and SIGINT only ask. */
void rb_stop_on_signals(void);

/* Asks in good time for the process to be gone `seconds` after it started. */
void rb_stop_within(double seconds);

/* RB_STOPPED, with the cause as its message, once this process has been asked. For any thread. */
rb_status rb_stop_check(void);
