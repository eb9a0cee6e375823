/* Between plans and tasks: what is left of a plan partway through, and a task as a job to plan. */
#pragma once

#include "io/store/journal.h"
#include "plan/schedule.h"

/* Adds the tasks that are left once every rank has come to `position`, the first of them last.
 * Within a tile, the plan must be one that can stop there. */
rb_status rb_remainder(const rb_plan *plan, rb_position position, rb_tasks *tasks);

/* It borrows from `whole`. */
rb_job rb_job_for_task(const rb_job *whole, rb_task task);
