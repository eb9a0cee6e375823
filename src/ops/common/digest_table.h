/* A hash table from 64-bit digests to the first owner that claimed each, at 16 bytes an entry. */
#pragma once

#include "base/memory.h"

typedef struct {
    uint64_t *digests;
    int32_t *owners; /* each plus 1, so that 0 is a free slot */
    int64_t slots;
} rb_digest_table;

enum { RB_NO_OWNER = -1 };

/* With room for `most` digests. Free it after a failure too. */
rb_status rb_digest_table_new(rb_context *ctx, int64_t most, rb_digest_table *table);
void rb_digest_table_free(rb_digest_table *table);

int rb_digest_owner(const rb_digest_table *table, uint64_t digest);

/* Gives the digest to `owner`, unless it has one already. Returns the one that it has now. */
int rb_digest_claim(rb_digest_table *table, uint64_t digest, int owner);
