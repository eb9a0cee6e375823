/* A context's threads. Starting one, and the OpenMP team behind it, takes longer than a small job,
 * so they wait for the next task. */
#pragma once

#include "base/status.h"

enum { RB_CREW_SIZE = 48 };

typedef void rb_errand(void *argument);

/* Gives a task to a member that has none, and starts its thread if need be. */
rb_status rb_crew_assign(rb_context *ctx, int member, rb_errand *errand, void *argument);

/* Waits until no member has a task. */
void rb_crew_await(rb_context *ctx);

/* The same, and then ends the threads. */
void rb_crew_dismiss(rb_context *ctx);
