/* The functions that take `is_narrow` are compiled twice, once for each width of lane. */
#include "kernels/cpu/evaluator.h"

void rb_evaluator_start(rb_evaluator *self, const rb_join *join) {
    int room = RB_COUNT(self->values) / join->rule->node_count;
    self->join = join;
    self->most_lanes = (int)rb_min(room < 8 ? room : room / 8 * 8, RB_MOST_LANES);
    /* With a stride that is a power of two, the nodes would crowd into a few of the cache's sets.
     */
    self->stride = self->most_lanes + (room >= RB_MOST_LANES + 8 ? 8 : 0);
}

void rb_batch_start(rb_batch *batch, const rb_rule *rule, rb_program program) {
    batch->program = program;
    batch->is_narrow = true;
    for (const rb_node *node = rule->nodes; node < rule->nodes + rule->node_count; node++)
        if (node->programs & program) batch->is_narrow &= rb_node_fits_32_bits(node);
    rb_batch_clear(batch);
}

RB_INLINE rb_whole get_whole(bool is_narrow, const void *lanes, int lane) {
    return is_narrow ? ((const int32_t *)lanes)[lane] : ((const int64_t *)lanes)[lane];
}

RB_INLINE void set_whole(bool is_narrow, void *lanes, int lane, rb_whole value) {
    if (is_narrow)
        ((int32_t *)lanes)[lane] = (int32_t)value;
    else
        ((int64_t *)lanes)[lane] = value;
}

RB_INLINE rb_real get_real(bool is_narrow, const void *lanes, int lane) {
    return is_narrow ? 0 : ((const double *)lanes)[lane];
}

RB_INLINE void set_real(bool is_narrow, void *lanes, int lane, rb_real value) {
    if (!is_narrow) ((double *)lanes)[lane] = value;
}

RB_INLINE rb_whole bits_at(rb_type type, const void *data, int64_t at) {
    return rb_type_is_float(type) ? rb_bits_of(rb_load(data, type, at))
                                  : rb_load_whole(data, type, at);
}

RB_INLINE void load_entries(bool is_narrow, rb_type type, void *restrict out, rb_span lanes,
                            const void *data, int64_t first, int64_t step) {
    int start = (int)lanes.first, count = (int)lanes.count;
    rb_whole fixed = bits_at(type, data, first);
    if (step == 0)
        for (int at = 0; at < count; at++) set_whole(is_narrow, out, start + at, fixed);
    else if (step == 1)
        for (int at = 0; at < count; at++)
            set_whole(is_narrow, out, start + at, bits_at(type, data, first + at));
    else
        for (int at = 0; at < count; at++)
            set_whole(is_narrow, out, start + at, bits_at(type, data, first + at * step));
}

RB_INLINE void load_column(bool is_narrow, const rb_join *join, const rb_batch *batch,
                           const rb_node *node, void *out) {
    bool of_a = node->sides == RB_SIDE_A, in_planes = !of_a && batch->program == RB_KEEP;
    rb_view from = in_planes ? rb_view_turned(join->planes) : of_a ? join->a : join->b;
    int64_t column = in_planes ? node->plane : node->constant.whole;
    int64_t step = of_a && batch->program != RB_KEY_OF_A ? 0 : from.row_stride;
    rb_span lanes = {0, 0};
    for (int at = 0; at < batch->segment_count; at++) {
        rb_segment segment = batch->segments[at];
        int64_t first = rb_view_at(from, of_a ? segment.a : segment.b, column);
        lanes = (rb_span){rb_end(lanes), segment.count};
        switch (from.type) { /* the common types get loops of their own, which vectorise */
        case RB_U8: load_entries(is_narrow, RB_U8, out, lanes, from.data, first, step); break;
        case RB_I32: load_entries(is_narrow, RB_I32, out, lanes, from.data, first, step); break;
        case RB_I64: load_entries(is_narrow, RB_I64, out, lanes, from.data, first, step); break;
        case RB_F32: load_entries(is_narrow, RB_F32, out, lanes, from.data, first, step); break;
        default: load_entries(is_narrow, from.type, out, lanes, from.data, first, step); break;
        }
    }
}

RB_INLINE void load_row_number(bool is_narrow, const rb_join *join, const rb_batch *batch,
                               const rb_node *node, void *out) {
    for (int at = 0, lane = 0; at < batch->segment_count; at++) {
        rb_segment segment = batch->segments[at];
        for (int step = 0; step < segment.count; step++) {
            int64_t b = segment.b + step;
            int64_t number =
                node->sides == RB_SIDE_A
                    ? join->block.rows.first + segment.a +
                          (batch->program == RB_KEY_OF_A ? step : 0)
                    : join->block.cols.first + (batch->program == RB_KEEP ? join->order[b] : b);
            set_whole(is_narrow, out, lane++, number);
        }
    }
}

RB_INLINE void *lanes_of(rb_evaluator *self, int node) {
    return &self->values[(int64_t)node * self->stride];
}

RB_INLINE void search_table(bool is_narrow, rb_evaluator *self, const rb_node *node, int lanes,
                            void *out) {
    const rb_rule *rule = self->join->rule;
    for (int lane = 0; lane < lanes; lane++) {
        int64_t keys[RB_MOST_TABLE_KEYS];
        for (int key = 0; key < node->operand_count; key++)
            keys[key] = get_whole(is_narrow, lanes_of(self, node->operands[key]), lane);
        set_whole(is_narrow, out, lane,
                  rb_table_find(rule, &rule->tables[node->constant.whole], keys).whole);
    }
}

RB_INLINE void read_grid(bool is_narrow, rb_evaluator *self, const rb_node *node, int lanes,
                         void *restrict out) {
    const rb_table *table = &self->join->rule->tables[node->constant.whole];
    int32_t cells[RB_MOST_LANES] = {0}; /* -1 once a key is off the grid */
    for (int key = 0; key < node->operand_count; key++) {
        const void *keys = lanes_of(self, node->operands[key]);
        rb_bits low = table->lows[key], extent = table->extents[key];
        for (int lane = 0; lane < lanes; lane++) {
            rb_bits offset = get_whole(is_narrow, keys, lane) - low;
            int32_t cell = (int32_t)((uint32_t)cells[lane] * (uint32_t)extent + (uint32_t)offset);
            cells[lane] = (offset < extent) & (cells[lane] >= 0) ? cell : -1;
        }
    }
    const rb_number *grid = self->join->table_numbers + table->grid_at;
    for (int lane = 0; lane < lanes; lane++)
        set_whole(is_narrow, out, lane, grid[cells[lane]].whole);
}

RB_INLINE void operate(bool is_narrow, rb_evaluator *self, const rb_node *node, int lanes,
                       void *restrict out) {
    const void *x = lanes_of(self, node->operands[0]);
    const void *y = node->operand_count > 1 ? lanes_of(self, node->operands[1]) : x;
    const void *z = node->operand_count > 2 ? lanes_of(self, node->operands[2]) : x;
    switch (node->operation) {
#define CASE_FOR(which, result, x_type, y_type, value)                                             \
    case which:                                                                                    \
        for (int lane = 0; lane < lanes; lane++)                                                   \
            set_##result(is_narrow, out, lane,                                                     \
                         rb_apply_##which(get_##x_type(is_narrow, x, lane),                        \
                                          get_##y_type(is_narrow, y, lane),                        \
                                          get_##y_type(is_narrow, z, lane)));                      \
        break;
        RB_FOR_EACH_OPERATION(CASE_FOR)
    default: break;
    }
}

RB_INLINE void evaluate(bool is_narrow, rb_evaluator *self, const rb_batch *batch) {
    const rb_join *join = self->join;
    int lanes = batch->lanes;
    for (int number = 0; number < join->rule->node_count; number++) {
        const rb_node *node = &join->rule->nodes[number];
        void *out = lanes_of(self, number);
        if (!(node->programs & batch->program)) continue;
        if (node->operation == RB_CONSTANT_VALUE)
            load_entries(is_narrow, RB_I64, out, (rb_span){0, lanes}, &node->constant, 0, 0);
        else if (node->operation == RB_COLUMN)
            load_column(is_narrow, join, batch, node, out);
        else if (node->operation == RB_ROW_NUMBER)
            load_row_number(is_narrow, join, batch, node, out);
        else if (node->operation != RB_LOOKUP)
            operate(is_narrow, self, node, lanes, out);
        else if (join->rule->tables[node->constant.whole].grid_at)
            read_grid(is_narrow, self, node, lanes, out);
        else
            search_table(is_narrow, self, node, lanes, out);
    }
}

RB_VECTORISED static void evaluate_narrow(rb_evaluator *self, const rb_batch *batch) {
    evaluate(true, self, batch);
}

RB_VECTORISED static void evaluate_wide(rb_evaluator *self, const rb_batch *batch) {
    evaluate(false, self, batch);
}

void rb_evaluate(rb_evaluator *self, const rb_batch *batch) {
    (batch->is_narrow ? evaluate_narrow : evaluate_wide)(self, batch);
}

RB_VECTORISED static int count_true(bool is_narrow, const void *values, rb_span lanes) {
    int count = 0, first = (int)lanes.first, end = (int)rb_end(lanes);
    if (is_narrow)
        for (int lane = first; lane < end; lane++) count += get_whole(true, values, lane) != 0;
    else
        for (int lane = first; lane < end; lane++) count += get_whole(false, values, lane) != 0;
    return count;
}

int rb_count_true(const rb_evaluator *self, const rb_batch *batch, int node, rb_span lanes) {
    return count_true(batch->is_narrow, &self->values[(int64_t)node * self->stride], lanes);
}
