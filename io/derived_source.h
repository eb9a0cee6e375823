/* An operand whose values are changed as they are read, and come as f64. */
#pragma once

#include "io/operand.h"

typedef enum {
    RB_DEGREES_TO_RADIANS,
    RB_LESS_FIRST_ENTRY, /* subtracts each row's first entry exactly; for 64-bit integers */
} rb_derivation;

/* Gives the operand a new source, which owns the old one and takes its names. After a failure the
 * operand is as it was. */
rb_status rb_operand_derive(rb_context *ctx, rb_operand *operand, rb_derivation derivation);
