/* The direct kernel's work, from one product of coded rows on the tensor cores. */
#include "kernels/cuda/coded_value.cuh"
#include "kernels/cuda/product.cuh"

struct measuring {
    rb_direct call;
    rb_code_kind kind;
    const double *a_norms, *b_norms;

    /* Some rows of one column. The direct kernel's triangle is one of whole tiles, and a tile's
     * other panels may take that kernel. */
    template <typename real, int ROWS, typename Product>
    __device__ void store(int top, int col, Product product_at) const {
        const rb_formula &formula = call.formula;
        if (top >= call.c.rows || col >= call.c.cols) return;
        if (call.lower_only && col / RB_CUDA_TILE_SIDE > top / RB_CUDA_TILE_SIDE) return;
        double norm = __ldg(&b_norms[col]);
        real *entries = (real *)call.c.data + rb_view_at(call.c, top, col), sums[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            bool adds = !call.first && top + row < call.c.rows;
            sums[row] =
                add_coded<real>(formula.metric, kind, adds ? entries[row * call.c.row_stride] : 0,
                                product_at(row), norm + __ldg(&a_norms[top + row]));
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (call.last && top + row < call.c.rows)
                sums[row] = finish_coded(formula.metric, sums[row], formula.depth,
                                         &formula.a_stats[top + row], &formula.b_stats[col]);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (top + row < call.c.rows) entries[row * call.c.row_stride] = sums[row];
    }

    template <typename Sums> struct warp;
};

/* Each group passes through shared memory, so that the code to finish it is there only once, and a
 * warp stores whole lines. */
template <typename Sums> struct measuring::warp {
    static constexpr int GROUP_ROWS = 8;

    struct alignas(int2) memory {
        int products[GROUP_ROWS][GROUP_COLS + 8]; /* padded, to spread the rows over the banks */
    };

    const measuring &job;
    memory &shared;
    int top;

    __device__ warp(const measuring &job, memory &shared, int top)
        : job(job), shared(shared), top(top) {}

    __device__ void set_down(const Sums &sums, int wanted) {
#pragma unroll
        for (int group = 0; group < SUM_GROUPS; group++)
            if (group == wanted) /* registers cannot be indexed */
#pragma unroll
                for (int at = 0; at < GROUP_SUMS; at += 2)
                    (int2 &)shared.products[lane_row()][lane_col() + own_col(at)] = {
                        sums.at(group, at), sums.at(group, at + 1)};
    }

    __device__ void finish(const Sums &sums, int left) {
#pragma unroll 1
        for (int group = 0; group < SUM_GROUPS; group++) {
            set_down(sums, group);
            __syncwarp();
#pragma unroll 1
            for (int col = lane_number(); col < GROUP_COLS; col += LANES) {
                int first_row = top + Sums::top_of(group), own = left + Sums::left_of(group) + col;
                auto product_at = [&](int row) { return shared.products[row][col]; };
                if (job.call.c.type == RB_F32)
                    job.store<float, GROUP_ROWS>(first_row, own, product_at);
                else
                    job.store<double, GROUP_ROWS>(first_row, own, product_at);
            }
            __syncwarp();
        }
    }

    __device__ void prepare(int) {}
    template <typename Vote> __device__ void meanwhile(Vote) {}
    __device__ void close() {}
};

using coded_products = products_of<RB_I8, RB_U8, RB_U64>;

static rb_status load_codes(rb_device *device) {
    RB_TRY(rb_cuda_load_encode(device->ctx));
    return coded_products::load_for<measuring>(device);
}

static rb_status coded_direct(rb_device *device, const rb_direct *call, const rb_code *code,
                              rb_coded_rows a, rb_coded_rows b) {
    return coded_products::run(
        device, {a.rows, b.rows, call->c.rows, {0, call->c.cols}, call->lower_only ? LOWER : WHOLE},
        measuring{*call, code->kind, a.norms, b.norms});
}

const rb_code_table rb_cuda_codes = {RB_CUDA_PRODUCT_PADDING, .load = load_codes,
                                     .find_range = rb_cuda_find_entry_range,
                                     .encode = rb_cuda_encode, .direct = coded_direct};
