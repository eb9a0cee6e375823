#include "cli/command.h"

static rb_pca_options asked = {sizeof asked, .genotype_options = &rb_genotypes_asked};

static rb_status parse_tolerance(const rb_option *option, const char *text) {
    double *tolerance = option->target;
    return rb_is_real(text, tolerance) && *tolerance > 0 && *tolerance < 1
               ? RB_OK
               : rb_fail_value(option, text, "a number between 0 and 1");
}

static const rb_option options[] = {
    {"--components", "K", rb_parse_count, &asked.components, "how many to find"},
    {"--project", "MODEL", rb_parse_path, &asked.project,
     "in place of that: put X's rows on those of an earlier result"},
    {"--transpose", NULL, rb_parse_flag, &asked.transpose, "X has a column for each sample"},
    {"--standardize", NULL, rb_parse_flag, &asked.standardize,
     "divide each column by its standard deviation"},
    {"--impute", NULL, rb_parse_flag, &asked.impute, "take a column's mean for its NaN"},
    {"--tolerance", "T", parse_tolerance, &asked.tolerance,
     "of each residual, as a share of the largest value (1e-6)"},
    {"--solver", "auto|dense|krylov", rb_parse_word, &asked.solver,
     "one pass for the whole matrix, or an iteration; auto takes the faster"},
    {"--genotypes", NULL, rb_parse_flag, &asked.genotypes,
     "filter and scale a dataset as a .bed; the options below are for those"},
    {0},
};

static rb_status run(const rb_call *call) {
    rb_matrix x = rb_file(call->operands[0]);
    return rb_computed(call, rb_pca(rb_process, &x, &asked, &rb_run_asked, NULL));
}

const rb_command rb_command_pca = {
    .name = "pca",
    .usage = "X --components K -o OUT",
    .summary = "find principal components, or project new rows on them",
    .details = "X has a row for each sample. OUT gets the samples' /vectors, of length 1, the "
               "variances in\n"
               "/values, and the columns' /loadings, /mean and /scale. A column that has only NaN "
               "is left\n"
               "out. A .bed or a .pgen is filtered and scaled as by kinship.\n",
    .examples = "  rowblock pca embeddings.npy --components 50 -o pcs.h5\n"
                "  mpirun -n 4 rowblock pca cohort.bed --maf 0.01 --components 20 -o ancestry.h5\n"
                "  rowblock pca new.bed --project ancestry.h5 -o placed.h5\n"
                "  rowblock export ancestry.h5 --format eigenvec -o cohort\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_genotype_table, rb_computing_table, rb_placement_table},
    .unlisted = {"--rows", "--grid", "--split"},
    .run = run,
};
