/* Results in the caller's memory. */
#include "api/call.h"

_Static_assert((int)RB_MOST_DATASETS <= (int)RB_MOST_RESULTS, "each dataset needs an array");

void rb_results_free(rb_results *results) {
    for (int at = 0; results && at < RB_MOST_RESULTS; at++) {
        if (!results->owned[at]) continue;
        free(results->owned[at]);
        results->owned[at] = NULL;
        results->arrays[at] = (rb_matrix){0};
    }
}

/* The addresses from an array's lowest entry to its highest. */
static rb_span extent_of(const rb_matrix *array) {
    if (array->location == RB_BY_CALLBACK || array->rows == 0 || array->cols == 0)
        return (rb_span){0};
    int64_t down = (array->rows - 1) * array->row_stride,
            across = (array->cols - 1) * array->col_stride;
    int64_t size = rb_type_size(array->type);
    return (rb_span){(intptr_t)array->data + (rb_min(down, 0) + rb_min(across, 0)) * size,
                     (llabs(down) + llabs(across) + 1) * size};
}

static bool overlap(const rb_matrix *one, const rb_matrix *other) {
    return rb_overlap(extent_of(one), extent_of(other)).count > 0;
}

static bool has_distinct_entries(const rb_matrix *array) {
    int64_t down = llabs(array->row_stride), across = llabs(array->col_stride);
    if (array->rows <= 1 || array->cols <= 1)
        return array->rows * array->cols <= 1 || (array->rows > 1 ? down : across) > 0;
    return (across > 0 && down >= across * array->cols) ||
           (down > 0 && across >= down * array->rows);
}

static rb_status check_place(const rb_api_call *call, const char *name, int index) {
    const rb_matrix *arrays = call->results->arrays, *own = &arrays[index];
    RB_TRY(rb_check_array(call->ctx, name, own));
    if (own->location == RB_BY_CALLBACK)
        return rb_fail_usage(call->ctx, "%s must lie in memory", name);
    if (own->location == RB_ON_GPU &&
        !rb_view_is_row_major(rb_named_matrix_of(call->ctx, name, own).matrix))
        return rb_fail_usage(call->ctx, "%s is on a GPU, so its rows must have no gaps", name);
    bool overlaps = !has_distinct_entries(own);
    for (int at = 0; at < index; at++) overlaps |= overlap(own, &arrays[at]);
    for (int at = 0; at < call->array_count; at++)
        overlaps |= overlap(own, &call->arrays[at].matrix);
    if (!overlaps) return RB_OK;
    return rb_fail_usage(call->ctx,
                         "%s overlaps itself or another array; give it memory of its own", name);
}

static rb_status provide(rb_api_call *call, const rb_dataset *dataset, int index) {
    rb_results *results = call->results;
    rb_matrix *array = &results->arrays[index];
    rb_matrix wanted = rb_array(NULL, dataset->type, dataset->shape.rows, dataset->shape.cols);
    rb_text name = rb_text_of("the array for %s", dataset->name);
    if (array->location == RB_NOWHERE && results->allocate) {
        *array = wanted;
        if (!results->allocate(results, index)) {
            *array = (rb_matrix){0};
            return rb_fail(call->ctx, "%s could not be allocated", name.text);
        }
    } else if (array->location == RB_NOWHERE) {
        RB_TRY(rb_host_allocate(call->ctx,
                                rb_cells(rb_block_of(dataset->shape)) * rb_type_size(dataset->type),
                                &wanted.data));
        results->owned[index] = wanted.data;
        *array = wanted;
    }
    if (array->type != wanted.type || array->rows != wanted.rows || array->cols != wanted.cols)
        return rb_fail_usage(call->ctx, "%s must be %" PRId64 " x %" PRId64 " of %s", name.text,
                             wanted.rows, wanted.cols, rb_type_name(wanted.type));
    return check_place(call, name.text, index);
}

static rb_status create(rb_memory_store *store, const rb_result *result) {
    rb_api_call *call = ((rb_results_store *)store)->call;
    call->results->count = result->count;
    for (int at = 0; at < result->count; at++) {
        RB_TRY(provide(call, &result->datasets[at], at));
        store->arrays[at] =
            rb_named_matrix_of(call->ctx, result->datasets[at].name, &call->results->arrays[at]);
        RB_TRY(rb_await_matrix(&store->arrays[at], call->options.stream));
    }
    return RB_OK;
}

rb_results_store rb_results_store_for(rb_api_call *call) {
    rb_results_store store = {rb_memory_store_empty(), call};
    store.memory.create = create;
    return store;
}
