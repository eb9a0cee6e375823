/* A job's memory. Allocating on a GPU and pinning are slow, so a device can keep one allocation of
 * each kind for the next job. */
#pragma once

#include "kernels/backend.h"

/* It may be larger than `bytes`. Pinned memory is not yet locked, unless it has been kept. Only GPU
 * memory is ever borrowed from the caller. */
rb_status rb_allocation_take(rb_device *device, rb_memory_kind kind, int64_t bytes, bool may_borrow,
                             rb_allocation *taken);
rb_status rb_allocation_pin(rb_device *device, rb_allocation *allocation);

/* Frees it, unless it is no larger than `most_kept`. It may be all zeros. */
rb_status rb_allocation_give_back(rb_device *device, rb_allocation *allocation, int64_t most_kept);

/* Frees what is kept, and closes the device. */
rb_status rb_device_close(rb_device *device);
