/* The functions of the CPU back end, which backend.h describes, and helpers for sinks. */
#pragma once

#include "base/packed.h"
#include "kernels/search.h"

enum { RB_CPU_DEPTH_PADDING = 4 }; /* of the direct kernel */

/* Waking other threads costs more than a small loop does. */
static inline int rb_cpu_threads_for(const rb_device *device, int64_t cells) {
    return cells < 64 * RB_KIB ? 1 : device->threads;
}

static inline int rb_cpu_threads_on(const rb_device *device, rb_view view) {
    return rb_cpu_threads_for(device, view.rows * view.cols);
}

/* Most candidates are far beyond the limit, so one vectorised test rejects this many at a time. */
enum { RB_CPU_STRETCH = 64 };
bool rb_cpu_any_key_reaches(rb_view values, int64_t line, rb_span stretch, double sign,
                            double limit);

rb_status rb_cpu_convert(rb_device *device, rb_view to, rb_view from, rb_adjustment adjustment);
rb_status rb_cpu_mirror(rb_device *device, rb_view square);
rb_status rb_cpu_add(rb_device *device, rb_view to, rb_view from, bool as_sums);
rb_status rb_cpu_add_row_sums(rb_device *device, rb_view from, rb_sum *sums, bool first);

rb_status rb_cpu_unpack(rb_device *device, rb_view to, const uint8_t *packed);
rb_status rb_cpu_divide(rb_device *device, const rb_division *division);

void rb_cpu_count_invalid(rb_invalid_tally *tally, rb_invalid_kind kind, int64_t row);
rb_status rb_cpu_find_row_stats(rb_device *device, const rb_stats_pass *pass);
rb_status rb_cpu_add_squares(rb_device *device, rb_view rows, rb_row_stats *stats, bool first);
rb_status rb_cpu_pack_words(rb_device *device, rb_view to, rb_view rows, bool is_split);
rb_status rb_cpu_gather(rb_device *device, rb_view to, rb_view from, const int32_t *rows);

void rb_cpu_use_blas_threads(int threads);
rb_status rb_cpu_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate);
rb_status rb_cpu_naive(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate,
                       rb_threads block);

void rb_cpu_direct_f32(const rb_direct *call, int threads);
void rb_cpu_direct_f64(const rb_direct *call, int threads);
void rb_cpu_rescue_f32(const rb_direct *call, const rb_rescue *memory, int threads);
void rb_cpu_rescue_f64(const rb_direct *call, const rb_rescue *memory, int threads);

rb_status rb_cpu_int8_range(rb_device *device, rb_view from, int *largest);
rb_status rb_cpu_make_digits(rb_device *device, rb_view digits, rb_view x, const int64_t *weights,
                             bool by_call);
rb_status rb_cpu_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b);
rb_status rb_cpu_combine(rb_device *device, rb_view c, rb_view sums, int digits, double unit,
                         bool accumulate);

rb_status rb_cpu_find_ranges(rb_device *device, const rb_factor *factor, rb_row_range *ranges);
rb_status rb_cpu_make_slices(rb_device *device, const rb_slice_call *call);
rb_status rb_cpu_rebuild(rb_device *device, const rb_rebuilding *call);

rb_status rb_cpu_clear_top(rb_device *device, const rb_top *top);
rb_status rb_cpu_add_to_top(rb_device *device, const rb_top *top, const rb_candidates *candidates);
rb_status rb_cpu_sort_top(rb_device *device, const rb_top *top);
rb_status rb_cpu_list_top(rb_device *device, const rb_top *top, rb_view to, int64_t first_place);

rb_status rb_cpu_count_pairs(rb_device *device, const rb_candidates *candidates, int64_t *counts);
rb_status rb_cpu_list_pairs(rb_device *device, const rb_candidates *candidates,
                            const int64_t *starts, rb_span window, rb_pair *pairs);

rb_status rb_cpu_round_rows(rb_device *device, const rb_filter *filter, bool of_b);
rb_status rb_cpu_sift(rb_device *device, const rb_filter *filter, rb_span places);
rb_status rb_cpu_prune(rb_device *device, const rb_filter *filter);
void rb_cpu_refine_f32(const rb_filter *filter, int threads);
void rb_cpu_refine_f64(const rb_filter *filter, int threads);

extern const rb_join_table rb_cpu_join;
