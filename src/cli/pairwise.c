#include "cli/command.h"

#include "base/context.h"
#include "ops/pairwise/pairwise.h"
#include "ops/rule/rule.h"
#include "sinks/table.h"

#include <strings.h>

static rb_pairwise_options asked = {.p = 2};
static rb_rule_options rule;
static bool has_metric, has_p;

#define CHOICE(metric, name, ...) "|" #name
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
            return rb_fail_usage(rb_process, "%s takes %s, not '%s'; did you mean %s?",
                                 option->name, option->value, text, synonyms[at][1]);
    return rb_parse_choice(option, text);
}

static rb_status parse_p(const rb_option *option, const char *text) {
    double *p = option->target;
    return rb_is_real(text, p) && *p > 0 ? RB_OK
                                         : rb_fail_value(option, text, "a number above 0, or inf");
}

static rb_status fail_both(const char *one, const char *other) {
    return rb_fail_usage(rb_process, "%s and %s exclude each other; choose one", one, other);
}

static rb_status parse_sink(const rb_option *option, const char *text) {
    if (asked.kept.sink && asked.kept.sink != option->target)
        return fail_both(asked.kept.option, option->name);
    asked.kept = (rb_sink_choice){option->target, option->name, text};
    return RB_OK;
}

static rb_status parse_radius(const rb_option *option, const char *text) {
    double *radius = option->target;
    return rb_is_real(text, radius) && !isnan(*radius)
               ? RB_OK
               : rb_fail_value(option, text, "a radius that is a number, and no NaN");
}

static rb_status parse_text(const rb_option *option, const char *text) {
    const char **target = option->target;
    if (*target)
        return rb_fail_usage(rb_process, "%s is given twice; join the two with &&", option->name);
    *target = text;
    return RB_OK;
}

#define SINK_OPTION(name, value, help)                                                             \
    {"--" #name, value, parse_sink, (void *)&rb_sink_##name, help},

static const rb_option options[] = {
    {"--metric", &metrics[1], parse_metric, &asked.metric, "as in SciPy (euclidean)", &has_metric},
    {"--p", "P", parse_p, &asked.p, "the power of minkowski: above 0, or inf (2)", &has_p},
    {"--degrees", NULL, rb_parse_flag, &asked.degrees,
     "haversine's places are in degrees; its result stays in radians"},
    {"--within", "R", parse_radius, &asked.within,
     "the pairs no farther than R, to /pairs and /distance", &asked.has_within},
    RB_FOR_EACH_SINK(SINK_OPTION) /* --top and the others */
    {"--exclude-same", "GROUPS", rb_parse_path, &asked.groups,
     "a whole number for each row of A; rows of one group never pair"},
    {"--exclude-same-b", "GROUPS", rb_parse_path, &asked.groups_b, "the same for the rows of B"},
    {"--rule", "FILE", rb_parse_path, &rule.path,
     "the pairs that a rule keeps, to /pairs and /records"},
    {"--where", "EXPR", parse_text, &rule.where, "a rule of one keep line, such as 'a[0] < b[0]'"},
    {"--kernel", "auto|direct|filter", rb_parse_method, &asked.method,
     "direct tests every pair, with no filter or join; the answer is the same"},
    {"--transpose-a", NULL, rb_parse_flag, &asked.operands.transpose_a, "compare the columns of A"},
    {"--transpose-b", NULL, rb_parse_flag, &asked.operands.transpose_b, "compare the columns of B"},
    {0},
};

/* `selector` is the option that selects pairs, or NULL. */
static rb_status check_sink(const char *selector) {
    const char *option = asked.kept.option;
    int traits = asked.kept.sink->traits;
    if (selector && !(traits & (asked.has_within ? RB_TAKES_RADIUS : RB_TAKES_RULE)))
        return fail_both(option, selector);
    if (!selector && traits & RB_NEEDS_PAIRS)
        return rb_fail_usage(rb_process, "%s takes the pairs of --within%s", option,
                             traits & RB_TAKES_RULE ? ", --rule or --where; add one"
                                                    : "; add that");
    if (traits & RB_NEEDS_ONE_OPERAND && asked.operands.b)
        return rb_fail_usage(rb_process, "%s is for one operand; leave it out, or leave out B",
                             option);
    if (rb_run_asked.verify && asked.kept.sink->take && !asked.kept.sink->verify)
        return rb_fail_usage(rb_process, "%s has no check yet; leave out --verify", option);
    if (traits & RB_NEEDS_ALL_ROWS && rb_result_asked.rows.count >= 0)
        return rb_fail_usage(
            rb_process,
            "%s takes all rows together; run it as one job, with no --rows or job array", option);
    return RB_OK;
}

static rb_status check_groups(const char *of_rule) {
    if (!asked.groups && !asked.groups_b) return RB_OK;
    if (of_rule)
        return rb_fail_usage(
            rb_process,
            "--exclude-same is for distances; in %s, compare a column that holds the group",
            of_rule);
    if (asked.kept.sink ? !asked.kept.sink->take : !asked.has_within)
        return rb_fail_usage(rb_process,
                             "--exclude-same leaves pairs out, but %s holds them all; use it with "
                             "--top or --within, say",
                             asked.kept.sink ? asked.kept.option : "/D");
    if (!asked.operands.b && asked.groups_b)
        return rb_fail_usage(
            rb_process, "--exclude-same-b needs a second operand; with one, use --exclude-same");
    if (asked.operands.b && !(asked.groups && asked.groups_b))
        return rb_fail_usage(rb_process, "two operands need the groups of both; add %s",
                             asked.groups ? "--exclude-same-b for the rows of B"
                                          : "--exclude-same for the rows of A");
    return RB_OK;
}

static rb_status check_mode(void) {
    const char *of_rule = rule.path ? "--rule" : rule.where ? "--where" : NULL;
    if (rule.path && rule.where) return fail_both("--rule", "--where");
    if (of_rule && asked.has_within) return fail_both("--within", of_rule);
    if (of_rule && (has_metric || asked.method == RB_FILTER))
        return rb_fail_usage(rb_process,
                             "a rule measures no distance, so %s does not apply; leave it out",
                             has_metric ? "--metric" : "--kernel filter");
    RB_TRY(check_groups(of_rule));
    return asked.kept.sink ? check_sink(asked.has_within ? "--within" : of_rule) : RB_OK;
}

static rb_status run(const rb_call *call) {
    asked.operands.a = call->operands[0];
    asked.operands.b = call->operand_count > 1 ? call->operands[1] : NULL;
    RB_TRY(check_mode());
    bool has_rule = rule.path || rule.where, counts = asked.kept.sink == &rb_sink_count;
    RB_TRY(rb_check_computing_options((counts ? RB_ONLY_COUNTS : 0) |
                                      (has_rule ? RB_EMITS_RECORDS : 0)));
    if (has_p && asked.metric != RB_MINKOWSKI)
        return rb_fail_usage(rb_process,
                             "--p is the power of --metric minkowski; add that, or leave it out");
    if (asked.degrees && asked.metric != RB_HAVERSINE)
        return rb_fail_usage(rb_process,
                             "--degrees is for --metric haversine; add that, or leave it out");
    if (asked.operands.transpose_b && !asked.operands.b)
        return rb_fail_usage(rb_process,
                             "--transpose-b needs a second operand; with one, use --transpose-a");
    RB_TRY(rb_refuse_layers("a distance is summed in one fixed order"));
    if (counts && rb_run_asked.output && !rb_run_asked.resume)
        rb_warn(rb_process, "--count only prints a number, so %s is not written",
                rb_run_asked.output);
    if (counts && !rb_run_asked.output && (rb_run_asked.resume || rb_run_asked.time_limit))
        rb_warn(rb_process,
                "a count can continue only if it has -o NAME to keep its progress under");
    rb_job job;
    if (!has_rule)
        return rb_compute(call, &job, rb_pairwise_open(rb_process, &asked, &rb_result_asked, &job));
    rule = (rb_rule_options){asked.operands, asked.kept, rule.path, rule.where, asked.method};
    return rb_compute(call, &job, rb_rule_open(rb_process, &rule, &rb_result_asked, &job));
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
