/* The filter's product on the tensor cores. Each group of sums is compared with its row's threshold
 * in the registers, and only the few groups that reach it go any further. */
#include "kernels/cuda/product.cuh"

/* A group that may hold survivors. */
template <typename sum> struct alignas(16) suspect {
    sum products[GROUP_SUMS];
    int row, place;
};

struct sifting {
    rb_filter filter;
    int end; /* of the places */

    __device__ float level_at(int place) const {
        return place < end ? __ldg(&filter.b.levels[place]) : -INFINITY;
    }

    /* Not cached, since a row may have overflowed meanwhile. */
    __device__ float threshold_of(int row) const {
        return row < rb_filter_rows(&filter) ? __ldcg(&filter.a.levels[row]) : INFINITY;
    }

    __device__ float ones_of(int row) const {
        bool counts = filter.margin.is_ratio && row < rb_filter_rows(&filter);
        return counts ? (float)filter.a.stats[row].squares : 0;
    }

    /* Turns the group's products into scores, and returns a bit for each survivor. */
    template <typename sum> __device__ unsigned score(suspect<sum> &group) const {
        rb_margin margin = filter.margin;
        margin.is_ratio &= std::is_integral_v<sum>; /* which spares floats the code for it */
        float threshold = threshold_of(group.row), ones = ones_of(group.row), levels[GROUP_SUMS];
#pragma unroll
        for (int at = 0; at < GROUP_SUMS; at++) levels[at] = level_at(group.place + own_col(at));
        unsigned reaching = 0;
#pragma unroll
        for (int at = 0; at < GROUP_SUMS; at++) {
            float score = rb_score(margin, (float)group.products[at], ones, levels[at]);
            memcpy(&group.products[at], &score, sizeof score);
            reaching |= (score >= threshold) << at;
        }
        for (unsigned rest = reaching; rest; rest &= rest - 1)
            if (rb_filter_leaves_out(&filter, group.row, group.place + own_col(__ffs(rest) - 1)))
                reaching ^= rest & -rest;
        return reaching;
    }

    template <typename sum> __device__ void store_survivors(suspect<sum> &group) const {
        unsigned reaching = score(group);
        if (!reaching) return;
        int first = atomicAdd(&filter.counts[group.row], __popc(reaching));
        if (first + __popc(reaching) > filter.values.cols) {
            filter.a.levels[group.row] = INFINITY;
            return;
        }
        for (int64_t at = rb_view_at(filter.values, group.row, first); reaching; at++) {
            int which = __ffs(reaching) - 1;
            reaching &= reaching - 1;
            filter.columns[at] = group.place + own_col(which);
            if (filter.scores) memcpy(&filter.scores[at], &group.products[which], sizeof(float));
        }
    }

    template <typename Sums> struct warp;
};

/* Storing survivors waits for global memory, so a warp saves suspects up, and gives one to each
 * lane while the tensor cores are busy. Warps that multiply together do so at once, since they wait
 * for each other. */
template <typename Sums> struct sifting::warp {
    static constexpr int WORTH_EMPTYING = LANES * 3 / 4;

    struct memory {
        suspect<typename Sums::sum> queue[LANES];
        float levels[Sums::COLS];
    };

    const sifting &job;
    memory &shared;
    int top, queued = 0;
    float ones[Sums::OWN_ROWS], thresholds[Sums::OWN_ROWS], levels[Sums::COLS / LANES];

    __device__ warp(const sifting &job, memory &shared, int first_row)
        : job(job), shared(shared), top(first_row + lane_row()) {
#pragma unroll
        for (int row = 0; row < Sums::OWN_ROWS; row++) ones[row] = job.ones_of(top + 8 * row);
    }

    __device__ void prepare(int left) {
#pragma unroll
        for (int row = 0; row < Sums::OWN_ROWS; row++)
            thresholds[row] = job.threshold_of(top + 8 * row);
#pragma unroll
        for (int at = 0; at < Sums::COLS / LANES; at++)
            levels[at] = job.level_at(left + at * LANES + lane_number());
    }

    __device__ void empty_queue() {
        __syncwarp();
        if (lane_number() < queued) job.store_survivors(shared.queue[lane_number()]);
        queued = 0;
        __syncwarp();
    }

    template <typename Vote> __device__ void meanwhile(Vote in_any_warp) {
        __syncwarp();
#pragma unroll
        for (int at = 0; at < Sums::COLS / LANES; at++)
            shared.levels[at * LANES + lane_number()] = levels[at];
        __syncwarp();
        if (in_any_warp(queued >= WORTH_EMPTYING)) empty_queue();
    }

    /* A bit for each group. fmaxf() passes over the NaN of a column that takes no part. */
    __device__ unsigned find_suspects(const Sums &sums) const {
        unsigned found = 0;
#pragma unroll
        for (int group = 0; group < SUM_GROUPS; group++) {
            int row = group % Sums::OWN_ROWS;
            rb_line line = rb_line_of(job.filter.margin, thresholds[row], ones[row]);
            const float *own = &shared.levels[Sums::left_of(group) + lane_col()];
            float best = 0;
#pragma unroll
            for (int at = 0; at < GROUP_SUMS; at += 2) {
                float2 pair = (const float2 &)own[own_col(at)];
                float larger = fmaxf(fmaf(line.slope, pair.x, (float)sums.at(group, at)),
                                     fmaf(line.slope, pair.y, (float)sums.at(group, at + 1)));
                best = at == 0 ? larger : fmaxf(best, larger);
            }
            found |= (best >= line.least) << group;
        }
        return found;
    }

    __device__ void finish(const Sums &sums, int left) {
        unsigned own = find_suspects(sums);
        while (unsigned of_warp = warp_or(own)) {
            if (queued == LANES) empty_queue();
#pragma unroll
            for (int group = 0; group < SUM_GROUPS; group++) {
                if (!(of_warp >> group & 1)) continue;
                int at = next_place(own >> group & 1, queued);
                if (!(own >> group & 1) || at >= LANES) continue;
                own ^= 1 << group;
#pragma unroll
                for (int index = 0; index < GROUP_SUMS; index++)
                    shared.queue[at].products[index] = sums.at(group, index);
                shared.queue[at].row = top + Sums::top_of(group);
                shared.queue[at].place = left + Sums::left_of(group) + lane_col();
            }
            queued = min(queued, LANES);
        }
    }

    __device__ void close() {
        empty_queue();
    }
};

using rough_products = products_of<RB_F16, RB_I8, RB_U8, RB_U64>;

rb_status rb_cuda_load_sift(rb_device *device) {
    return rough_products::load_for<sifting>(device);
}

rb_status rb_cuda_sift(rb_device *device, const rb_filter *filter, rb_span places) {
    rb_block block = filter->block;
    return rough_products::run(device,
                               {filter->a.rough, filter->b.rough, rb_filter_rows(filter), places,
                                filter->selection.is_upper ? UPPER : WHOLE,
                                block.rows.first - block.cols.first},
                               sifting{*filter, (int)rb_end(places)});
}
