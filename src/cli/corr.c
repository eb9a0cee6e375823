#include "cli/command.h"

#include <math.h>

static rb_corr_options asked = {sizeof asked, .genotype_options = &rb_genotypes_asked};

static rb_status parse_window(const rb_option *option, const char *text) {
    double rows;
    if (!rb_is_real(text, &rows) || !(rows >= 1 && rows < 0x1p62) || rows != floor(rows))
        return rb_fail_value(option, text, "a whole number above 0");
    *(int64_t *)option->target = (int64_t)rows;
    return RB_OK;
}

static const rb_option options[] = {
    {"--method", "pearson|spearman", rb_parse_word, &asked.method,
     "spearman ranks each row first, and takes no gaps (pearson)"},
    {"--covariance", NULL, rb_parse_flag, &asked.covariance, "the covariance, over N - 1"},
    {"--min-count", "N", rb_parse_count, &asked.min_count,
     "a pair that shares fewer columns gets NaN (2)"},
    {"--above", "R", rb_parse_real, &asked.above,
     "only the pairs with |r| >= R, to /pairs and /value", &asked.has_above},
    {"--window", "W", parse_window, &asked.window,
     "only pairs up to W rows apart, on one chromosome"},
    {"--transpose-a", NULL, rb_parse_flag, &asked.transpose_a,
     "correlate the columns of A, such as a .bed's variants"},
    {"--transpose-b", NULL, rb_parse_flag, &asked.transpose_b, "correlate the columns of B"},
    {"--kernel", "auto|blas|int8", rb_parse_word, &asked.kernel,
     "auto is int8 where a GPU gains by it; the CPU counts calls as bits"},
    {0},
};

static rb_status run(const rb_call *call) {
    rb_matrix a = rb_file(call->operands[0]), b = rb_file(call->operands[call->operand_count - 1]);
    return rb_computed(call, rb_corr(rb_process, &a, call->operand_count > 1 ? &b : NULL, &asked,
                                     &rb_run_asked, NULL));
}

const rb_command rb_command_corr = {
    .name = "corr",
    .usage = "A [B] -o OUT",
    .summary = "correlate rows that may have gaps, or find linkage disequilibrium",
    .details =
        "Correlates each row of A with each row of B, or of A itself, over the columns in which\n"
        "both have a value. Writes r to OUT:/R, and the number of those columns to OUT:/N. NaN is\n"
        "a gap, and so is a missing call in a .bed or .pgen, to which PLINK's filters apply.\n",
    .examples = "  rowblock corr expression.h5 -o r.h5\n"
                "  rowblock corr expression.h5 --method spearman --above 0.8 -o network.h5\n"
                "  rowblock corr cohort.bed --transpose-a --above 0.45 --window 1000 -o ld.h5\n",
    .least_operands = 1,
    .most_operands = 2,
    .options = {options, rb_genotype_table, rb_computing_table, rb_placement_table},
    .unlisted = {"--dosages", "--coding"},
    .run = run,
};
