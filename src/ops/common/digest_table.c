#include "ops/common/digest_table.h"

#include "base/random.h"

rb_status rb_digest_table_new(rb_context *ctx, int64_t most, rb_digest_table *table) {
    table->slots = most + most / 3 + 1;
    table->digests = calloc(table->slots, sizeof *table->digests);
    table->owners = calloc(table->slots, sizeof *table->owners);
    return table->digests && table->owners ? RB_OK
                                           : rb_fail(ctx, "out of host memory for the names");
}

void rb_digest_table_free(rb_digest_table *table) {
    free(table->digests);
    free(table->owners);
}

/* The digest's slot, or the free one where it belongs. */
static int64_t slot_of(const rb_digest_table *table, uint64_t digest) {
    int64_t slot = (int64_t)(rb_random(digest, 0) % (uint64_t)table->slots);
    while (table->owners[slot] && table->digests[slot] != digest)
        if (++slot == table->slots) slot = 0;
    return slot;
}

int rb_digest_owner(const rb_digest_table *table, uint64_t digest) {
    return table->owners[slot_of(table, digest)] - 1;
}

int rb_digest_claim(rb_digest_table *table, uint64_t digest, int owner) {
    int64_t slot = slot_of(table, digest);
    if (!table->owners[slot]) {
        table->digests[slot] = digest;
        table->owners[slot] = owner + 1;
    }
    return table->owners[slot] - 1;
}
