#include "ops/product/checker.h"

#include "base/memory.h"

#include <stdlib.h>

static void take_buffers(rb_checker *self, rb_arena *arena) {
    rb_region *region = &self->region;
    int64_t side = self->reading.most_side, depth = region->most_depth;
    for (rb_input input = RB_A; input <= RB_B; input++) {
        RB_TAKE(arena, region->sides[input].stats, side);
        RB_TAKE(arena, region->sides[input].line_values, RB_LINES * depth);
        RB_TAKE(arena, region->sides[input].against_lines, RB_LINES * side);
    }
    for (int factor = 0; factor < RB_FACTORS; factor++) {
        RB_TAKE(arena, region->wide_factors[factor], depth);
        RB_TAKE(arena, region->double_factors[factor], depth);
    }
    RB_TAKE(arena, region->probe, side);
    RB_TAKE(arena, region->probe_columns, depth);
    RB_TAKE(arena, region->probe_rows, side);
    RB_TAKE(arena, self->row_sums, side);
    RB_TAKE(arena, self->totals, side);
    RB_TAKE(arena, self->values, self->reading.most_cells);
    RB_TAKE(arena, self->init_values, self->reading.most_cells);
}

rb_status rb_checker_open(rb_checker *self, const rb_check *check) {
    RB_TRY(rb_check_open(check, 0, &self->result));
    self->reading = rb_reading_of(check->job, self->result, check->resources);
    self->region.most_depth = self->reading.most_depth;
    rb_arena size = {0};
    take_buffers(self, &size);
    RB_TRY(rb_host_allocate(check->job->ctx, size.used, &self->memory));
    take_buffers(self, &(rb_arena){.memory = self->memory});
    return RB_OK;
}

void rb_checker_close(rb_checker *self) {
    free(self->memory);
    rb_source_close(self->result.source);
}

rb_pieces rb_checker_depths(const rb_checker *self) {
    rb_tiling shares = {{0, self->region.job->k}, self->reading.depth_grain, self->world->size};
    return rb_reading_depths(&self->reading, rb_tiling_part(shares, self->world->rank));
}

void rb_checker_sum_over_ranks(const rb_checker *self, void *sums, int64_t bytes) {
    rb_world_reduce(self->world, sums, (int)(bytes / (int64_t)sizeof(rb_wide)), RB_SUM_LONG_DOUBLE);
}
