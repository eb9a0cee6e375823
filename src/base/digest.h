/* A digest of text: 64-bit FNV-1a. It detects accidental changes, and is not cryptographic. */
#pragma once

#include "base/text.h"

#define RB_DIGEST_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t rb_digest_more(uint64_t digest, const char *text, size_t length) {
    for (size_t at = 0; at < length; at++)
        digest = (digest ^ (unsigned char)text[at]) * UINT64_C(0x100000001b3);
    return digest;
}

static inline rb_text rb_digest_text(uint64_t digest) {
    return rb_text_of("%016" PRIx64, digest);
}

static inline rb_text rb_digest(const char *text, size_t length) {
    return rb_digest_text(rb_digest_more(RB_DIGEST_START, text, length));
}
