#include "cli/command.h"

#include "base/log.h"

#include <strings.h>

static rb_pairwise_options asked = {.p = 2};
static bool has_metric, has_p, is_condensed, has_within;

#define CHOICE(metric, name, ...) "|" name
static const char metrics[] = RB_FOR_EACH_METRIC(CHOICE);

static rb_status parse_metric(const rb_option *option, const char *text) {
    static const char *const synonyms[][2] = {{"manhattan", "cityblock"},
                                              {"taxicab", "cityblock"},
                                              {"l1", "cityblock"},
                                              {"l2", "euclidean"},
                                              {"linf", "chebyshev"},
                                              {"pearson", "correlation"},
                                              {"ip", "dot"},
                                              {"inner_product", "dot"},
                                              {"tanimoto", "jaccard"}};
    for (int at = 0; at < RB_COUNT(synonyms); at++)
        if (strcasecmp(text, synonyms[at][0]) == 0)
            return rb_fail_usage("%s takes %s, not '%s'; did you mean %s?", option->name,
                                 option->value, text, synonyms[at][1]);
    return rb_parse_choice(option, text);
}

static rb_status parse_p(const rb_option *option, const char *text) {
    double *p = option->target;
    return rb_is_real(text, p) && *p > 0 ? RB_OK
                                         : rb_fail_value(option, text, "a number above 0, or inf");
}

static rb_status parse_top(const rb_option *option, const char *text) {
    const char *rest = text;
    return rb_scan_whole(&rest, 1, INT64_MAX, option->target) && !*rest
               ? RB_OK
               : rb_fail_value(option, text, "a whole number of neighbours, at least 1");
}

static rb_status parse_radius(const rb_option *option, const char *text) {
    double *radius = option->target;
    return rb_is_real(text, radius) && !isnan(*radius)
               ? RB_OK
               : rb_fail_value(option, text, "a radius that is a number, and no NaN");
}

static rb_status parse_text(const rb_option *option, const char *text) {
    const char **target = option->target;
    if (*target) return rb_fail_usage("%s is given twice; join the two with &&", option->name);
    *target = text;
    return RB_OK;
}

static const rb_option options[] = {
    {"--metric", &metrics[1], parse_metric, &asked.metric, "as in SciPy (euclidean)", &has_metric},
    {"--p", "P", parse_p, &asked.p, "the power of minkowski: above 0, or inf (2)", &has_p},
    {"--degrees", NULL, rb_parse_flag, &asked.degrees,
     "haversine's places are in degrees; its result stays in radians"},
    {"--condensed", NULL, rb_parse_flag, &is_condensed, "only the pairs i < j, as SciPy's pdist"},
    {"--top", "K", parse_top, &asked.top, "each row's K nearest, to /index and /distance"},
    {"--within", "R", parse_radius, &asked.within,
     "the pairs no farther than R, to /pairs and /distance", &has_within},
    {"--rule", "FILE", rb_parse_path, &asked.rule,
     "the pairs that a rule keeps, to /pairs and /records"},
    {"--where", "EXPR", parse_text, &asked.where, "a rule of one keep line, such as 'a[0] < b[0]'"},
    {"--count", NULL, rb_parse_flag, &asked.count, "print only how many pairs there are"},
    {"--kernel", "auto|direct|filter", rb_parse_method, &asked.method,
     "direct tests every pair, with no filter or join; the answer is the same"},
    {"--transpose-a", NULL, rb_parse_flag, &asked.transpose_a, "compare the columns of A"},
    {"--transpose-b", NULL, rb_parse_flag, &asked.transpose_b, "compare the columns of B"},
    {0},
};

static rb_status choose_mode(void) {
    bool has_rule = asked.rule || asked.where;
    if (is_condensed + (asked.top > 0) + has_within + !!asked.rule + !!asked.where > 1)
        return rb_fail_usage(
            "--condensed, --top, --within, --rule and --where exclude each other; choose one");
    if (asked.count && !has_within && !has_rule)
        return rb_fail_usage("--count counts the pairs of --within, --rule or --where; add one");
    if (has_rule && (has_metric || asked.method == RB_FILTER))
        return rb_fail_usage("a rule measures no distance, so %s does not apply; leave it out",
                             has_metric ? "--metric" : "--kernel filter");
    if (has_rule) asked.mode = RB_KEEP_RULE;
    if (is_condensed && asked.b)
        return rb_fail_usage("--condensed is for one operand; leave it out, or leave out B");
    if (is_condensed && rb_result_asked.rows.count >= 0)
        return rb_fail_usage("--condensed has no rows to choose from; leave out --rows");
    if (is_condensed) asked.mode = RB_KEEP_CONDENSED;
    if (asked.top > 0) asked.mode = RB_KEEP_TOP;
    if (has_within) asked.mode = RB_KEEP_WITHIN;
    return RB_OK;
}

static rb_status run(const rb_call *call) {
    asked.a = call->operands[0];
    asked.b = call->operand_count > 1 ? call->operands[1] : NULL;
    RB_TRY(choose_mode());
    bool has_rule = asked.mode == RB_KEEP_RULE;
    RB_TRY(rb_check_computing_options((asked.count ? RB_ONLY_COUNTS : 0) |
                                      (has_rule ? RB_EMITS_RECORDS : 0)));
    if (has_p && asked.metric != RB_MINKOWSKI)
        return rb_fail_usage("--p is the power of --metric minkowski; add that, or leave it out");
    if (asked.degrees && asked.metric != RB_HAVERSINE)
        return rb_fail_usage("--degrees is for --metric haversine; add that, or leave it out");
    if (asked.transpose_b && !asked.b)
        return rb_fail_usage("--transpose-b needs a second operand; with one, use --transpose-a");
    if (rb_run_asked.split == RB_SPLIT_INNER)
        return rb_fail_usage("--split inner is for products, since a distance is summed in one "
                             "fixed order; leave it out");
    if (asked.count && rb_run_asked.output && !rb_run_asked.resume)
        rb_warn("--count only prints a number, so %s is not written", rb_run_asked.output);
    if (asked.count && !rb_run_asked.output && (rb_run_asked.resume || rb_run_asked.time_limit))
        rb_warn("a count can continue only if it has -o NAME to keep its progress under");
    asked.memory = rb_run_asked.memory;
    rb_job job;
    return rb_compute(call, &job,
                      (has_rule ? rb_rule_open : rb_pairwise_open)(&asked, &rb_result_asked, &job));
}

const rb_command rb_command_pairwise = {
    .name = "pairwise",
    .usage = "A [B] -o OUT",
    .summary = "measure distances between rows, find the nearest, or test pairs by a rule",
    .details =
        "Compares each row of A with each row of B, or of A itself. Writes all the distances to\n"
        "OUT:/D, or only the nearest; those are exact, and no list is cut short. An operand is\n"
        "FILE or FILE:DATASET. Distances are f32 when every matrix is f32 or f16, and otherwise\n"
        "f64. dot is a similarity, so there the largest values are the nearest.\n",
    .examples =
        "  mpirun -n 4 rowblock pairwise vectors.h5 -o d.h5\n"
        "  rowblock pairwise in.h5:/query in.h5:/points --metric cosine --top 10 -o near.h5\n"
        "  rowblock pairwise hashes.h5 --metric bits --within 3 --count\n"
        "  rowblock pairwise blocks.h5 --where 'a[7] == b[9] && i != j' -o fits.h5\n",
    .least_operands = 1,
    .most_operands = 2,
    .options = {options, rb_computing_table, rb_placement_table},
    .run = run,
};
