#include "cli/command.h"

#include "cli/timing.h"
#include "job/operation.h"
#include "ops/matmul/matmul.h"
#include "ops/outer/outer.h"
#include "ops/pairwise/pairwise.h"

enum { LEAST_SIZE = 16, MOST_SIZE = 16384 };

static int size = 1024;

static const rb_option options[] = {
    {"--size", "N", rb_parse_count, &size, "the side of the larger matrices, 16 to 16384 (1024)"},
    {0},
};

typedef struct {
    rb_device *device;
    rb_resources resources;
} column;

typedef struct {
    column columns[2]; /* the CPU, and the GPU if there is one */
    int count;
} bench_table;

/* One benchmark. Its operands are named A and B, and its weights w. */
typedef struct {
    rb_type type;
    rb_shape shape; /* of each operand */
    rb_fill fill;
    const rb_outer_request *outer; /* one of these three */
    const rb_matmul_request *matmul;
    const rb_pairwise_request *pairwise;
} bench_case;

static rb_status print_time(const column *on, const bench_case *test, rb_named_matrix *matrices,
                            rb_job *job) {
    rb_result_options result = {RB_TYPES, {0, -1}, .in_memory = matrices};
    for (int at = 0; matrices[at].name; at++)
        RB_TRY(rb_generate_on(on->device, at < 2 ? test->fill : (rb_fill){RB_FILL_UNIFORM},
                              &matrices[at]));
    RB_TRY(test->outer    ? rb_outer_open(rb_process, test->outer, &result, job)
           : test->matmul ? rb_matmul_open(rb_process, test->matmul, &result, job)
                          : rb_pairwise_open(rb_process, test->pairwise, &result, job));
    double seconds;
    RB_TRY(rb_time_job(job, on->device, &on->resources, &seconds));
    if (seconds == 0)
        printf(" %24s", "too slow to try");
    else
        printf(" %9s %14s", rb_seconds_text(seconds).text,
               rb_rate_text(rb_job_flops(job) / seconds, "FLOP").text);
    return RB_OK;
}

static rb_status print_row(const bench_table *table, const char *work, rb_method method,
                           bench_case test) {
    printf("%-48s %-7s", work, rb_method_name(method));
    for (const column *on = table->columns; on < table->columns + table->count; on++) {
        rb_view operand = rb_view_dense(NULL, test.type, test.shape.rows, test.shape.cols);
        rb_named_matrix matrices[] = {{"A", operand},
                                      {"B", operand},
                                      {"w", rb_view_dense(NULL, RB_F64, 1, operand.cols)},
                                      {0}};
        rb_job job = {0};
        rb_status status = print_time(on, &test, matrices, &job);
        rb_job_close(&job);
        for (int at = 0; matrices[at].matrix.data; at++)
            RB_TRY(on->device->backend->release(on->device, matrices[at].matrix.data));
        RB_TRY(status);
    }
    putchar('\n');
    fflush(stdout);
    return RB_OK;
}

static rb_status bench_outer(const bench_table *table, const char *work, bench_case test,
                             rb_outer_request outer) {
    test.outer = &outer;
    outer.x = "A";
    RB_TRY(print_row(table, work, outer.method = RB_BLAS, test));
    return print_row(table, "", outer.method = RB_INT8, test);
}

static rb_status bench_all(const bench_table *table) {
    bench_case test = {RB_I32, {600, 100}, {RB_FILL_RANGE, 1, 10}};
    RB_TRY(bench_outer(table, "outer i32 600x100, weight 0.5, shift 0.1", test,
                       (rb_outer_request){.weight = 0.5, .shift = 0.1}));
    test = (bench_case){RB_I8, {size, 4 * (int64_t)size}, {RB_FILL_RANGE, 0, 2}};
    RB_TRY(bench_outer(table, rb_text_of("outer i8 %dx%d, equal weights", size, 4 * size).text,
                       test, (rb_outer_request){.weight = 1}));
    RB_TRY(bench_outer(table, rb_text_of("outer i8 %dx%d, unequal weights", size, 4 * size).text,
                       test, (rb_outer_request){.weights = "w"}));

    rb_matmul_request matmul = {"A", "B", .transpose_b = true, .alpha = 1, .block = {16, 16}};
    for (rb_type type = RB_F32; type <= RB_F64; type++) {
        rb_text work = rb_text_of("matmul %s %dx%dx%d", rb_type_name(type), size, size, size);
        rb_method last = size <= MOST_SIZE / 4 ? RB_NAIVE : RB_TILED;
        for (matmul.method = RB_BLAS; matmul.method <= last; matmul.method++)
            RB_TRY(print_row(table, matmul.method == RB_BLAS ? work.text : "", matmul.method,
                             (bench_case){type, {size, size}, .matmul = &matmul}));
    }

    for (rb_pairwise_request each = {{"A", "B"}, .p = 3}; each.metric < RB_METRICS; each.metric++) {
        if (each.metric == RB_BITS || each.metric == RB_HAVERSINE) continue; /* for other data */
        rb_text work =
            rb_text_of("pairwise %s, two f32 %dx128", rb_metric_name(each.metric), 2 * size);
        RB_TRY(print_row(table, work.text, RB_DIRECT,
                         (bench_case){RB_F32, {2 * (int64_t)size, 128}, .pairwise = &each}));
    }
    return RB_OK;
}

static rb_status bench_on(rb_placement *placement, rb_resources resources) {
    rb_device cpu = {rb_process, &rb_backend_cpu, .threads = resources.threads};
    rb_resources of_cpu = {cpu.backend, rb_cpu_rates(cpu.threads), cpu.threads,
                           resources.host_bytes, resources.host_bytes};
    bench_table table = {{{&cpu, of_cpu}, {&placement->device, resources}},
                         resources.backend->is_host ? 1 : 2};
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
        return rb_fail_usage(rb_process, "--size takes a whole number from %d to %d", LEAST_SIZE,
                             MOST_SIZE);
    rb_resources resources;
    RB_TRY(rb_placement_open(rb_process, &rb_placement_asked));
    RB_TRY(rb_placement_resources(rb_process, false, &resources));
    return RB_ON_FIRST_RANK(call->world, bench_on(rb_process->placement, resources));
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
