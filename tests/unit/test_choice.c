/* What --kernel auto plans to run on cards that need not be here. */
#include "check.h"

#include "kernels/gpu_rates.h"
#include "ops/outer/kernel.h"
#include "plan/planner.h"
#include "sinks/table.h"

extern const rb_kernel rb_kernel_matmul;

static const rb_card V100 = {"Tesla V100-SXM2-32GB", 70, 80, 1.53e9, 2},
                     H100 = {"NVIDIA H100 80GB HBM3", 90, 132, 1.98e9, 2},
                     RTX_4090 = {"NVIDIA GeForce RTX 4090", 89, 128, 2.52e9, 64};

static rb_method planned(rb_rates rates, const rb_kernel *kernel, rb_type a_type, rb_type b_type,
                         rb_extent size) {
    rb_source a = {.type = a_type, .shape = {size.rows, size.depth}, .chunk = {1, 1}};
    rb_source b = {.type = b_type, .shape = {size.depth, size.cols}, .chunk = {1, 1}};
    rb_job job = {.ctx = test_context(),
                  .operation = &(rb_operation){.kernel = kernel},
                  .sink = &rb_sink_matrix,
                  .m = size.rows,
                  .n = size.cols,
                  .k = size.depth,
                  .rows = {0, size.rows},
                  .cols = {0, size.cols},
                  .depth = {0, size.depth},
                  .domain = kernel == &rb_kernel_outer ? RB_SYMMETRIC : RB_RECTANGLE,
                  .is_sum = true,
                  .params = {.a_type = a_type,
                             .b_type = b_type,
                             .result_type = b_type == RB_F32 ? RB_F32 : RB_F64,
                             .depth = size.depth}};
    job.inputs[RB_A] = (rb_operand){&a, false};
    job.inputs[RB_B] = rb_job_is_symmetric(&job) ? job.inputs[RB_A] : (rb_operand){&b, true};

    rb_backend gpu = rb_backend_cpu;
    gpu.is_host = false;
    rb_resources resources = {&gpu, rates, 16, 64 * RB_GIB, 64 * RB_GIB};
    rb_plan plan;
    CHECK(rb_plan_make(&job, &resources, 1, RB_ANY_GRID, &plan) == RB_OK);
    return plan.tile_cost.method;
}

static rb_extent cube(int64_t side) {
    return (rb_extent){side, side, side};
}

/* A rate is 80% of the peak that NVIDIA publishes, in 10^12 operations a second. */
static bool is_near_peak(double rate, double peak) {
    return fabs(rate / (0.8e12 * peak) - 1) < 0.1;
}

static void check_rates(rb_card card, double f32, double f64, double int8) {
    rb_rates rates = rb_gpu_rates(card);
    CHECK(is_near_peak(rates.f32, f32));
    CHECK(is_near_peak(rates.f64, f64));
    CHECK(is_near_peak(rates.int8, int8));
}

static void check_a_v100_keeps_to_blas(void) {
    rb_rates v100 = rb_gpu_rates(V100);
    for (int64_t side = 256; side <= 32768; side *= 2) {
        CHECK(planned(v100, &rb_kernel_matmul, RB_F32, RB_F32, cube(side)) == RB_BLAS);
        CHECK(planned(v100, &rb_kernel_matmul, RB_F64, RB_F64, cube(side)) == RB_BLAS);
        CHECK(planned(v100, &rb_kernel_outer, RB_F64, RB_F64, cube(side)) == RB_BLAS);
    }
    CHECK(planned(v100, &rb_kernel_matmul, RB_I8, RB_I8, cube(16384)) == RB_INT8);
}

int main(void) {
    check_rates(V100, 15.7, 7.8, 62.8);
    check_rates((rb_card){"NVIDIA A100-SXM4-80GB", 80, 108, 1.41e9, 2}, 19.5, 19.5, 624);
    check_rates((rb_card){"NVIDIA GeForce GTX 1660", 75, 22, 1.785e9, 32}, 5.03, 0.157, 20.1);
    check_rates(H100, 67, 67, 1979);
    check_rates(RTX_4090, 82.6, 1.29, 661);
    check_a_v100_keeps_to_blas();

    rb_rates h100 = rb_gpu_rates(H100);
    rb_rates rtx4090 = rb_gpu_rates(RTX_4090);
    const rb_kernel *matmul = &rb_kernel_matmul, *outer = &rb_kernel_outer;
    const rb_type pairs[][2] = {
        {RB_F64, RB_F64}, {RB_F32, RB_F32}, {RB_I8, RB_F64}, {RB_I8, RB_I8}};
    for (int at = 0; at < RB_COUNT(pairs); at++) {
        CHECK(planned(h100, matmul, pairs[at][0], pairs[at][1], cube(16384)) == RB_INT8);
        CHECK(planned(h100, matmul, pairs[at][0], pairs[at][1], cube(256)) == RB_BLAS);
    }
    CHECK(planned(h100, outer, RB_F64, RB_F64, cube(16384)) == RB_INT8);

    /* Slow float64 makes it pay sooner. */
    CHECK(planned(h100, matmul, RB_F64, RB_F64, cube(2048)) == RB_BLAS);
    CHECK(planned(rtx4090, matmul, RB_F64, RB_F64, cube(2048)) == RB_INT8);

    CHECK(planned(h100, matmul, RB_F64, RB_F64, cube(8192)) == RB_INT8);

    /* Were the guard to refuse these data, looking at them would have cost a sixth of the time. */
    CHECK(planned(h100, matmul, RB_F32, RB_F32, cube(4096)) == RB_BLAS);

    /* Thin products would spend more on their rows than they gain. */
    CHECK(planned(h100, matmul, RB_I8, RB_F64, (rb_extent){1000000, 16, 1024}) == RB_BLAS);
    CHECK(planned(h100, matmul, RB_F32, RB_F32, (rb_extent){262144, 1024, 1024}) == RB_BLAS);
    CHECK(planned(h100, matmul, RB_F32, RB_F32, (rb_extent){16384, 16384, 1024}) == RB_BLAS);
    CHECK(planned(rtx4090, matmul, RB_F64, RB_F64, (rb_extent){262144, 64, 4096}) == RB_BLAS);
    return 0;
}
