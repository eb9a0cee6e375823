#include "kernels/cpu/bits.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Where vectors can count bits, the compiler finds out how. */
RB_INLINE void count_plainly(const rb_bit_block *block, bool counts_shared) {
    for (int row = 0; row < block->rows; row++) {
        int64_t sums[RB_BIT_BLOCK_SIDE] = {0};
        for (int word = 0; word < block->words; word++) {
            uint64_t own = block->a[word * block->a_stride + row];
            const uint64_t *others = block->b + word * block->b_stride;
            for (int col = 0; col < block->cols; col++)
                sums[col] +=
                    __builtin_popcountll(counts_shared ? own & others[col] : own ^ others[col]);
        }
        for (int col = 0; col < block->cols; col++) block->counts[row][col] += (int32_t)sums[col];
    }
}

RB_INLINE void count_either_way(const rb_bit_block *block) {
    if (block->counts_shared)
        count_plainly(block, true);
    else
        count_plainly(block, false);
}

#ifdef __x86_64__
__attribute__((target("avx512f,avx512vl,avx512vpopcntdq"))) static void
count_by_avx512(const rb_bit_block *block) {
    count_either_way(block);
}

/* AVX2 looks the count of each half of a byte up in a table. A word adds at most 8 to a byte. */
_Static_assert(8 * RB_MOST_BIT_WORDS <= UINT8_MAX, "the sums are bytes");
#define LOW_HALVES UINT64_C(0x0f0f0f0f0f0f0f0f)
#define AVX2 __attribute__((target("avx2")))

/* A strip's words, each as its low and its high halves of bytes. */
typedef struct {
    _Alignas(32) uint64_t halves[2 * RB_MOST_BIT_WORDS][RB_BIT_STRIP_COLS];
} split_strip;

RB_INLINE void split(split_strip *to, const uint64_t *from, int64_t stride, int words, int count) {
    if (count < RB_BIT_STRIP_COLS) memset(to, 0, sizeof *to);
    for (int64_t word = 0; word < words; word++)
        for (int at = 0; at < count; at++) {
            to->halves[2 * word][at] = from[word * stride + at] & LOW_HALVES;
            to->halves[2 * word + 1][at] = from[word * stride + at] >> 4 & LOW_HALVES;
        }
}

AVX2 RB_INLINE void count_strip(bool counts_shared, const split_strip *a, int top,
                                const split_strip *b, int words, int32_t *counts) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i sums[RB_BIT_STRIP_ROWS][2] = {0};
    for (int half = 0; half < 2 * words; half++)
#pragma GCC unroll 4
        for (int row = 0; row < RB_BIT_STRIP_ROWS; row++) {
            __m256i own = _mm256_set1_epi64x((int64_t)a->halves[half][top + row]);
#pragma GCC unroll 2
            for (int side = 0; side < 2; side++) {
                __m256i others = ((const __m256i *)b->halves[half])[side];
                __m256i bits = counts_shared ? own & others : own ^ others;
                sums[row][side] =
                    _mm256_add_epi8(sums[row][side], _mm256_shuffle_epi8(table, bits));
            }
        }
    const __m256i zero = _mm256_setzero_si256(),
                  in_order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
#pragma GCC unroll 4
    for (int64_t row = 0; row < RB_BIT_STRIP_ROWS; row++) {
        __m256i mixed = _mm256_sad_epu8(sums[row][0], zero) |
                        _mm256_slli_epi64(_mm256_sad_epu8(sums[row][1], zero), 32);
        __m256i *line = (__m256i *)(counts + row * RB_BIT_BLOCK_SIDE);
        _mm256_storeu_si256(line, _mm256_add_epi32(_mm256_loadu_si256(line),
                                                   _mm256_permutevar8x32_epi32(mixed, in_order)));
    }
}

AVX2 static void count_by_avx2(const rb_bit_block *block) {
    enum { SIDE = RB_BIT_STRIP_COLS };
    split_strip a = {0}, b[RB_BIT_BLOCK_SIDE / SIDE];
    for (int left = 0; left < block->cols; left += SIDE)
        split(&b[left / SIDE], block->b + left, block->b_stride, block->words,
              (int)rb_min(SIDE, block->cols - left));
    for (int top = 0; top < block->rows; top += RB_BIT_STRIP_ROWS) {
        if (top % SIDE == 0)
            split(&a, block->a + top, block->a_stride, block->words,
                  (int)rb_min(SIDE, block->rows - top));
        for (int left = 0; left < block->cols; left += SIDE)
            if (block->counts_shared)
                count_strip(true, &a, top % SIDE, &b[left / SIDE], block->words,
                            &block->counts[top][left]);
            else
                count_strip(false, &a, top % SIDE, &b[left / SIDE], block->words,
                            &block->counts[top][left]);
    }
}
#endif

void rb_cpu_count_bits(const rb_bit_block *block) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512vl"))
        count_by_avx512(block);
    else if (__builtin_cpu_supports("avx2"))
        count_by_avx2(block);
    else
#endif
        count_either_way(block);
}
