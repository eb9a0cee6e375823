/* Whole jobs from matrices in memory to a store in memory, with no file, MPI or global state. */
#include "check.h"

#include "engine/coordinator.h"
#include "job/in_memory.h"
#include "ops/matmul/matmul.h"
#include "ops/pairwise/pairwise.h"
#include "plan/planner.h"

enum { ROWS = 150, DEPTH = 90, STRIDE = 101, ROUNDS = 3 };

static double values[ROWS][STRIDE]; /* whole numbers, so that sums are exact */

typedef struct {
    bool multiplies;
    int64_t memory;
} request;

static double expected(bool multiplies, int row, int col) {
    double sum = 0;
    for (int at = 0; at < DEPTH; at++)
        sum += multiplies ? values[row][at] * values[col][at]
                          : fabs(values[row][at] - values[col][at]);
    return sum;
}

static rb_status open_job(rb_context *ctx, bool multiplies, const char *b,
                          const rb_named_matrix *operands, rb_job *job) {
    rb_result_options result = {RB_TYPES, {0, -1}, .in_memory = operands};
    rb_matmul_options product = {.a = "X", .b = b, .transpose_b = true, .alpha = 1, .beta = 1};
    rb_pairwise_options distances = {{"X", b}, .metric = RB_CITYBLOCK};
    return multiplies ? rb_matmul_open(ctx, &product, &result, job)
                      : rb_pairwise_open(ctx, &distances, &result, job);
}

static void compute(rb_context *ctx, request asked, const rb_named_matrix *operands) {
    rb_device device = {ctx, &rb_backend_cpu, .threads = 1};
    rb_resources resources = {&rb_backend_cpu, rb_cpu_rates(1), 1, asked.memory, asked.memory};
    rb_job job;
    rb_plan plan;
    CHECK(rb_backend_cpu.open(&device) == RB_OK);
    CHECK(open_job(ctx, asked.multiplies, "X", operands, &job) == RB_OK);
    CHECK(rb_plan_make(&job, &resources, 1, RB_ROWS_GRID, &plan) == RB_OK);
    rb_result result = rb_result_of(&job, 0);
    double *got = calloc(1, rb_memory_store_lay_out(&result));
    rb_memory_store store = rb_memory_store_at(ctx, got, NULL);
    CHECK(rb_run_alone(&plan, &device, &store.store, &result, &(rb_tally){0}, &(rb_seconds){0}) ==
          RB_OK);
    for (int at = 0; at < ROWS * ROWS; at++)
        CHECK(got[at] == expected(asked.multiplies, at / ROWS, at % ROWS));
    free(got);
    rb_job_close(&job);
    CHECK(rb_backend_cpu.close(&device) == RB_OK);
}

/* A failure in between leaves its message in this context alone. */
static void *use_a_context(void *argument) {
    request asked = *(request *)argument;
    rb_context ctx;
    rb_context_start(&ctx);
    const char *narrow = asked.multiplies ? "factor" : "points";
    rb_named_matrix operands[] = {{"X", {values, RB_F64, ROWS, DEPTH, STRIDE, 1}},
                                  {narrow, {values, RB_F64, ROWS, 2, STRIDE, 1}},
                                  {0}};
    for (int round = 0; round < ROUNDS; round++) {
        rb_job job;
        CHECK(open_job(&ctx, asked.multiplies, narrow, operands, &job) == RB_ERROR);
        rb_job_close(&job);
        compute(&ctx, asked, operands);
        CHECK(strstr(rb_message(&ctx).text, narrow));
    }
    return NULL;
}

int main(void) {
    for (int at = 0; at < ROWS * STRIDE; at++)
        values[at / STRIDE][at % STRIDE] = (double)draw(-9, 9);
    request requests[] = {
        {true, RB_GIB}, {false, RB_GIB}, {true, 300 * RB_KIB}, {false, 300 * RB_KIB}};
    pthread_t threads[RB_COUNT(requests)];
    for (int at = 0; at < RB_COUNT(requests); at++)
        CHECK(pthread_create(&threads[at], NULL, use_a_context, &requests[at]) == 0);
    for (int at = 0; at < RB_COUNT(requests); at++) CHECK(pthread_join(threads[at], NULL) == 0);
    return 0;
}
