/* The tensor cores' instructions, which need compute capability 8.0. Older cards never call them.
 *
 * One product takes 16 rows of A and 8 of B, each 32 bytes long. With g = lane / 4 and
 * t = lane % 4, a lane's four sums are those of A's rows g and g + 8 with B's rows 2t and 2t + 1.
 */
#pragma once

#include "kernels/cuda/cuda.h"

#if __CUDA_ARCH__ >= 800
#define RB_PTX(...) asm volatile(__VA_ARGS__)
#else
#define RB_PTX(...) __trap()
#endif

/* Four matrices of 8 rows by 16 bytes. Lane 8m + r gives the address of row r of matrix m. */
struct fragment {
    unsigned words[4];

    __device__ void load(unsigned shared_address) {
        RB_PTX("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address)
               : "memory");
    }
};

static inline __device__ void copy_16_bytes(unsigned shared_address, const void *from) {
    RB_PTX("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address), "l"(from) : "memory");
}

#define RB_MULTIPLY(shape_and_types, constraint)                                                   \
    RB_PTX("mma.sync.aligned." shape_and_types                                                     \
           " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                      \
           : constraint(sums[0]), constraint(sums[1]), constraint(sums[2]), constraint(sums[3])    \
           : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b[0]),        \
             "r"(b[1]))

template <rb_type TYPE>
static __device__ void multiply(float (&sums)[4], const fragment &a, const unsigned *b) {
    RB_MULTIPLY("m16n8k16.row.col.f32.f16.f16.f32", "+f");
}

template <rb_type TYPE>
static __device__ void multiply(int (&sums)[4], const fragment &a, const unsigned *b) {
    if (TYPE == RB_I8) RB_MULTIPLY("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    if (TYPE == RB_U8) RB_MULTIPLY("m16n8k32.row.col.s32.u8.u8.s32", "+r");
}
