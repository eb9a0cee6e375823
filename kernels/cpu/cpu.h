/* The functions of the CPU back end, which backend.h describes, and helpers for sinks. */
#pragma once

#include "base/packed.h"
#include "kernels/entries.h"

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

RB_FOR_EACH_KERNEL(RB_DECLARE_KERNEL, cpu)
RB_FOR_EACH_SEARCH_KERNEL(RB_DECLARE_SEARCH_KERNEL, cpu)

RB_DECLARE_KERNEL(cpu, pack_truths)

void rb_cpu_count_invalid(rb_invalid_tally *tally, rb_invalid_kind kind, int64_t row);

/* Call these around every use of OpenBLAS. */
void rb_cpu_enter_blas(int threads);
void rb_cpu_leave_blas(const rb_device *device);

void rb_cpu_direct_f32(const rb_direct *call, int threads);
void rb_cpu_direct_f64(const rb_direct *call, int threads);
void rb_cpu_rescue_f32(const rb_direct *call, const rb_rescue *memory, int threads);
void rb_cpu_rescue_f64(const rb_direct *call, const rb_rescue *memory, int threads);
void rb_cpu_refine_f32(const rb_filter *filter, int threads);
void rb_cpu_refine_f64(const rb_filter *filter, int threads);

extern const rb_join_table rb_cpu_join;
