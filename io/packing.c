#include "io/packing.h"

#include <math.h>

void rb_unpack(const rb_packing *packing, void *values, rb_type type, int64_t count) {
    enum { BATCH = 512 };
    int64_t size = rb_type_size(packing->stored_type);
    bool is_scaled = packing->scale != 1 || packing->offset != 0; /* else -0 stays -0 */
    /* From the end, so that nothing is overwritten before it is read. */
    for (int64_t end = count; end > 0; end -= BATCH) {
        int64_t first = rb_max(0, end - BATCH);
        _Alignas(double) char stored[BATCH * sizeof(double)];
        memcpy(stored, (char *)values + first * size, (end - first) * size);
        for (int64_t at = first; at < end; at++) {
            double value = rb_load(stored, packing->stored_type, at - first);
            for (int fill = 0; fill < packing->fill_count; fill++)
                if (value == packing->fills[fill]) value = NAN;
            rb_store(values, type, at,
                     is_scaled ? value * packing->scale + packing->offset : value);
        }
    }
}
