/* --verify: reads a result back and checks it against the inputs.
 *
 * A check shares no arithmetic with the kernels. It sums by the plain formula, and allows each
 * entry the error that the accuracy promise allows. */
#pragma once

#include "verify/check.h"

/* Collective. The caller sets the fields before `key`. Gives RB_ERROR_VERIFY, and names a
 * wrong entry or row. */
rb_status rb_check_result(rb_check *check);

/* The same, and tells the user the worst error, or what to suspect. */
rb_status rb_verify(rb_check *check);
