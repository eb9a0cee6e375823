#include "ops/pca/moments.h"

#include "kernels/cpu/cpu.h"
#include "ops/pca/pass.h"

/* A lane's squares cancel by as much as its length if its first entry is an outlier. */
enum { LEAST_LANE = 256, MOST_LANE = 4096 };

/* Joining lanes is brief, and a team of all cores often waits longer than that for one of them. */
enum { MOST_THREADS = 4 };

/* As Chan, Golub and LeVeque join two variances. */
static void add_lane(rb_feature_moments *all, const rb_lane_sums *lane) {
    if (lane->count == 0) return;
    long double mean = lane->first + (long double)lane->sum / lane->count, apart = mean - all->mean;
    double squares = lane->squares - lane->sum / lane->count * lane->sum,
           count = all->count + lane->count;
    if (all->count == 0) {
        *all = (rb_feature_moments){mean, count, squares, lane->least, lane->most};
        return;
    }
    all->squares += squares + (double)(apart * apart * all->count * lane->count / count);
    all->mean += apart * lane->count / count;
    all->count = count;
    all->least = fmin(all->least, lane->least);
    all->most = fmax(all->most, lane->most);
}

static rb_status add_part(const rb_pca_state *self, const rb_lane_call *call,
                          rb_feature_moments *moments) {
    rb_device *device = self->device;
    int64_t features = rb_feature_count(call->from),
            bytes = call->lanes * features * (int64_t)sizeof *call->sums;
    const rb_lane_sums *lanes = (const rb_lane_sums *)self->buffers.transit;
    RB_TRY(rb_stop_check(self->ctx));
    RB_TRY(rb_pca_start(self));
    RB_TRY(device->backend->is_host ? rb_cpu_sum_lanes(device, call)
                                    : RB_WITH_CUDA(rb_cuda_sum_lanes(device, call)));
    RB_TRY(rb_pca_finish(self));
    RB_TRY(rb_pca_copy(self, rb_view_dense(self->buffers.transit, RB_U8, 1, bytes),
                       rb_view_dense(call->sums, RB_U8, 1, bytes)));
    rb_timeline_enter(self->run->timeline, RB_PHASE_COMBINE);
#pragma omp parallel for num_threads(rb_min(rb_cpu_threads_for(device, bytes), MOST_THREADS))
    for (int64_t feature = 0; feature < features; feature++) {
        rb_feature_moments own = moments[feature];
        for (int64_t lane = 0; lane < call->lanes; lane++)
            add_lane(&own, &lanes[lane * features + feature]);
        moments[feature] = own;
    }
    return rb_timeline_leave(self->run->timeline, RB_PHASE_COMBINE, RB_OK);
}

/* A GPU wants many lanes, and a CPU one for each thread. */
rb_status rb_add_moments(const rb_pca_state *self, rb_stored_block block,
                         rb_feature_moments *moments) {
    int64_t features = rb_feature_count(block), samples = rb_sample_count(block);
    int64_t room = rb_pca_lane_room(&self->plan), lanes = rb_max(room / features, 32);
    if (self->device->backend->is_host) lanes = block.has_feature_rows ? 1 : self->device->threads;
    lanes = rb_clamp(rb_min(lanes, samples / LEAST_LANE), 1, room);
    for (int64_t feature = 0; feature < features; feature += room / lanes)
        for (int64_t sample = 0; sample < samples; sample += lanes * MOST_LANE) {
            rb_block part = {{sample, rb_min(lanes * MOST_LANE, samples - sample)},
                             {feature, rb_min(room / lanes, features - feature)}};
            if (block.has_feature_rows) part = rb_block_transposed(part);
            rb_lane_call call = {self->buffers.lanes, lanes, rb_stored_part(block, part)};
            RB_TRY(add_part(self, &call, moments + feature));
        }
    return RB_OK;
}

/* Means are added as distances from the least entry, so that they keep their digits. */
static void share_some(const rb_pca_state *self, rb_feature_moments *moments, int count) {
    double(*ends)[2] = self->buffers.outgoing;
    long double(*sums)[2] = (void *)self->buffers.transit;
    for (int at = 0; at < count; at++) {
        ends[at][0] = moments[at].count > 0 ? -moments[at].least : -INFINITY;
        ends[at][1] = moments[at].count > 0 ? moments[at].most : -INFINITY;
    }
    rb_world_reduce(self->world, ends, 2 * count, RB_MAX_DOUBLE);
    for (int at = 0; at < count; at++) {
        sums[at][0] = moments[at].count;
        sums[at][1] =
            moments[at].count > 0 ? moments[at].count * (moments[at].mean + ends[at][0]) : 0;
    }
    rb_world_reduce(self->world, sums, 2 * count, RB_SUM_LONG_DOUBLE);
    double *squares = (double *)(ends + count);
    for (int at = 0; at < count; at++) {
        rb_feature_moments own = moments[at];
        moments[at] = (rb_feature_moments){sums[at][1] / sums[at][0] - ends[at][0],
                                           (double)sums[at][0], 0, -ends[at][0], ends[at][1]};
        long double apart = own.count > 0 ? own.mean - moments[at].mean : 0;
        squares[at] = own.squares + (double)(own.count * apart * apart);
    }
    rb_world_reduce(self->world, squares, count, RB_SUM_DOUBLE);
    for (int at = 0; at < count; at++) moments[at].squares = squares[at];
}

void rb_share_moments(const rb_pca_state *self, rb_feature_moments *moments, int64_t count) {
    int64_t at_once = self->plan.piece_bytes / (2 * (int64_t)sizeof(long double));
    for (int64_t first = 0; first < count && self->world->size > 1; first += at_once)
        share_some(self, moments + first, (int)rb_min(at_once, count - first));
}
