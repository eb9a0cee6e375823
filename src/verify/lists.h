/* The check of a sink that lists or counts what is selected. A few rows are recomputed: their
 * listed values must be right, and a pair may be missing only if rounding could put it beyond the
 * limit. */
#pragma once

#include "verify/check.h"

rb_status rb_check_lists(rb_check *check);
