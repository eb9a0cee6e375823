/* Finds the range of whole numbers, and codes them. A thread takes 32 entries of a row. */
#include "kernels/cuda/warp.cuh"

constexpr int ENTRIES = 32;
constexpr int ABSENT = INT32_MIN, NOT_WHOLE = INT32_MAX; /* the first is for NaN and padding */

/* Neighbouring threads read neighbouring memory, whichever way the rows lie. */
struct piece {
    int64_t row, number;

    __device__ piece(int64_t index, int64_t rows, int64_t across, const rb_view &from) {
        bool is_transposed = from.col_stride != 1;
        int64_t line = is_transposed ? rows : across, slow = index / line, fast = index % line;
        row = is_transposed ? fast : slow, number = is_transposed ? slow : fast;
    }
};

/* Returns whether there was a NaN. */
static __device__ __forceinline__ bool read_entries(const rb_view &from, int64_t row, int64_t first,
                                                    int (&entries)[ENTRIES]) {
    int count = row < from.rows ? rb_clamp(from.cols - first, 0, ENTRIES) : 0;
    int64_t start = rb_view_at(from, row, first);
    auto bytes = (const uint8_t *)from.data + start;
    if (rb_type_size(from.type) == 1 && from.col_stride == 1 && count == ENTRIES &&
        (uintptr_t)bytes % 16 == 0) {
        const pack<unsigned> words[] = {((const pack<unsigned> *)bytes)[0],
                                        ((const pack<unsigned> *)bytes)[1]};
#pragma unroll
        for (int at = 0; at < ENTRIES; at++) {
            int unit = 1 << at % 4 * 8; /* a dot product with this picks one byte out */
            unsigned word = words[at / 16].at[at / 4 % 4];
            entries[at] = from.type == RB_I8 ? __dp4a((int)word, unit, 0)
                                             : (int)__dp4a(word, (unsigned)unit, 0U);
        }
        return false;
    }
    bool has_nan = false;
    int read[ENTRIES]; /* in local memory, which keeps the switch over the types out of an unrolling
                        */
#pragma unroll 4
    for (int at = 0; at < ENTRIES; at++) {
        double entry =
            at < count ? rb_load_entry(from.data, from.type, start + at * from.col_stride) : NAN;
        bool is_whole = fabs(entry) <= 0x1p24 && entry == (int)entry;
        read[at] = is_whole ? (int)entry : isnan(entry) ? ABSENT : NOT_WHOLE;
        has_nan |= at < count && isnan(entry);
    }
#pragma unroll
    for (int at = 0; at < ENTRIES; at++) entries[at] = read[at];
    return has_nan;
}

constexpr int RANGE_THREADS = 256, RANGE_BLOCKS = 1024;

/* It stops at the first sign that no code will do. */
static __global__ void __launch_bounds__(RANGE_THREADS)
    find_range(const __grid_constant__ rb_view from, rb_entry_range *range) {
    __shared__ bool has_byte[RANGE_THREADS];
    has_byte[threadIdx.x] = false;
    __syncthreads();
    int most = -NOT_WHOLE, least = NOT_WHOLE, last = ABSENT;
    int64_t across = rb_ceil_div(from.cols, ENTRIES);
    for (int64_t index = thread_number(); index < from.rows * across && most <= least + 255LL;
         index += gridDim.x * RANGE_THREADS) {
        piece own(index, from.rows, across, from);
        int entries[ENTRIES];
        read_entries(from, own.row, own.number * ENTRIES, entries);
#pragma unroll
        for (int entry : entries) {
            if (entry == ABSENT) continue;
            most = max(most, entry), least = min(least, entry);
            if (entry != last) has_byte[(uint8_t)(last = entry)] = true;
        }
        if (most == NOT_WHOLE) break;
    }
    most = warp_max(most), least = warp_min(least);
    if (lane_number() == 0) atomicMax(&range->most, most), atomicMax(&range->negated_least, -least);
    __syncthreads();
    if (has_byte[threadIdx.x]) range->has_byte[threadIdx.x] = true;
}

static __host__ __device__ int words_of_piece(const rb_code &code) {
    return code.kind == RB_STORED_CODE ? 8 : code.planes;
}

template <typename Test>
static __device__ unsigned plane_of(const int (&entries)[ENTRIES], Test is_set) {
    unsigned word = 0;
#pragma unroll
    for (int at = 0; at < ENTRIES; at++) word |= (unsigned)is_set(entries[at]) << at;
    return word;
}

static __device__ void write_bytes(unsigned *to, const int (&entries)[ENTRIES], int origin) {
    pack<unsigned> words[2] = {};
#pragma unroll
    for (int at = 0; at < ENTRIES; at++)
        words[at / 16].at[at / 4 % 4] |=
            (unsigned)(uint8_t)(entries[at] == ABSENT ? 0 : entries[at] - origin) << at % 4 * 8;
    ((pack<unsigned> *)to)[0] = words[0];
    ((pack<unsigned> *)to)[1] = words[1];
}

static __host__ __device__ int64_t row_words(const rb_view &coded) {
    return coded.cols * rb_type_size(coded.type) / 4;
}

static __global__ void encode(const __grid_constant__ rb_encoding call, int64_t across) {
    const rb_code &code = call.code;
    const rb_view &from = call.from;
    if (thread_number() >= call.to.rows.rows * across) return;
    piece own(thread_number(), call.to.rows.rows, across, from);
    int64_t row = own.row < from.rows ? own.row * call.step % from.rows : own.row;
    int64_t first = own.number * words_of_piece(code), length = row_words(call.to.rows);
    auto to = (unsigned *)call.to.rows.data + own.row * length + first;
    if (code.kind == RB_STORED_CODE) {
        for (int at = 0; at < 4; at++)
            ((uint64_t *)to)[at] = row < from.rows ? rb_row_bits(from, row, first / 2 + at) : 0;
        return;
    }
    int entries[ENTRIES];
    if (read_entries(from, row, own.number * ENTRIES, entries)) call.to.norms[own.row] = NAN;
    if (code.kind == RB_BYTE_CODE) return write_bytes(to, entries, code.origin);
    for (int plane = 0; plane < rb_min(code.planes, length - first); plane++) {
        int value = code.origin + code.values[plane];
        to[plane] =
            code.kind == RB_THERMOMETER_CODE
                ? plane_of(entries, [=](int entry) { return entry > value; })
            : code.kind == RB_ONE_HOT_CODE
                ? plane_of(entries, [=](int entry) { return entry == value; })
                : plane_of(entries, [](int entry) { return entry != 0 && entry != ABSENT; });
    }
}

/* A warp for each row. A norm starts as 0 or NaN. */
static __global__ void find_norms(const __grid_constant__ rb_encoding call) {
    int64_t place = warp_number(), packs = row_words(call.to.rows) / 4;
    if (place >= call.from.rows) return;
    auto row = (const pack<unsigned> *)call.to.rows.data + place * packs;
    unsigned sum = 0;
#pragma unroll 4
    for (int64_t at = lane_number(); at < packs; at += LANES) {
        pack<unsigned> words = row[at];
#pragma unroll
        for (unsigned word : words.at)
            sum = call.code.type == RB_I8   ? __dp4a((int)word, (int)word, (int)sum)
                  : call.code.type == RB_U8 ? __dp4a(word, word, sum)
                                            : sum + __popc(word);
    }
    sum = warp_sum(sum);
    if (lane_number() > 0) return;
    double norm = call.to.norms[place] += sum;
    if (!call.stats) return;
    double &squares = call.stats[place * call.step % call.from.rows].squares;
    squares = call.first ? norm : squares + norm;
}

rb_status rb_cuda_load_encode(rb_context *ctx) {
    return load(ctx, find_range, encode, find_norms);
}

rb_status rb_cuda_find_entry_range(rb_device *device, rb_view a, rb_view b, rb_entry_range *range) {
    static_assert(RANGE_THREADS == sizeof range->has_byte);
    cudaStream_t stream = rb_cuda_compute_stream(device);
    auto found = (rb_entry_range *)rb_cuda(device)->scan_result;
    *range = {-NOT_WHOLE, -NOT_WHOLE};
    RB_CUDA_TRY(device->ctx,
                cudaMemcpyAsync(found, range, sizeof *range, cudaMemcpyHostToDevice, stream));
    bool are_one = a.data == b.data && a.rows == b.rows && a.row_stride == b.row_stride;
    find_range<<<RANGE_BLOCKS, RANGE_THREADS, 0, stream>>>(a, found);
    if (!are_one) find_range<<<RANGE_BLOCKS, RANGE_THREADS, 0, stream>>>(b, found);
    RB_TRY(RB_CUDA_LAUNCHED(device->ctx, "find_range"));
    return rb_cuda_read_scan(device, range, sizeof *range);
}

rb_status rb_cuda_encode(rb_device *device, const rb_encoding *call) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    rb_view to = call->to.rows;
    int64_t across = rb_ceil_div(row_words(to), words_of_piece(call->code));
    RB_CUDA_TRY(device->ctx, cudaMemsetAsync(call->to.norms, 0, to.rows * sizeof(double), stream));
    encode<<<blocks_for(to.rows * across), LINE_THREADS, 0, stream>>>(*call, across);
    find_norms<<<blocks_for_warps(call->from.rows), LINE_THREADS, 0, stream>>>(*call);
    return RB_CUDA_LAUNCHED(device->ctx, "encode");
}
