/* What --kernel auto plans to run on cards that need not be here. */
#include "check.h"

#include "engine/plan.h"

/* As the CUDA back end estimates them. */
static rb_rates card(double f32, double f64, double f64_lanes, double int8, double memory) {
    return (rb_rates){f32,          f64,
                      int8,         f32,
                      f64_lanes,    .memory = memory,
                      .link = 35e9, .call_seconds = 200e-6,
                      .edge = 64};
}

static rb_method planned(rb_rates rates, const rb_kernel *kernel, rb_type a_type, rb_type b_type,
                         rb_extent size) {
    rb_source a = {.type = a_type, .shape = {size.rows, size.depth}, .chunk = {1, 1}};
    rb_source b = {.type = b_type, .shape = {size.depth, size.cols}, .chunk = {1, 1}};
    rb_job job = {.m = size.rows,
                  .n = size.cols,
                  .k = size.depth,
                  .rows = {0, size.rows},
                  .cols = {0, size.cols},
                  .depth = {0, size.depth},
                  .symmetric = kernel == &rb_kernel_outer,
                  .is_sum = true,
                  .recipe = {kernel, .a_type = a_type, .b_type = b_type,
                             .result_type = b_type == RB_F32 ? RB_F32 : RB_F64,
                             .depth = size.depth}};
    job.inputs[RB_A] = (rb_operand){&a, false};
    job.inputs[RB_B] = job.symmetric ? job.inputs[RB_A] : (rb_operand){&b, true};

    rb_backend gpu = rb_backend_cpu;
    gpu.is_host = false;
    rb_resources resources = {&gpu, rates, 16, 64 * RB_GIB, 64 * RB_GIB};
    rb_plan plan;
    CHECK(rb_plan_make(&job, &resources, 1, RB_SPLIT_AUTO, &plan) == RB_OK);
    return plan.tile_cost.method;
}

static rb_extent cube(int64_t side) {
    return (rb_extent){side, side, side};
}

int main(void) {
    rb_rates h100 = card(53.5e12, 53.5e12, 26.8e12, 1605e12, 2.43e12);
    rb_rates rtx4090 = card(66e12, 1.03e12, 1.03e12, 528e12, 1.32e12);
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

    /* On an H100 int8 only draws level at this size. */
    CHECK(planned(h100, matmul, RB_F64, RB_F64, cube(8704)) == RB_BLAS);

    /* Were the guard to refuse these data, looking at them would have cost a sixth of the time. */
    CHECK(planned(h100, matmul, RB_F32, RB_F32, cube(4096)) == RB_BLAS);

    /* Thin products would spend more on their rows than they gain. */
    CHECK(planned(h100, matmul, RB_I8, RB_F64, (rb_extent){1000000, 16, 1024}) == RB_BLAS);
    CHECK(planned(h100, matmul, RB_F32, RB_F32, (rb_extent){262144, 1024, 1024}) == RB_BLAS);
    CHECK(planned(h100, matmul, RB_F32, RB_F32, (rb_extent){16384, 16384, 1024}) == RB_BLAS);
    CHECK(planned(rtx4090, matmul, RB_F64, RB_F64, (rb_extent){262144, 64, 4096}) == RB_BLAS);
    return 0;
}
