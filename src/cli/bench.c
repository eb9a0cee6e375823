#include "cli/command.h"

#include "base/text.h"
#include "ops/bench.h"

#include <stdio.h>

enum { LEAST_SIZE = 16, MOST_SIZE = 16384 };

/* A CPU is not asked for anything that the model expects to take longer. */
#define PATIENCE_SECONDS 10.0

static int size = 1024;

static const rb_option options[] = {
    {"--size", "N", rb_parse_count, &size, "the side of the larger matrices, 16 to 16384 (1024)"},
    {0},
};

typedef struct {
    rb_device *device;
    rb_rates rates;
} column;

typedef struct {
    column columns[2]; /* the CPU, and the GPU if there is one */
    int count;
} bench_table;

static rb_status print_row(const bench_table *table, const char *work, rb_bench_case test,
                           rb_method method) {
    rb_extent extent = test.extent;
    test.params.method = method;
    test.params.depth = extent.depth;
    double flops = (double)extent.rows * (double)extent.cols * (double)extent.depth *
                   test.params.kernel->flops_per_term / (test.symmetric ? 2 : 1);
    printf("%-48s %-7s", work, rb_method_name(method));
    for (int i = 0; i < table->count; i++) {
        const column *on = &table->columns[i];
        double seconds =
            test.params.kernel->cost(&test.params, on->device->backend, &on->rates, extent).seconds;
        if (on->device->backend->is_host && seconds > PATIENCE_SECONDS) {
            printf(" %24s", "too slow to try");
            continue;
        }
        RB_TRY(rb_bench(&test, on->device, &on->rates, &seconds));
        printf(" %9s %14s", rb_seconds_text(seconds).text,
               rb_rate_text(flops / seconds, "FLOP").text);
    }
    putchar('\n');
    fflush(stdout);
    return RB_OK;
}

static rb_bench_case case_of(const rb_kernel *kernel, rb_type operands, rb_type result,
                             rb_extent extent) {
    return (rb_bench_case){.params = {.kernel = kernel,
                                      .block = {16, 16},
                                      .a_type = operands,
                                      .b_type = operands,
                                      .result_type = result,
                                      .weight = 1,
                                      .metric = RB_DOT},
                           .extent = extent,
                           .symmetric = kernel == &rb_kernel_outer};
}

static rb_status bench_outer(const bench_table *table, const char *work, rb_bench_case test) {
    RB_TRY(print_row(table, work, test, RB_BLAS));
    return print_row(table, "", test, RB_INT8);
}

static rb_status bench_all(const bench_table *table) {
    rb_bench_case test = case_of(&rb_kernel_outer, RB_I32, RB_F64, (rb_extent){600, 600, 100});
    test.fill = (rb_fill){.kind = RB_FILL_RANGE, .low = 1, .high = 10};
    test.params.weight = 0.5;
    test.params.shift = 0.1;
    RB_TRY(bench_outer(table, "outer i32 600x100, weight 0.5, shift 0.1", test));

    test = case_of(&rb_kernel_outer, RB_I8, RB_F64, (rb_extent){size, size, 4 * (int64_t)size});
    test.fill = (rb_fill){.kind = RB_FILL_RANGE, .low = 0, .high = 2};
    RB_TRY(
        bench_outer(table, rb_text_of("outer i8 %dx%d, equal weights", size, 4 * size).text, test));
    test.params.has_weight_vector = true;
    RB_TRY(bench_outer(table, rb_text_of("outer i8 %dx%d, unequal weights", size, 4 * size).text,
                       test));

    for (rb_type type = RB_F32; type <= RB_F64; type++) {
        test = case_of(&rb_kernel_matmul, type, type, (rb_extent){size, size, size});
        rb_text work = rb_text_of("matmul %s %dx%dx%d", rb_type_name(type), size, size, size);
        RB_TRY(print_row(table, work.text, test, RB_BLAS));
        RB_TRY(print_row(table, "", test, RB_INT8));
        RB_TRY(print_row(table, "", test, RB_TILED));
        if (size <= MOST_SIZE / 4) RB_TRY(print_row(table, "", test, RB_NAIVE));
    }

    test = case_of(&rb_kernel_pairwise, RB_F32, RB_F32,
                   (rb_extent){2 * (int64_t)size, 2 * (int64_t)size, 128});
    test.params.p = 3;
    for (rb_metric metric = 0; metric < RB_METRICS; metric++) {
        if (metric == RB_BITS || metric == RB_HAVERSINE) continue; /* they take other data */
        test.params.metric = metric;
        rb_text work = rb_text_of("pairwise %s, two f32 %dx128", rb_metric_name(metric), 2 * size);
        RB_TRY(print_row(table, work.text, test, RB_DIRECT));
    }
    return RB_OK;
}

static rb_status bench_on(rb_placement *placement) {
    rb_device cpu = {.backend = &rb_backend_cpu, .threads = placement->device.threads};
    bench_table table = {
        {{&cpu, rb_cpu_rates(cpu.threads)}, {&placement->device, placement->gpu.rates}},
        placement->device.backend->is_host ? 1 : 2};
    printf("Kernel times with the data in place; blas is the vendor's library. Results are "
           "checked.\n\n"
           "%-48s %-7s %24s",
           "work", "kernel", rb_text_of("CPU, %s", rb_count_text(cpu.threads, "thread").text).text);
    printf(table.count > 1 ? " %24s\n" : "\n", placement->gpu.name);
    RB_TRY(cpu.backend->open(&cpu));
    rb_status status = bench_all(&table);
    rb_status closed = cpu.backend->close(&cpu);
    return status != RB_OK ? status : closed;
}

static rb_status run(const rb_call *call) {
    if (size < LEAST_SIZE || size > MOST_SIZE)
        return rb_fail_usage("--size takes a whole number from %d to %d", LEAST_SIZE, MOST_SIZE);
    rb_placement placement;
    rb_status status = rb_placement_open(call->world, &rb_placement_asked, &placement);
    if (status == RB_OK) status = RB_ON_FIRST_RANK(call->world, bench_on(&placement));
    rb_placement_close(&placement);
    return status;
}

const rb_command rb_command_bench = {
    .name = "bench",
    .usage = "",
    .summary = "time the kernels beside the vendor's library",
    .details =
        "Times each kernel on generated data, on the first rank's CPU cores and on its GPU,\n"
        "side by side. Each time is the median of up to nine runs.\n",
    .examples = "  rowblock bench\n"
                "  rowblock bench --size 8192\n",
    .options = {options, rb_placement_table},
    .run = run,
};
