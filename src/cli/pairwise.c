#include "cli/command.h"

static rb_pairwise_options asked;

#define CHOICE(term, name) "|" name
static const char metrics[] = RB_FOR_EACH_METRIC(CHOICE);

static const rb_option options[] = {
    {"--metric", &metrics[1], rb_parse_choice, &asked.metric, "as in SciPy (euclidean)"},
    {"--transpose-a", NULL, rb_parse_flag, &asked.transpose_a, "compare the columns of A"},
    {"--transpose-b", NULL, rb_parse_flag, &asked.transpose_b, "compare the columns of B"},
    {0},
};

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_computing_options());
    asked.a = call->operands[0];
    asked.b = call->operand_count > 1 ? call->operands[1] : NULL;
    if (asked.transpose_b && !asked.b)
        return rb_fail_usage("--transpose-b needs a second operand; with one, use --transpose-a");
    if (rb_run_asked.split == RB_SPLIT_INNER)
        return rb_fail_usage(
            "--split inner is for products, since a distance is summed in one fixed "
            "order; leave it out");
    rb_job job;
    return rb_compute(call, &job, rb_pairwise_open(&asked, &rb_result_asked, &job));
}

const rb_command rb_command_pairwise = {
    .name = "pairwise",
    .usage = "A [B] -o OUT",
    .summary = "measure the distance between every pair of rows",
    .details =
        "Writes the distance from each row of A to each row of B, or of A itself, to OUT:/D.\n"
        "An operand is FILE or FILE:DATASET. D is f32 when every matrix is f32 or f16, and\n"
        "otherwise f64.\n",
    .examples = "  mpirun -n 4 rowblock pairwise vectors.h5 -o d.h5\n"
                "  rowblock pairwise in.h5:/query in.h5:/points --metric cityblock -o d.h5\n",
    .least_operands = 1,
    .most_operands = 2,
    .options = {options, rb_computing_table, rb_placement_table},
    .run = run,
};
