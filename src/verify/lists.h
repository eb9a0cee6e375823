/* The check of a sink that lists or counts what is selected. A few rows are recomputed: what is
 * listed for them must be right, and what is not must be no nearer than rounding can explain. */
#pragma once

#include "verify/check.h"

rb_status rb_check_lists(rb_check *check);
