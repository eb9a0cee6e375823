/* --verify for a product: streams the inputs and the result through the checks, within the job's
 * memory. */
#include "ops/product/checker.h"

#include "base/random.h"
#include "ops/product/product.h"

/* Whether a sum of products of three such values could overflow or underflow a double. */
RB_INLINE bool is_extreme(double value) {
    return (fabs(value) > 0x1p250) | ((fabs(value) < 0x1p-250) & (value != 0));
}

/* Subtracts the row's mean. A non-finite row becomes zeros, since its entries are checked
 * separately. Returns whether any value is extreme. */
RB_VECTORISED static bool centre_row(double *line, int64_t count, rb_row_summary stats) {
    int extreme = is_extreme(stats.spread);
    if (!stats.finite) memset(line, 0, count * sizeof *line);
    for (int64_t at = 0; at < count; at++) {
        line[at] = (line[at] - stats.mean.high) - stats.mean.low;
        extreme |= is_extreme(line[at]);
    }
    return extreme;
}

static rb_status read_centred(rb_checker *self, rb_input input, rb_span rows, rb_view *values) {
    rb_region *region = &self->region;
    const rb_row_summary *stats =
        region->sides[input].stats + (rows.first - region->sides[input].span.first);
    RB_TRY(rb_reading_read(&self->reading, region->job->inputs[input],
                           (rb_block){rows, region->depth}, self->values, values));
    bool extreme = false;
#pragma omp parallel for num_threads(region->threads) reduction(| : extreme) if (rows.count > 1)
    for (int64_t row = 0; row < rows.count; row++)
        extreme |= centre_row(self->values + row * values->cols, values->cols, stats[row]);
    region->needs_wide |= extreme;
    return RB_OK;
}

static rb_status read_weights(rb_checker *self) {
    rb_region *region = &self->region;
    const rb_job *job = region->job;
    rb_weighting weighting = rb_weighting_of(&job->params);
    rb_view stored;
    if (job->params.weights_per_column)
        RB_TRY(rb_reading_read(&self->reading, job->inputs[RB_WEIGHTS],
                               (rb_block){{0, 1}, region->depth}, self->values, &stored));
    for (int64_t at = 0; at < region->depth.count; at++) {
        double weight = job->params.weights_per_column ? self->values[at] : weighting.weight;
        region->weights_finite &= isfinite(weight) != 0;
        rb_region_set_factor(region, RB_WEIGHT, at,
                             isfinite(weight) ? (rb_wide)weight - weighting.shift : 0);
        region->needs_wide |= is_extreme(region->double_factors[RB_WEIGHT][at]);
    }
    return RB_OK;
}

/* Reads the sampled rows of an operand. Those that lie in the same chunks are read together. */
static rb_status read_lines(rb_checker *self, rb_input input) {
    const rb_side *side = &self->region.sides[input];
    int64_t depth = self->region.depth.count;
    int64_t chunk_rows = rb_operand_chunk(self->region.job->inputs[input]).rows;
    rb_span loaded = {0, 0};
    for (int line = 0; line < RB_LINES; line++) {
        int64_t row = side->lines[line];
        if (row >= rb_end(loaded)) {
            int64_t end = rb_min(rb_round_up(row + 1, chunk_rows), side->lines[RB_LINES - 1] + 1);
            loaded = (rb_span){row, rb_min(end - row, self->reading.most_cells / depth)};
            rb_view unused;
            RB_TRY(read_centred(self, input, loaded, &unused));
        }
        memcpy(side->line_values + line * depth, self->values + (row - loaded.first) * depth,
               depth * sizeof(double));
    }
    return RB_OK;
}

static rb_status add_side(rb_checker *self, rb_input input) {
    const rb_region *region = &self->region;
    rb_pieces bands = rb_reading_bands(&self->reading, region->job->inputs[input],
                                       region->sides[input].span, region->depth);
    for (int64_t band = 0; band < bands.count; band++) {
        rb_span rows = rb_piece(&bands, band).rows;
        rb_view values;
        RB_TRY(read_centred(self, input, rows, &values));
        rb_expect_add(region, input, values, rows.first);
    }
    return RB_OK;
}

static rb_status expect_own_part(rb_checker *self) {
    rb_region *region = &self->region;
    rb_pieces depths = rb_checker_depths(self);
    for (int64_t part = 0; part < depths.count; part++) {
        region->depth = rb_piece(&depths, part).cols;
        region->needs_wide = false;
        RB_TRY(read_weights(self));
        RB_TRY(read_lines(self, RB_A));
        RB_TRY(read_lines(self, RB_B));
        memset(region->probe_columns, 0, region->depth.count * sizeof *region->probe_columns);
        RB_TRY(add_side(self, RB_B));
        rb_expect_weigh(region);
        RB_TRY(add_side(self, RB_A));
    }
    return RB_OK;
}

static rb_status expect(rb_checker *self) {
    rb_region *region = &self->region;
    rb_side *sides = region->sides;
    int64_t probe_bytes = sides[RB_A].span.count * (int64_t)sizeof *region->probe_rows,
            line_bytes[2];
    for (rb_input input = RB_A; input <= RB_B; input++) {
        RB_TRY(rb_checker_summarise_rows(self, input));
        rb_choose_lines(sides[input].span, rb_random(~region->key, input), sides[input].lines);
        line_bytes[input] = sides[input].span.count * RB_LINES * (int64_t)sizeof(rb_reference);
        memset(sides[input].against_lines, 0, line_bytes[input]);
    }
    for (int64_t col = 0; col < sides[RB_B].span.count; col++) {
        double fraction = rb_random_fraction(region->key, col);
        region->probe[col] = fraction < 0.5 ? fraction - 1 : fraction;
    }
    memset(region->probe_rows, 0, probe_bytes);
    region->weights_finite = true;
    RB_TRY(rb_world_agree(self->world, expect_own_part(self)));

    int64_t all_finite = region->weights_finite;
    rb_world_reduce(self->world, &all_finite, 1, RB_MIN_INT64);
    region->weights_finite = all_finite;
    rb_checker_sum_over_ranks(self, region->probe_rows, probe_bytes);
    for (rb_input input = RB_A; input <= RB_B; input++)
        rb_checker_sum_over_ranks(self, sides[input].against_lines, line_bytes[input]);
    return RB_OK;
}

static rb_status judge_own_rows(rb_checker *self) {
    const rb_region *region = &self->region;
    const rb_job *job = region->job;
    rb_span rows = rb_tiling_part((rb_tiling){region->sides[RB_A].span, 1, self->world->size},
                                  self->world->rank);
    rb_pieces bands = rb_reading_bands(&self->reading, job->init.source ? job->init : self->result,
                                       rows, region->sides[RB_B].span);
    for (int64_t band = 0; band < bands.count; band++) {
        rb_block block = rb_piece(&bands, band), in_file = block;
        in_file.rows.first -= job->rows.first;
        rb_view result, init = {0};
        RB_TRY(rb_reading_read(&self->reading, self->result, in_file, self->values, &result));
        if (job->init.source)
            RB_TRY(rb_reading_read(&self->reading, job->init, block, self->init_values, &init));
        memset(self->totals, 0, block.rows.count * sizeof *self->totals);
        RB_TRY(rb_judge_block(region, block, result, init, self->totals, &self->verdict));
        for (int64_t row = 0; row < block.rows.count; row++)
            RB_TRY(rb_judge_row(region, block.rows.first + row, &self->totals[row]));
    }
    return RB_OK;
}

static rb_status check_regions(rb_checker *self) {
    rb_region *region = &self->region;
    rb_block all = {region->job->rows, {0, region->job->n}};
    rb_shape side = {self->reading.most_side, self->reading.most_side};
    rb_pieces regions = rb_pieces_of(rb_block_within(all, all), side, 1);
    for (int64_t index = 0; index < regions.count; index++) {
        rb_block block = rb_piece(&regions, index);
        region->sides[RB_A].span = (rb_span){all.rows.first + block.rows.first, block.rows.count};
        region->sides[RB_B].span = block.cols;
        region->key = rb_random(region->key, index);
        RB_TRY(expect(self));
        RB_TRY(rb_world_agree(self->world, judge_own_rows(self)));
    }
    return RB_OK;
}

rb_status rb_check_product(rb_check *check) {
    rb_checker self = {
        .world = check->world,
        .region = {.job = check->job, .threads = check->resources->threads, .key = check->key}};
    rb_status status = rb_world_agree(check->world, rb_checker_open(&self, check));
    if (status == RB_OK) status = check_regions(&self);
    rb_checker_close(&self);
    check->verdict = self.verdict;
    return status;
}
