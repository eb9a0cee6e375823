/* Arithmetic helpers, usable from C and from CUDA kernels. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RB_INLINE static __host__ __device__ __forceinline__
#define RB_CONSTANT RB_INLINE constexpr /* may also choose among a kernel's templates */
#else
#define RB_INLINE static inline __attribute__((always_inline))
#define RB_CONSTANT RB_INLINE
#endif

/* One binary, with the hot loops compiled for each width of vector and picked at start-up. */
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define RB_VECTORISED
#elif __GNUC__ >= 12
#define RB_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define RB_VECTORISED __attribute__((target_clones("avx512f", "fma", "default")))
#endif

#define RB_COUNT(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))

#define RB_KIB INT64_C(1024)
#define RB_MIB (1024 * RB_KIB)
#define RB_GIB (1024 * RB_MIB)

RB_INLINE int64_t rb_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

RB_INLINE int64_t rb_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

RB_INLINE int64_t rb_clamp(int64_t value, int64_t low, int64_t high) {
    return rb_max(low, rb_min(value, high));
}

RB_INLINE int64_t rb_ceil_div(int64_t value, int64_t step) {
    return (value + step - 1) / step;
}

RB_INLINE int64_t rb_round_up(int64_t value, int64_t step) {
    return rb_ceil_div(value, step) * step;
}

RB_INLINE int64_t rb_round_down(int64_t value, int64_t step) {
    return value / step * step;
}
