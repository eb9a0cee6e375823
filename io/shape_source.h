/* The operand shape:ROWSxCOLS[:TYPE], which stands in for a file in a dry run. Its type is f64
 * unless it says otherwise. Reading it gives random whole numbers, so a join's keys seldom repeat.
 */
#pragma once

#include "io/source.h"

/* Whether an operand, or a source's name, starts with "shape:". */
bool rb_is_shape(const char *name);

/* `argument` must outlive the source. */
rb_status rb_shape_source_open(rb_context *ctx, const char *argument, rb_source **source);

/* Always fails, for a run that was given this shape and needs values. */
rb_status rb_refuse_shape(rb_context *ctx, const char *name);
