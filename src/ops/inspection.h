/* What a job must know of its operands' values before it starts: whether places lie on a sphere,
 * and whether 64-bit integers are too wide for what the job does with them. */
#pragma once

#include "ops/scan.h"

/* Refuses the job, or adapts it to what is found. Collective. Most jobs read nothing here. */
rb_status rb_inspect_values(const rb_scanner *scanner, rb_job *job);
