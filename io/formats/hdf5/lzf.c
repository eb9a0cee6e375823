#include "io/formats/hdf5/lzf.h"

#include <string.h>

/* Each item starts with a byte. Its top three bits are 0 for a run of literals, which the rest
 * count. Otherwise they are the length of a copy from the output so far, where 7 means that a byte
 * adds to it, and the rest and one more byte are the distance. */
int64_t rb_lzf_decode(void *to, int64_t room, const void *from, int64_t bytes) {
    const uint8_t *in = from;
    uint8_t *out = to;
    int64_t written = 0;
    for (int64_t at = 0; at < bytes;) {
        int64_t length = in[at] >> 5, low = in[at] & 31;
        at++;
        if (length == 0) {
            if (low + 1 > rb_min(bytes - at, room - written)) return -1;
            memcpy(out + written, in + at, low + 1);
            at += low + 1;
            written += low + 1;
            continue;
        }
        if (at + (length == 7) >= bytes) return -1;
        length += 2 + (length == 7 ? in[at++] : 0);
        int64_t distance = (low << 8 | in[at++]) + 1;
        if (distance > written || length > room - written) return -1;
        for (; length > 0; length--, written++) out[written] = out[written - distance];
    }
    return written;
}
