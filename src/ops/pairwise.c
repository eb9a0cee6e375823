#include "ops/job_setup.h"

/* A dataset that is compared with its own transpose gets two sources where the inspection may
 * change how the rows of each are read. */
static rb_status part_operands(const rb_pairwise_options *options, rb_job *job) {
    rb_operand *inputs = job->inputs;
    bool is_shared = inputs[RB_A].source == inputs[RB_B].source && !rb_job_has_one_operand(job);
    if (!is_shared || !(options->degrees || options->metric == RB_CORRELATION)) return RB_OK;
    return rb_operand_open(job, options->b, options->transpose_b, &inputs[RB_B]);
}

static rb_status check_shapes(const rb_job *job) {
    rb_shape a = rb_operand_shape(job->inputs[RB_A]), b = rb_operand_shape(job->inputs[RB_B]);
    if (a.cols == b.cols) return RB_OK;
    return rb_fail("A (%s) has %s but B (%s) has %" PRId64 "; rows are compared, so the counts "
                   "must match: check --transpose-a and --transpose-b",
                   job->inputs[RB_A].source->name, rb_count_text(a.cols, "column").text,
                   job->inputs[RB_B].source->name, b.cols);
}

static rb_status check_words(const rb_job *job) {
    const rb_source *a = job->inputs[RB_A].source, *b = job->inputs[RB_B].source;
    const rb_source *floats = rb_type_is_float(a->type) ? a : b;
    if (rb_type_is_float(floats->type))
        return rb_fail("bits compares the stored bits of integers, but %s holds floats (%s); "
                       "--metric hamming counts the columns that differ",
                       floats->name, rb_type_name(floats->type));
    if (rb_type_size(a->type) == rb_type_size(b->type)) return RB_OK;
    return rb_fail("bits compares integers at their stored width, but %s is %s and %s is %s; store "
                   "both in one type",
                   a->name, rb_type_name(a->type), b->name, rb_type_name(b->type));
}

/* GeoJSON and most maps put the longitude first, and the numbers alone may not show it. */
static rb_status check_latitude_is_first(const rb_job *job, rb_operand places) {
    rb_names *names = rb_operand_names(places, RB_COL_NAMES);
    const char *name;
    if (!names || job->by_position) return RB_OK;
    RB_TRY(names->get(names, 0, &name));
    if (strcasestr(name, "lat") || !(strcasestr(name, "lon") || strcasestr(name, "lng")))
        return RB_OK;
    return rb_fail("the first column of %s is named '%s', but haversine takes the latitude first; "
                   "swap the columns, or add --by-position if the name is wrong",
                   places.source->name, name);
}

static rb_status check_metric(const rb_job *job) {
    rb_metric metric = job->params.metric;
    const char *name = job->inputs[RB_A].source->name;
    rb_shape shape = rb_operand_shape(job->inputs[RB_A]);
    if (metric == RB_BITS) return check_words(job);
    if (metric == RB_HAVERSINE && shape.cols != 2)
        return rb_fail("haversine needs two columns, latitude and longitude, but %s has "
                       "%" PRId64 "%s",
                       name, shape.cols, shape.rows == 2 ? "; try --transpose-a" : "");
    for (rb_input input = RB_A; input <= RB_B && metric == RB_HAVERSINE; input++)
        RB_TRY(check_latitude_is_first(job, job->inputs[input]));
    bool divides = rb_metric_preparation(metric) != RB_AS_STORED || metric == RB_HAMMING;
    if (shape.cols == 0 && divides)
        return rb_fail("%s has no columns, so %s has nothing to compare; check --transpose-a", name,
                       rb_metric_name(metric));
    return RB_OK;
}

/* Three of Minkowski's distances have faster kernels. From p = 2^60 on, nothing but the largest
 * difference shows in a double. */
static rb_metric simplest_metric(rb_metric metric, double p) {
    if (metric != RB_MINKOWSKI) return metric;
    if (p == 1) return RB_CITYBLOCK;
    if (p == 2) return RB_EUCLIDEAN;
    return p >= 0x1p60 ? RB_CHEBYSHEV : RB_MINKOWSKI;
}

static rb_status choose_method(rb_job *job, rb_method method) {
    job->params.method = method;
    bool suits =
        rb_keep_searches(job->params.selection) && rb_metric_has(job->params.metric, RB_FILTERS);
    if (method != RB_FILTER || suits) return RB_OK;
    return rb_fail_usage("--kernel filter is for --top and --within under euclidean, sqeuclidean, "
                         "cosine, correlation and dot; leave it out");
}

rb_status rb_pairwise_open(const rb_pairwise_options *options, const rb_result_options *result,
                           rb_job *job) {
    *job = rb_job_new("pairwise", "/D", &rb_kernel_pairwise, result);
    rb_kernel_params *params = &job->params;
    params->metric = simplest_metric(options->metric, options->p);
    params->p = options->p;
    params->in_degrees = options->degrees;
    params->selection =
        (rb_selection){.mode = options->mode,
                       .sign = rb_metric_has(params->metric, RB_SIMILARITY) ? -1 : 1,
                       .one_operand = !options->b};
    job->places = options->top;
    job->counts_only = options->count;
    RB_TRY(choose_method(job, options->method));
    RB_TRY(rb_job_open_pair(job, options));
    RB_TRY(part_operands(options, job));
    RB_TRY(check_shapes(job));
    RB_TRY(check_metric(job));
    RB_TRY(rb_job_settle(job, result, rb_job_natural_type(job),
                         options->mode == RB_KEEP_ALL && rb_job_has_one_operand(job)));
    params->selection.top = rb_min(options->top, job->n);
    double within = params->result_type == RB_F32 ? (float)options->within : options->within;
    params->selection.limit = params->selection.sign * within;
    RB_TRY(rb_job_describe_pair(job, options, NULL));
    if (options->degrees) return rb_signature_add(&job->signature, "--degrees", "given");
    if (!rb_metric_normalises(params->metric)) return RB_OK;
    return rb_signature_add(&job->signature, RB_FORMULA " of the metric",
                            "half the squared distance of the unit rows");
}
