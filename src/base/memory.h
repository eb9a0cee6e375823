/* Large host buffers. */
#ifndef RB_BASE_MEMORY_H
#define RB_BASE_MEMORY_H

#include "base/common.h"
#include "base/status.h"

/* Page-aligned, and in huge pages where the kernel offers them. Release with free(). */
rb_status rb_host_allocate(int64_t bytes, void **memory);

#endif
