/* Large host buffers. */
#pragma once

#include "base/common.h"
#include "base/status.h"

/* Page-aligned, and in huge pages where the kernel offers them. Release with free(). */
rb_status rb_host_allocate(rb_context *ctx, int64_t bytes, void **memory);
