#include "mpi/binding.h"

enum { UNBOUND = -1 };

static int users_of(const rb_gpu *gpu, const rb_gpu_list *visible, int ranks, const int *chosen) {
    int users = 0;
    for (int rank = 0; rank < ranks; rank++)
        users += chosen[rank] != UNBOUND &&
                 strcmp(visible[rank].gpus[chosen[rank]].uuid, gpu->uuid) == 0;
    return users;
}

static int best_for(int rank, const rb_gpu_list *visible, int ranks, const int *chosen) {
    const rb_gpu *gpus = visible[rank].gpus;
    int best = 0, fewest = users_of(&gpus[0], visible, ranks, chosen);
    for (int place = 1; place < visible[rank].count; place++) {
        int users = users_of(&gpus[place], visible, ranks, chosen);
        if (users < fewest || (users == fewest && gpus[place].rates.f32 > gpus[best].rates.f32)) {
            best = place;
            fewest = users;
        }
    }
    return best;
}

static rb_status follow_request(rb_context *ctx, const rb_gpu_list *visible, int ranks,
                                const rb_gpu_request *request, int *chosen) {
    for (int rank = 0; rank < ranks; rank++) {
        chosen[rank] = request->indices[rank % request->count];
        if (chosen[rank] >= visible[rank].count)
            return rb_fail(
                ctx,
                "--gpu asks for device %d, but rank %d of its node sees only %s; devices "
                "count from 0, within what CUDA_VISIBLE_DEVICES or Slurm allows",
                chosen[rank], rank, rb_count_text(visible[rank].count, "GPU").text);
    }
    return RB_OK;
}

rb_status rb_bind_gpus(rb_context *ctx, const rb_gpu_list *visible, int ranks,
                       const rb_gpu_request *request, int *chosen) {
    if (request->count > 0) return follow_request(ctx, visible, ranks, request, chosen);
    for (int rank = 0; rank < ranks; rank++) chosen[rank] = UNBOUND;
    /* Ranks with the fewest choices go first, so that another does not take their only GPU. */
    for (int choices = 1; choices <= RB_MOST_GPUS; choices++)
        for (int rank = 0; rank < ranks; rank++)
            if (visible[rank].count == choices)
                chosen[rank] = best_for(rank, visible, ranks, chosen);
    return RB_OK;
}

rb_text rb_mig_slice_for(const char *visible_devices, int node_rank) {
    if (!visible_devices || strncmp(visible_devices, "MIG-", 4) != 0) return (rb_text){""};
    const char *entry = visible_devices;
    for (int rank = 0; rank < node_rank; rank++) {
        const char *comma = strchr(entry, ',');
        entry = comma ? comma + 1 : visible_devices;
    }
    return rb_text_of("%.*s", (int)strcspn(entry, ","), entry);
}

int rb_gpu_sharers(const rb_gpu_list *visible, int ranks, const int *chosen, int rank) {
    return users_of(&visible[rank].gpus[chosen[rank]], visible, ranks, chosen);
}

int rb_fair_threads(const cpu_set_t *allowed, int ranks, int rank) {
    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &allowed[rank])) continue;
        int users = 0;
        for (int other = 0; other < ranks; other++) users += CPU_ISSET(core, &allowed[other]) != 0;
        share += 1.0 / users;
    }
    return (int)rb_max(1, (int64_t)(share + 1e-6)); /* 3 * (1.0 / 3) must count as 1 */
}
