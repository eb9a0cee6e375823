/* A rule as CUDA source. It is written from the checked nodes, and holds none of the user's text.
 */
#pragma once

#include "base/rule.h"
#include "base/status.h"

/* The rows of A that a warp takes. */
int rb_rule_rows_per_warp(const rb_rule *rule);

/* The caller frees `source`, after a failure too. */
rb_status rb_rule_write_source(rb_context *ctx, const rb_rule *rule, char **source);

/* Needs NVRTC, but no GPU. `code` is machine code, or PTX for a GPU that is newer than NVRTC. The
 * caller frees it, after a failure too. */
rb_status rb_rule_build(rb_context *ctx, const rb_rule *rule, int major, int minor, char **code);
