/* The functions that take a `lane_type` are inlined, and so specialised for each type. */
#include "kernels/cpu/evaluator.h"

void rb_batch_start(rb_batch *batch, const rb_rule *rule, rb_program program) {
    int64_t steps = rule->programs[program].count, bytes = 2;
    int64_t room = (RB_MOST_NODES + RB_MOST_LANES) / rb_max(steps, 1);
    batch->program = program;
    batch->runs_over = room >= 2 * (int64_t)RB_JOIN_OVERRUN;
    batch->stride =
        (int)rb_min(batch->runs_over ? room / 8 * 8 : room, RB_MOST_LANES + RB_JOIN_OVERRUN);
    batch->most_lanes = batch->stride - (batch->runs_over ? RB_JOIN_OVERRUN : 0);
    for (int64_t step = 0; step < steps; step++)
        bytes = rb_max(bytes, rb_node_bytes(&rule->nodes[rule->programs[program].nodes[step]]));
    batch->lane_type = bytes == 2 ? RB_I16 : bytes == 4 ? RB_I32 : RB_I64;
    rb_batch_clear(batch);
}

RB_INLINE rb_whole get_whole(rb_type lane_type, const void *lanes, int64_t lane) {
    return rb_load_whole(lanes, lane_type, lane);
}

RB_INLINE void set_whole(rb_type lane_type, void *lanes, int64_t lane, rb_whole value) {
    rb_store_whole(lanes, lane_type, lane, value);
}

RB_INLINE rb_real get_real(rb_type lane_type, const void *lanes, int64_t lane) {
    return lane_type == RB_I64 ? ((const double *)lanes)[lane] : 0;
}

RB_INLINE void set_real(rb_type lane_type, void *lanes, int64_t lane, rb_real value) {
    if (lane_type == RB_I64) ((double *)lanes)[lane] = value;
}

RB_INLINE rb_whole bits_at(rb_type type, const void *data, int64_t at) {
    return rb_type_is_float(type) ? rb_bits_of(rb_load_entry(data, type, at))
                                  : rb_load_whole(data, type, at);
}

/* Segments are short, so with `runs_over` they are loaded in whole vectors, with no remainder loop.
 * The next segment overwrites the excess lanes. */
RB_INLINE void load_entries(rb_type lane_type, rb_type type, void *restrict out, rb_span lanes,
                            const void *data, int64_t first, int64_t step, bool runs_over) {
    if (!runs_over) {
        for (int64_t at = 0; at < lanes.count; at++)
            set_whole(lane_type, out, lanes.first + at, bits_at(type, data, first + at * step));
        return;
    }
    if (step == 0) {
        rb_whole fixed = bits_at(type, data, first);
        for (int64_t done = 0; done < lanes.count; done += RB_JOIN_OVERRUN)
#pragma omp simd
            for (int64_t at = done; at < done + RB_JOIN_OVERRUN; at++)
                set_whole(lane_type, out, lanes.first + at, fixed);
        return;
    }
    for (int64_t done = 0; done < lanes.count; done += RB_JOIN_OVERRUN)
#pragma omp simd
        for (int64_t at = done; at < done + RB_JOIN_OVERRUN; at++)
            set_whole(lane_type, out, lanes.first + at, bits_at(type, data, first + at));
}

/* Under RB_EMIT each segment is one pair. */
RB_INLINE void gather_column(rb_type lane_type, rb_type type, const rb_batch *batch, rb_view from,
                             int64_t column, bool of_a, void *restrict out) {
    for (int lane = 0; lane < batch->lanes; lane++) {
        int64_t row = of_a ? batch->segments[lane].a : batch->segments[lane].b;
        set_whole(lane_type, out, lane, bits_at(type, from.data, rb_view_at(from, row, column)));
    }
}

RB_INLINE void load_column(rb_type lane_type, const rb_evaluator *self, const rb_batch *batch,
                           const rb_node *node, void *out) {
    const rb_join *join = self->join;
    bool of_a = node->sides == RB_SIDE_A, is_indexed = !of_a && batch->program == RB_KEEP;
    rb_view from = is_indexed ? rb_view_transposed(join->b_columns) : of_a ? join->a : join->b;
    int64_t column = is_indexed ? node->b_column : node->constant.whole;
    if (batch->program == RB_EMIT) {
        if (from.type == RB_U8)
            gather_column(lane_type, RB_U8, batch, from, column, of_a, out);
        else
            gather_column(lane_type, from.type, batch, from, column, of_a, out);
        return;
    }
    int64_t step = of_a && batch->program != RB_KEY_OF_A ? 0 : from.row_stride;
    bool over = batch->runs_over && batch->program == RB_KEEP;
    rb_span lanes = {0, 0};
    for (int at = 0; at < batch->segment_count; at++) {
        rb_segment segment = batch->segments[at];
        int64_t first = rb_view_at(from, of_a ? segment.a : segment.b, column);
        lanes = (rb_span){rb_end(lanes), segment.count};
        switch (from.type) { /* the common types get loops of their own, which vectorise */
        case RB_U8: load_entries(lane_type, RB_U8, out, lanes, from.data, first, step, over); break;
        case RB_I32:
            load_entries(lane_type, RB_I32, out, lanes, from.data, first, step, over);
            break;
        case RB_I64:
            load_entries(lane_type, RB_I64, out, lanes, from.data, first, step, over);
            break;
        case RB_F32:
            load_entries(lane_type, RB_F32, out, lanes, from.data, first, step, over);
            break;
        default:
            load_entries(lane_type, from.type, out, lanes, from.data, first, step, over);
            break;
        }
    }
}

RB_INLINE void load_row_number(rb_type lane_type, const rb_join *join, const rb_batch *batch,
                               const rb_node *node, void *out) {
    for (int at = 0, lane = 0; at < batch->segment_count; at++) {
        rb_segment segment = batch->segments[at];
        for (int step = 0; step < segment.count; step++) {
            int64_t b = segment.b + step;
            int64_t number =
                node->sides == RB_SIDE_A
                    ? join->block.rows.first + segment.a +
                          (batch->program == RB_KEY_OF_A ? step : 0)
                    : rb_join_b_number(join, batch->program == RB_KEEP ? join->order[b] : b);
            set_whole(lane_type, out, lane++, number);
        }
    }
}

RB_INLINE void search_table(rb_type lane_type, rb_evaluator *self, const rb_batch *batch,
                            const rb_node *node, void *out) {
    int lanes = batch->lanes;
    const rb_rule *rule = self->join->rule;
    for (int lane = 0; lane < lanes; lane++) {
        int64_t keys[RB_MOST_TABLE_KEYS];
        for (int key = 0; key < node->operand_count; key++)
            keys[key] = get_whole(lane_type, rb_lanes_of(self, batch, node->operands[key]), lane);
        set_whole(lane_type, out, lane,
                  rb_table_find(rule, &rule->tables[node->constant.whole], keys).whole);
    }
}

RB_INLINE void read_grid(rb_type lane_type, rb_evaluator *self, const rb_batch *batch,
                         const rb_node *node, void *restrict out) {
    int lanes = batch->lanes;
    const rb_table *table = &self->join->rule->tables[node->constant.whole];
    int32_t cells[RB_MOST_LANES] = {0};
    for (int key = 0; key < node->operand_count; key++) {
        const void *keys = rb_lanes_of(self, batch, node->operands[key]);
        rb_bits low = table->lows[key], extent = table->extents[key];
        for (int lane = 0; lane < lanes; lane++) {
            rb_bits offset = get_whole(lane_type, keys, lane) - low;
            cells[lane] =
                cells[lane] * (int32_t)(extent + 1) + (int32_t)(offset < extent ? offset : extent);
        }
    }
    const rb_number *grid = self->join->table_numbers + table->grid_at;
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane++)
        set_whole(lane_type, out, lane, grid[cells[lane]].whole);
}

RB_INLINE void operate(rb_type lane_type, rb_evaluator *self, const rb_batch *batch,
                       const rb_node *node, void *restrict out) {
    int lanes = batch->lanes;
    const void *x = rb_lanes_of(self, batch, node->operands[0]);
    const void *y = node->operand_count > 1 ? rb_lanes_of(self, batch, node->operands[1]) : x;
    const void *z = node->operand_count > 2 ? rb_lanes_of(self, batch, node->operands[2]) : x;
    switch (node->operation) {
#define CASE_FOR(which, result, x_type, y_type, value)                                             \
    case which:                                                                                    \
        for (int lane = 0; lane < lanes; lane++)                                                   \
            set_##result(lane_type, out, lane,                                                     \
                         rb_apply_##which(get_##x_type(lane_type, x, lane),                        \
                                          get_##y_type(lane_type, y, lane),                        \
                                          get_##y_type(lane_type, z, lane)));                      \
        break;
        RB_FOR_EACH_OPERATION(CASE_FOR)
    default: break;
    }
}

RB_INLINE void evaluate(rb_type lane_type, rb_evaluator *self, const rb_batch *batch) {
    const rb_join *join = self->join;
    int lanes = batch->lanes;
    for (int step = 0; step < join->rule->programs[batch->program].count; step++) {
        int number = join->rule->programs[batch->program].nodes[step];
        const rb_node *node = &join->rule->nodes[number];
        void *out = rb_lanes_of(self, batch, number);
        if (node->operation == RB_CONSTANT_VALUE)
            load_entries(lane_type, RB_I64, out, (rb_span){0, lanes}, &node->constant, 0, 0,
                         batch->runs_over);
        else if (node->operation == RB_COLUMN)
            load_column(lane_type, self, batch, node, out);
        else if (node->operation == RB_ROW_NUMBER)
            load_row_number(lane_type, join, batch, node, out);
        else if (node->operation != RB_LOOKUP)
            operate(lane_type, self, batch, node, out);
        else if (join->rule->tables[node->constant.whole].grid_at)
            read_grid(lane_type, self, batch, node, out);
        else
            search_table(lane_type, self, batch, node, out);
    }
}

RB_VECTORISED void rb_evaluate(rb_evaluator *self, const rb_batch *batch) {
    switch (batch->lane_type) {
    case RB_I16: evaluate(RB_I16, self, batch); break;
    case RB_I32: evaluate(RB_I32, self, batch); break;
    default: evaluate(RB_I64, self, batch); break;
    }
}

RB_INLINE int count_true(rb_type lane_type, const void *values, rb_span lanes) {
    int16_t count = 0;
    for (int64_t lane = lanes.first; lane < rb_end(lanes); lane++)
        count = (int16_t)(count + (get_whole(lane_type, values, lane) != 0));
    return count;
}

RB_VECTORISED int rb_count_true(const rb_evaluator *self, const rb_batch *batch, int node,
                                rb_span lanes) {
    const void *values = rb_lanes_of(self, batch, node);
    switch (batch->lane_type) {
    case RB_I16: return count_true(RB_I16, values, lanes);
    case RB_I32: return count_true(RB_I32, values, lanes);
    default: return count_true(RB_I64, values, lanes);
    }
}
