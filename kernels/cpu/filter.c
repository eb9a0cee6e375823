/* The filter on the CPU: OpenBLAS multiplies f32 rows, a block at a time, and each thread searches
 * its block while that is still in its cache. */
#include "kernels/cpu/cpu.h"

#include <cblas.h>

enum { BLOCK_ROWS = 256, BLOCK_COLS = 512, STRETCH = 64 };

/* A block of B meets this many rows while it is in the core's own cache. */
enum { BAND_ROWS = 4 * BLOCK_ROWS };

rb_status rb_cpu_round_rows(rb_device *device, const rb_filter *filter, bool of_b) {
    const rb_filter_side *side = of_b ? &filter->b : &filter->a;
    rb_view rough = side->rough;
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, rough))
    for (int64_t place = 0; place < rough.rows; place++) {
        int64_t source;
        double gain = rb_filter_enter_row(filter, of_b, place, &source);
        float *line = (float *)rough.data + place * rough.row_stride;
        for (int64_t col = 0; col < rough.cols; col++)
            line[col] = gain == 0 ? 0 : (float)(gain * rb_filter_entry(filter, side, source, col));
    }
    return RB_OK;
}

static void add_survivor(const rb_filter *filter, int64_t row, int64_t place, float score) {
    if (rb_filter_leaves_out(filter, row, place)) return;
    if (filter->counts[row] >= filter->values.cols) {
        filter->counts[row] = (int32_t)filter->values.cols + 1;
        filter->a.levels[row] = INFINITY;
        return;
    }
    int64_t at = rb_view_at(filter->values, row, filter->counts[row]++);
    filter->columns[at] = (int32_t)place;
    if (filter->scores) filter->scores[at] = score;
}

RB_VECTORISED static void sift_line(const rb_filter *filter, int64_t row, rb_span places,
                                    const float *products) {
    const float *offsets = filter->b.levels + places.first;
    for (int64_t first = 0; first < places.count; first += STRETCH) {
        int64_t end = rb_min(first + STRETCH, places.count);
        float threshold = filter->a.levels[row];
        int reaches = 0;
        for (int64_t at = first; at < end; at++) reaches |= products[at] + offsets[at] >= threshold;
        for (int64_t at = first; at < end && reaches; at++)
            if (products[at] + offsets[at] >= threshold)
                add_survivor(filter, row, places.first + at, products[at] + offsets[at]);
    }
}

static void sift_block(const rb_filter *filter, rb_span rows, rb_span places) {
    _Alignas(64) float products[BLOCK_ROWS * BLOCK_COLS];
    rb_view a = rb_view_rows(filter->a.rough, rows), b = rb_view_rows(filter->b.rough, places);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)a.rows, (int)b.rows, (int)a.cols, 1,
                a.data, (int)a.row_stride, b.data, (int)b.row_stride, 0, products, (int)b.rows);
    for (int64_t row = 0; row < rows.count; row++)
        sift_line(filter, rows.first + row, places, products + row * b.rows);
}

static void sift_band(const rb_filter *filter, rb_span rows, rb_span places) {
    rb_tiling blocks = {rows, 1, rb_ceil_div(rows.count, BLOCK_ROWS)};
    int64_t first = places.first;
    if (filter->selection.is_upper)
        first = rb_max(first, filter->block.rows.first + rows.first - filter->block.cols.first);
    for (; first < rb_end(places); first += BLOCK_COLS) {
        rb_span part = {first, rb_min(BLOCK_COLS, rb_end(places) - first)};
        for (int64_t block = 0; block < blocks.parts; block++)
            sift_block(filter, rb_tiling_part(blocks, block), part);
    }
}

rb_status rb_cpu_sift(rb_device *device, const rb_filter *filter, rb_span places) {
    int64_t rows = rb_filter_rows(filter);
    /* A triangle's bands differ in length, so the threads need more of them. */
    int64_t height = filter->selection.is_upper ? BLOCK_ROWS : BAND_ROWS;
    int64_t parts = rb_round_up(rb_ceil_div(rows, height), device->threads);
    rb_tiling bands = {{0, rows}, 1, rb_min(parts, rows)};
    rb_cpu_enter_blas(1);
#pragma omp parallel for schedule(dynamic) num_threads(device->threads)
    for (int64_t band = 0; band < bands.parts; band++)
        sift_band(filter, rb_tiling_part(bands, band), places);
    rb_cpu_leave_blas(device);
    return RB_OK;
}

/* Quickselect: the value at index `rank` in descending order. Reorders the values. */
static float select_value(float *values, int64_t count, int64_t rank) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        float pivot = values[low + (high - low) / 2];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] > pivot) left++;
            while (values[right] < pivot) right--;
            if (left > right) break;
            float kept = values[left];
            values[left++] = values[right];
            values[right--] = kept;
        }
        if (right < rank) low = left;
        if (rank < left) high = right;
    }
    return values[rank];
}

static void prune_row(const rb_filter *filter, int64_t row) {
    int64_t count = filter->counts[row], start = rb_view_at(filter->values, row, 0);
    if (count < rb_filter_keeps(filter) || count > filter->values.cols) return;
    float *spare = rb_filter_spare_line(filter, row);
    for (int64_t at = 0; at < count; at++) spare[at] = rb_filter_least_score(filter, start + at);
    float least = select_value(spare, count, rb_filter_keeps(filter) - 1);
    float *threshold = &filter->a.levels[row];
    *threshold = fmaxf(*threshold, rb_threshold_for_survivor(least, filter->a.margins[row]));

    int64_t to = start;
    for (int64_t from = start; from < start + count; from++) {
        filter->columns[to] = filter->columns[from];
        filter->scores[to] = filter->scores[from];
        to += filter->scores[from] >= *threshold;
    }
    filter->counts[row] = (int32_t)(to - start);
}

rb_status rb_cpu_prune(rb_device *device, const rb_filter *filter) {
#pragma omp parallel for schedule(dynamic, 64) num_threads(device->threads)
    for (int64_t row = 0; row < rb_filter_rows(filter); row++) prune_row(filter, row);
    return RB_OK;
}
