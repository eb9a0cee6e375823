#include "io/stamp.h"

#include "base/context.h"
#include "base/digest.h"
#include "io/file.h"
#include "io/source.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static int64_t time_of_change(const struct stat *found) {
    return (int64_t)((uint64_t)found->st_mtim.tv_sec * 1000000000 + found->st_mtim.tv_nsec);
}

rb_status rb_stamp_of(rb_context *ctx, const char *path, int64_t most_bytes, rb_stamp *stamp) {
    *stamp = (rb_stamp){0};
    RB_DESCRIPTOR descriptor = -1;
    RB_TRY(rb_file_open(ctx, path, &descriptor, &stamp->bytes));
    struct stat found;
    if (fstat(descriptor, &found) != 0) return rb_fail_reading(ctx, path);
    stamp->changed = time_of_change(&found);
    unsigned char piece[64 * RB_KIB];
    for (int64_t done = 0; done < most_bytes;) {
        if (done > 0) RB_TRY(rb_stop_check(ctx));
        ssize_t got = read(descriptor, piece, rb_min(sizeof piece, most_bytes - done));
        if (got < 0) return rb_fail_reading(ctx, path);
        if (got == 0) break;
        stamp->checksum = (int64_t)crc32(stamp->checksum, piece, got);
        done += got;
    }
    return RB_OK;
}

rb_watch rb_watch_operands(rb_context *ctx, char *const *operands, int count) {
    rb_watch watch = {operands, count, RB_DIGEST_START};
    for (int at = 0; at < count; at++) {
        rb_address address;
        struct stat found;
        if (rb_address_parse(ctx, operands[at], &address) != RB_OK ||
            stat(address.path, &found) != 0)
            continue;
        rb_text state =
            rb_text_of("%" PRId64 " %" PRId64 "\n", (int64_t)found.st_size, time_of_change(&found));
        watch.digest = rb_digest_more(watch.digest, state.text, strlen(state.text));
    }
    return watch;
}

rb_status rb_watch_check(rb_context *ctx, const rb_watch *watch) {
    if (watch->count == 0 ||
        rb_watch_operands(ctx, watch->operands, watch->count).digest == watch->digest)
        return RB_OK;
    return rb_fail(ctx, "%s%s changed while it was read; run this again once nothing is writing it",
                   watch->operands[0], watch->count > 1 ? " or another input" : "");
}

uint32_t rb_crc32(const void *data, size_t bytes) {
    return (uint32_t)crc32_z(0, data, bytes);
}
