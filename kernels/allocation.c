#include "kernels/allocation.h"

#include "base/context.h"
#include "base/memory.h"

static rb_status release(rb_device *device, rb_allocation *allocation) {
    rb_allocation own = *allocation;
    *allocation = (rb_allocation){0};
    if (!own.memory || own.is_borrowed) return RB_OK;
    if (own.kind == RB_DEVICE_MEMORY) return device->backend->release(device, own.memory);
    rb_status status = own.is_pinned ? device->backend->unpin(device, own.memory) : RB_OK;
    free(own.memory);
    return status;
}

rb_status rb_allocation_take(rb_device *device, rb_memory_kind kind, int64_t bytes, bool may_borrow,
                             rb_allocation *taken) {
    rb_allocation *kept = &device->kept[kind];
    if (kept->memory && kept->bytes >= bytes) {
        *taken = *kept;
        *kept = (rb_allocation){0};
        return RB_OK;
    }
    RB_TRY(release(device, kept));
    *taken = (rb_allocation){kind, NULL, bytes};
    const rb_context *ctx = device->ctx;
    if (may_borrow && kind == RB_DEVICE_MEMORY && !device->backend->is_host && ctx->lend)
        taken->memory = ctx->lend(ctx->lender, bytes);
    taken->is_borrowed = taken->memory != NULL;
    if (taken->is_borrowed) return device->backend->synchronize(device, ctx->lender_stream);
    return kind == RB_DEVICE_MEMORY ? device->backend->allocate(device, bytes, &taken->memory)
                                    : rb_host_allocate(device->ctx, bytes, &taken->memory);
}

rb_status rb_allocation_pin(rb_device *device, rb_allocation *allocation) {
    if (!allocation->is_pinned)
        RB_TRY(device->backend->pin(device, allocation->memory, allocation->bytes));
    allocation->is_pinned = true;
    return RB_OK;
}

rb_status rb_allocation_give_back(rb_device *device, rb_allocation *allocation, int64_t most_kept) {
    if (!allocation->memory || allocation->bytes > most_kept) return release(device, allocation);
    device->kept[allocation->kind] = *allocation;
    *allocation = (rb_allocation){0};
    return RB_OK;
}

rb_status rb_device_close(rb_device *device) {
    rb_status status = RB_OK;
    for (rb_memory_kind kind = 0; kind < RB_MEMORY_KINDS; kind++)
        status = rb_first_failure(status, release(device, &device->kept[kind]));
    return rb_first_failure(status, device->backend->close(device));
}
