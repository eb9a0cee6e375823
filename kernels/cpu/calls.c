/* Unpacks 2-bit genotypes, and divides kinship sums by their counts of calls. */
#include "kernels/cpu/cpu.h"

enum { BAND_ROWS = 64 }; /* at a time, so that either orientation stays in the cache */

rb_status rb_cpu_unpack(rb_device *device, rb_view to, const uint8_t *packed) {
    (void)device;
    int64_t width = rb_packed_bytes(to.cols);
    for (int64_t first = 0; first < to.rows; first += BAND_ROWS)
        for (int64_t byte = 0; byte < width; byte++)
            for (int64_t row = first; row < rb_min(first + BAND_ROWS, to.rows); row++)
                rb_unpack_calls(to, row, byte, packed[row * width + byte]);
    return RB_OK;
}

rb_status rb_cpu_divide(rb_device *device, const rb_division *division) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, division->sums))
    for (int64_t row = 0; row < division->sums.rows; row++) {
        bool has_pair = false; /* report only a row's first pair without shared calls */
        for (int64_t col = 0; col < division->sums.cols; col++) {
            if (rb_divide_entry(division, row, col)) continue;
            int64_t number;
            rb_invalid_kind kind = rb_uncalled_pair(division, row, col, &number);
            if (kind == RB_INVALID_NO_CALLS || !has_pair)
                rb_cpu_count_invalid(division->tally, kind, number);
            has_pair |= kind == RB_INVALID_NO_SHARED_CALLS;
        }
    }
    return RB_OK;
}
