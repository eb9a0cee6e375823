/* Finds the two nearest neighbours of points on a line, on one rank.
 *
 *   cc neighbours.c $(pkg-config --cflags --libs rowblock) */
#include <rowblock.h>

#include <stdio.h>

enum { POINTS = 1000, K = 2 };

static bool is_right(const rb_results *found) {
    const int64_t *index = (const int64_t *)found->arrays[0].data;
    const float *distance = (const float *)found->arrays[1].data;
    for (int64_t i = 1; i + 1 < POINTS; i++)
        if (index[K * i] != i - 1 || index[K * i + 1] != i + 1 || distance[K * i] != 5)
            return false;
    return true;
}

int main(void) {
    static float values[POINTS][2];
    for (int i = 0; i < POINTS; i++) {
        values[i][0] = 3 * (float)i;
        values[i][1] = 4 * (float)i;
    }
    rb_matrix points = rb_array(values, RB_F32, POINTS, 2);
    rb_pairwise_options options = rb_pairwise_defaults();
    options.keep = "top=2";
    static rb_results found;

    rb_context *ctx;
    rb_status status = rb_context_create(NULL, &ctx);
    if (status == RB_OK) status = rb_pairwise(ctx, &points, NULL, &options, NULL, &found);
    bool has_passed = status == RB_OK && is_right(&found);
    puts(status != RB_OK ? rb_context_message(ctx) : has_passed ? "right" : "wrong");
    rb_results_free(&found);
    rb_context_destroy(ctx);
    return !has_passed;
}
