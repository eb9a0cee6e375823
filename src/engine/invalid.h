/* The warnings that say why a result holds NaN. */
#pragma once

#include "io/store/journal.h"
#include "job/job.h"
#include "mpi/world.h"

/* Whether the rows of A or B are to be looked over. One operand is looked over once. */
bool rb_flaws_are_sought(const rb_job *job, rb_input input);

/* Collective. Brings `found` up to date with the ranks' tallies, for A and for B. */
void rb_invalid_gather(const rb_world *world, const rb_job *job, const rb_invalid_tally *tallies,
                       rb_findings_so_far *found);

void rb_flaws_warn(const rb_job *job, const rb_findings_so_far *found, bool may_be_more);
