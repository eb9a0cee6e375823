/* Streams the inputs and the result past the checks, within the job's memory. */
#include "verify/verify.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "io/hdf5_source.h"
#include "verify/region.h"

#include <stdlib.h>
#include <time.h>

/* Sums over a row, about its first entry, so that a large offset does not cancel. */
typedef struct {
    rb_wide sum, squares, not_finite;
} row_survey;

typedef struct {
    const rb_world *world;
    rb_region region;
    rb_operand result;
    int64_t most_side, most_depth, most_cells;
    int readers;
    double *values, *init_values;
    row_survey *surveys;
    rb_row_total *totals;
    rb_verdict verdict;
} checker;

static void take_buffers(checker *self, rb_arena *arena) {
    rb_region *region = &self->region;
    int64_t side = self->most_side, depth = self->most_depth;
#define TAKE(pointer, count)                                                                       \
    ((pointer) = rb_arena_take(arena, (count) * (int64_t)sizeof *(pointer)))
    for (rb_input input = RB_A; input <= RB_B; input++) {
        TAKE(region->sides[input].facts, side);
        TAKE(region->sides[input].line_values, RB_LINES * depth);
        TAKE(region->sides[input].against_lines, RB_LINES * side);
    }
    for (int factor = 0; factor < RB_FACTORS; factor++) {
        TAKE(region->wide_factors[factor], depth);
        TAKE(region->double_factors[factor], depth);
    }
    TAKE(region->probe, side);
    TAKE(region->probe_columns, depth);
    TAKE(region->probe_rows, side);
    TAKE(self->surveys, side);
    TAKE(self->totals, side);
    TAKE(self->values, self->most_cells);
    TAKE(self->init_values, self->most_cells);
}

/* The sides, the depth, the blocks and the readers each get about a fifth of the memory. */
static void choose_sizes(checker *self, const rb_resources *resources) {
    const rb_job *job = self->region.job;
    const rb_operand operands[] = {job->inputs[RB_A], job->inputs[RB_B], job->init, self->result};
    int64_t fifth = resources->host_bytes / 5, longest = rb_max(job->rows.count, job->n);
    self->most_side = rb_clamp(rb_min(fifth / 512, longest), 1, 1 << 18);
    self->most_depth = rb_clamp(rb_min(fifth / 208, job->k), 1, RB_MOST_DOUBLE_TERMS);
    self->most_cells = rb_clamp(rb_min(fifth / 16, longest * rb_max(longest, job->k)),
                                rb_max(self->most_depth, self->most_side), 1 << 21);
    int64_t reader_bytes = 1;
    for (int i = 0; i < RB_COUNT(operands); i++)
        if (operands[i].source)
            reader_bytes =
                rb_max(reader_bytes, rb_operand_reader_bytes(operands[i], self->most_cells));
    self->readers = (int)rb_clamp(fifth / reader_bytes, 1, resources->threads);
}

static rb_status read_into(checker *self, rb_operand operand, rb_block block, double *buffer,
                           rb_view *values) {
    *values = rb_view_dense(buffer, RB_F64, block.rows.count, block.cols.count);
    return rb_operand_read_doubles(operand, block, *values, self->readers);
}

/* Blocks of whole lines, which the buffers hold. */
static rb_pieces bands_of(const checker *self, rb_span rows, rb_span cols) {
    return rb_pieces_of((rb_block){rows, cols}, (rb_shape){1, 1}, self->most_cells);
}

/* This rank's part of the depth, in the parts that the buffers hold. */
static rb_pieces own_depths(const checker *self) {
    rb_span own = rb_share(self->region.job->k, self->world->size, self->world->rank);
    return rb_pieces_of((rb_block){{0, 1}, own}, (rb_shape){1, 1}, self->most_depth);
}

static void survey_band(checker *self, const rb_side *side, rb_view values, int64_t first) {
    bool centred = self->region.job->recipe.centred;
#pragma omp parallel for num_threads(self->region.threads)
    for (int64_t row = 0; row < values.rows; row++) {
        int64_t place = first + row - side->span.first;
        row_survey survey = self->surveys[place];
        for (int64_t at = 0; at < values.cols; at++) {
            double value = ((const double *)values.data)[row * values.cols + at];
            if (!isfinite(value)) {
                survey.not_finite = 1;
            } else if (centred) {
                rb_wide offset = (rb_wide)value - side->facts[place].mean.high;
                survey.sum += offset;
                survey.squares += offset * offset;
            }
        }
        self->surveys[place] = survey;
    }
}

static rb_status survey_own_part(checker *self, rb_input input) {
    const rb_job *job = self->region.job;
    const rb_side *side = &self->region.sides[input];
    rb_operand operand = job->inputs[input];
    rb_view values;
    if (!job->recipe.centred && !rb_type_is_float(operand.source->type)) return RB_OK;
    if (job->recipe.centred && job->k > 0) {
        RB_TRY(read_into(self, operand, (rb_block){side->span, {0, 1}}, self->values, &values));
        for (int64_t row = 0; row < values.rows; row++)
            side->facts[row].mean.high = isfinite(self->values[row]) ? self->values[row] : 0;
    }
    rb_pieces depths = own_depths(self);
    for (int64_t part = 0; part < depths.count; part++) {
        rb_pieces bands = bands_of(self, side->span, rb_piece(&depths, part).cols);
        for (int64_t band = 0; band < bands.count; band++) {
            rb_block block = rb_piece(&bands, band);
            RB_TRY(read_into(self, operand, block, self->values, &values));
            survey_band(self, side, values, block.rows.first);
        }
    }
    return RB_OK;
}

static void sum_over_ranks(const checker *self, void *sums, int64_t bytes) {
    rb_world_reduce(self->world, sums, (int)(bytes / (int64_t)sizeof(rb_wide)), RB_SUM_LONG_DOUBLE);
}

static rb_status find_facts(checker *self, rb_input input) {
    const rb_side *side = &self->region.sides[input];
    int64_t rows = side->span.count, k = rb_max(self->region.job->k, 1);
    memset(side->facts, 0, rows * sizeof *side->facts);
    memset(self->surveys, 0, rows * sizeof *self->surveys);
    RB_TRY(rb_world_agree(self->world, survey_own_part(self, input)));
    sum_over_ranks(self, self->surveys, rows * (int64_t)sizeof *self->surveys);
    for (int64_t row = 0; row < rows; row++) {
        rb_wide pivot = side->facts[row].mean.high, offset = self->surveys[row].sum / k;
        double high = (double)(pivot + offset);
        side->facts[row] = (rb_row_facts){.finite = false};
        if (self->surveys[row].not_finite != 0) continue;
        side->facts[row] = (rb_row_facts){
            .finite = true,
            .mean = {high, (double)((pivot - high) + offset)},
            .spread = (double)sqrtl(fmaxl(0, self->surveys[row].squares / k - offset * offset)),
        };
    }
    return RB_OK;
}

/* Whether three such factors, and their sums, could leave the range of a double. */
RB_INLINE bool is_extreme(double value) {
    return (fabs(value) > 0x1p250) | ((fabs(value) < 0x1p-250) & (value != 0));
}

/* A row that is not finite becomes zeros, since its entries are judged apart. Returns whether
 * anything is extreme. */
RB_VECTORISED static bool centre_row(double *line, int64_t count, rb_row_facts facts) {
    int extreme = is_extreme(facts.spread);
    if (!facts.finite) memset(line, 0, count * sizeof *line);
    for (int64_t at = 0; at < count; at++) {
        line[at] = (line[at] - facts.mean.high) - facts.mean.low;
        extreme |= is_extreme(line[at]);
    }
    return extreme;
}

static rb_status read_centred(checker *self, rb_input input, rb_span rows, double *buffer,
                              rb_view *values) {
    rb_region *region = &self->region;
    const rb_row_facts *facts =
        region->sides[input].facts + (rows.first - region->sides[input].span.first);
    RB_TRY(read_into(self, region->job->inputs[input], (rb_block){rows, region->depth}, buffer,
                     values));
    bool extreme = false;
#pragma omp parallel for num_threads(region->threads) reduction(| : extreme) if (rows.count > 1)
    for (int64_t row = 0; row < rows.count; row++)
        extreme |= centre_row(buffer + row * values->cols, values->cols, facts[row]);
    region->needs_wide |= extreme;
    return RB_OK;
}

static rb_status read_weights(checker *self) {
    rb_region *region = &self->region;
    const rb_job *job = region->job;
    rb_view stored;
    if (job->recipe.has_weight_vector)
        RB_TRY(read_into(self, job->inputs[RB_WEIGHTS], (rb_block){{0, 1}, region->depth},
                         self->values, &stored));
    for (int64_t at = 0; at < region->depth.count; at++) {
        double weight = job->recipe.has_weight_vector ? self->values[at] : job->recipe.weight;
        region->weights_finite &= isfinite(weight) != 0;
        rb_region_set_factor(region, RB_WEIGHT, at,
                             isfinite(weight) ? (rb_wide)weight - job->recipe.shift : 0);
        region->needs_wide |= is_extreme(region->double_factors[RB_WEIGHT][at]);
    }
    return RB_OK;
}

static rb_status add_side(checker *self, rb_input input) {
    const rb_region *region = &self->region;
    rb_pieces bands = bands_of(self, region->sides[input].span, region->depth);
    for (int64_t band = 0; band < bands.count; band++) {
        rb_span rows = rb_piece(&bands, band).rows;
        rb_view values;
        RB_TRY(read_centred(self, input, rows, self->values, &values));
        rb_expect_add(region, input, values, rows.first);
    }
    return RB_OK;
}

static rb_status expect_own_part(checker *self) {
    rb_region *region = &self->region;
    rb_pieces depths = own_depths(self);
    for (int64_t part = 0; part < depths.count; part++) {
        region->depth = rb_piece(&depths, part).cols;
        region->needs_wide = false;
        RB_TRY(read_weights(self));
        rb_view unused;
        for (rb_input input = RB_A; input <= RB_B; input++)
            for (int line = 0; line < RB_LINES; line++)
                RB_TRY(read_centred(self, input, (rb_span){region->sides[input].lines[line], 1},
                                    region->sides[input].line_values + line * region->depth.count,
                                    &unused));
        memset(region->probe_columns, 0, region->depth.count * sizeof *region->probe_columns);
        RB_TRY(add_side(self, RB_B));
        rb_expect_weigh(region);
        RB_TRY(add_side(self, RB_A));
    }
    return RB_OK;
}

/* One line falls at random in each quarter of the side. */
static void choose_lines(rb_side *side, uint64_t key) {
    for (int line = 0; line < RB_LINES; line++) {
        double place = (line + rb_random_fraction(key, line)) / RB_LINES * (double)side->span.count;
        side->lines[line] = side->span.first + rb_min((int64_t)place, side->span.count - 1);
    }
}

static rb_status expect(checker *self) {
    rb_region *region = &self->region;
    rb_side *sides = region->sides;
    int64_t probe_bytes = sides[RB_A].span.count * (int64_t)sizeof *region->probe_rows,
            line_bytes[2];
    for (rb_input input = RB_A; input <= RB_B; input++) {
        RB_TRY(find_facts(self, input));
        choose_lines(&sides[input], rb_random(~region->key, input));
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
    sum_over_ranks(self, region->probe_rows, probe_bytes);
    for (rb_input input = RB_A; input <= RB_B; input++)
        sum_over_ranks(self, sides[input].against_lines, line_bytes[input]);
    return RB_OK;
}

static rb_status judge_own_rows(checker *self) {
    const rb_region *region = &self->region;
    const rb_job *job = region->job;
    rb_span rows =
        rb_grid_part((rb_grid){region->sides[RB_A].span, 1, self->world->size}, self->world->rank);
    rb_pieces bands = bands_of(self, rows, region->sides[RB_B].span);
    for (int64_t band = 0; band < bands.count; band++) {
        rb_block block = rb_piece(&bands, band), in_file = block;
        in_file.rows.first -= job->rows.first;
        rb_view result, init = {0};
        RB_TRY(read_into(self, self->result, in_file, self->values, &result));
        if (job->init.source) RB_TRY(read_into(self, job->init, block, self->init_values, &init));
        memset(self->totals, 0, block.rows.count * sizeof *self->totals);
        RB_TRY(rb_judge_block(region, block, result, init, self->totals, &self->verdict));
        for (int64_t row = 0; row < block.rows.count && rb_region_is_probed(region); row++)
            RB_TRY(rb_judge_row(region, block.rows.first + row, &self->totals[row]));
    }
    return RB_OK;
}

static rb_status check_regions(checker *self) {
    rb_region *region = &self->region;
    rb_block all = {region->job->rows, {0, region->job->n}};
    rb_shape side = {self->most_side, self->most_side};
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

static rb_status prepare(checker *self, const char *path, const rb_resources *resources,
                         void **memory) {
    RB_TRY(
        rb_hdf5_source_open(path, self->region.job->dataset, RB_FIND_MATRIX, &self->result.source));
    choose_sizes(self, resources);
    rb_arena size = {0};
    take_buffers(self, &size);
    RB_TRY(rb_host_allocate(size.used, memory));
    take_buffers(self, &(rb_arena){.memory = *memory});
    return RB_OK;
}

rb_status rb_verify(const rb_world *world, const rb_job *job, const char *result_path,
                    const rb_resources *resources) {
    double started = rb_now();
    /* A new key for each run, so that no fault can hide from every run in the same place. */
    uint64_t key = rb_random((uint64_t)time(NULL), (uint64_t)(started * 1e9));
    rb_world_broadcast(world, &key, sizeof key, 0);
    checker self = {.world = world,
                    .region = {.job = job, .threads = resources->threads, .key = key}};
    void *memory = NULL;
    rb_status status = rb_world_agree(world, prepare(&self, result_path, resources, &memory));
    if (status == RB_OK) status = check_regions(&self);
    free(memory);
    rb_source_close(self.result.source);
    if (status == RB_ERROR_VERIFY)
        rb_set_message("--verify failed, and the result is discarded: %s. Run again; if it fails "
                       "again, suspect the GPU, the memory or the disk",
                       rb_message());
    RB_TRY(status);

    double worst[] = {self.verdict.worst_error, self.verdict.worst_share};
    rb_world_reduce(world, worst, RB_COUNT(worst), RB_MAX_DOUBLE);
    rb_note("verified in %s: the worst error is %.2g of its terms' total size, which is %.2g%% of "
            "the bound",
            rb_seconds_text(rb_now() - started).text, worst[0], 100 * worst[1]);
    return RB_OK;
}
