/* Hopper's instructions, which exist only in code for sm_90a. Addresses are of shared memory. */
#pragma once

#include "kernels/cuda/cuda.h"

#include <cuda.h>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace hopper {

/* An mbarrier. Its phase ends when all have arrived, and all expected bytes too. */
struct barrier {
    unsigned address;

    __device__ void set_up(int arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }

    __device__ void arrive_expecting(int bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address),
                     "r"(bytes)
                     : "memory");
    }

    /* At the same place in any block of the cluster. */
    __device__ void arrive_in(int block) const {
        asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(address),
                     "r"(block)
                     : "memory");
    }

    __device__ void wait_for(unsigned phase) const {
        asm volatile("{ .reg .pred ended; again:"
                     "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
                     "@!ended bra again; }" ::"r"(address),
                     "r"(phase % 2)
                     : "memory");
    }
};

static inline __device__ void sync_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/* The tensor memory accelerator copies a box, with zeros where that lies beyond the matrix. */
static inline __device__ void copy_box(unsigned to, const CUtensorMap &from, int row, int byte,
                                       barrier done) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                 "l"(&from), "r"(byte), "r"(row), "r"(done.address)
                 : "memory");
}

static inline __device__ void copy_box_to_pair(unsigned to, const CUtensorMap &from, int row,
                                               int byte, barrier done) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                 "l"(&from), "r"(byte), "r"(row), "r"(done.address), "h"((uint16_t)3)
                 : "memory");
}

/* Describes rows of 128 bytes, swizzled in groups of eight, that start on a multiple of 1024. */
static inline __device__ uint64_t matrix_at(unsigned address) {
    return (address & 0x3ffff) >> 4 | uint64_t{1} << 16 | uint64_t{1024 >> 4} << 32 |
           uint64_t{1} << 62;
}

/* clang-format off */
#define RB_SUM_NAMES \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, " \
    "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, " \
    "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, " \
    "%56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, " \
    "%74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, " \
    "%92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, " \
    "%108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, " \
    "%123, %124, %125, %126, %127"
#define RB_4_SUMS(is, at) is(to[at]), is(to[at + 1]), is(to[at + 2]), is(to[at + 3])
#define RB_16_SUMS(is, at) \
    RB_4_SUMS(is, at), RB_4_SUMS(is, at + 4), RB_4_SUMS(is, at + 8), RB_4_SUMS(is, at + 12)
#define RB_64_SUMS(is, at) \
    RB_16_SUMS(is, at), RB_16_SUMS(is, at + 16), RB_16_SUMS(is, at + 32), RB_16_SUMS(is, at + 48)
#define RB_WGMMA(shape_and_types, is, options) \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %130, 0;" \
                 "wgmma.mma_async.sync.aligned." shape_and_types " {" RB_SUM_NAMES "}, %128, %129," \
                 "adds" options "; }" \
                 : RB_64_SUMS(is, 0), RB_64_SUMS(is, 64) : "l"(a), "l"(b), "r"((int)adds))
/* clang-format on */

/* Four warps start to multiply 64 rows of A by 256 of B, each 32 bytes long. */
template <rb_type TYPE, typename sum>
static __device__ void start_product(sum (&to)[128], uint64_t a, uint64_t b, bool adds) {
    if constexpr (TYPE == RB_F16) RB_WGMMA("m64n256k16.f32.f16.f16", "+f", ", 1, 1, 0, 0");
    if constexpr (TYPE == RB_I8) RB_WGMMA("m64n256k32.s32.s8.s8", "+r", "");
    if constexpr (TYPE == RB_U8) RB_WGMMA("m64n256k32.s32.u8.u8", "+r", "");
    if constexpr (TYPE == RB_U64) RB_WGMMA("m64n256k256.s32.b1.b1.and.popc", "+r", "");
}

static inline __device__ void open_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

static inline __device__ void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int STILL_RUNNING> static __device__ void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(STILL_RUNNING) : "memory");
}

/* Keeps the compiler from reading the sums before that wait. */
static inline __device__ void touch(float (&to)[128]) {
    asm volatile("" : RB_64_SUMS("+f", 0), RB_64_SUMS("+f", 64));
}

static inline __device__ void touch(int (&to)[128]) {
    asm volatile("" : RB_64_SUMS("+r", 0), RB_64_SUMS("+r", 64));
}

} // namespace hopper
#endif
