/* Between plans and tasks: what is left of a plan partway through, and a task as a job to plan. */
#pragma once

#include "io/store/journal.h"
#include "plan/schedule.h"

/* Adds the tasks that are left once every rank has reached `position`, with the next one to run
 * last. A position within a tile needs rb_plan_can_stop_in_tile(). */
rb_status rb_remainder(const rb_plan *plan, rb_position position, rb_tasks *tasks);

/* The job for one task. It shares the sources and state of `whole`. */
rb_job rb_job_for_task(const rb_job *whole, rb_task task);
