/* A rule's kernels. NVRTC compiles this after the code that rule_source.c writes, which gives it
 * ROWS, EMITTED, key_of_a, key_of_b, emit, part_of_a, part_of_b and keeps(). */
constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ rb_whole thread_number() {
    return (rb_whole)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ int bucket_of(const rb_rule_arguments &on, rb_bits key) {
    return key >> (64 - on.bucket_bits);
}

extern "C" __global__ void hash_rows(const __grid_constant__ rb_rule_arguments on) {
    rb_whole row = thread_number();
    if (row < on.b.rows) on.buckets[row] = bucket_of(on, result_of<key_of_b>(on, 0, row));
}

/* A warp holds ROWS rows of A in registers, and its lanes walk along their bucket. So what depends
 * on one row alone is computed once for many pairs. Only a rule with no key has ROWS above 1. */
template <typename Visit>
__device__ __forceinline__ void walk(const rb_rule_arguments &on, rb_whole first, Visit visit) {
    part_of_a a[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) a[row].load(on, min(first + row, on.a.rows - 1), 0);
    int bucket = bucket_of(on, result_of<key_of_a>(on, first, 0)),
        end = on.bucket_starts[bucket + 1];
    for (int start = on.bucket_starts[bucket]; start < end; start += LANES) {
        int position = start + threadIdx.x % LANES;
        part_of_b b;
        b.load(on, 0, min(position, end - 1));
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            visit(row, position, (position < end) & keeps(on, a[row], b));
    }
}

extern "C" __global__ void count_pairs(const __grid_constant__ rb_rule_arguments on) {
    rb_whole first = thread_number() / LANES * ROWS;
    if (first >= on.a.rows) return;
    int counts[ROWS] = {};
    walk(on, first, [&](int row, int, bool is_kept) { counts[row] += is_kept; });
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        for (int step = 1; step < LANES; step *= 2)
            counts[row] += __shfl_xor_sync(ALL_LANES, counts[row], step);
        if (threadIdx.x % LANES == 0 && first + row < on.a.rows)
            on.counts[first + row] += counts[row];
    }
}

__device__ __noinline__ void list_pair(const rb_rule_arguments &on, rb_whole place, rb_whole a_row,
                                       int position) {
    if (a_row >= on.a.rows || place < 0 || place >= on.window_count) return;
    rb_whole *record = on.pairs + place * (2 + EMITTED), b_row = on.order[position];
    record[0] = on.a.first + a_row;
    record[1] = number_of_b(on, b_row);
    emit program;
    program.run(on, a_row, b_row, record + 2);
}

extern "C" __global__ void list_pairs(const __grid_constant__ rb_rule_arguments on) {
    rb_whole first = thread_number() / LANES * ROWS, places[ROWS + 1];
    if (first >= on.a.rows) return;
#pragma unroll
    for (int row = 0; row <= ROWS; row++)
        places[row] = on.starts[min(first + row, on.a.rows)] - on.window_first;
    if (max(places[0], 0LL) >= min(places[ROWS], on.window_count)) return;
    unsigned lanes_before = (1U << threadIdx.x % LANES) - 1;
    walk(on, first, [&](int row, int position, bool is_kept) {
        unsigned keeping = __ballot_sync(ALL_LANES, is_kept);
        if (keeping == 0) return;
        if (is_kept)
            list_pair(on, places[row] + __popc(keeping & lanes_before), first + row, position);
        places[row] += __popc(keeping);
    });
}
