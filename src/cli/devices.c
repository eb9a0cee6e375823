#include "cli/command.h"

#include "base/text.h"

typedef struct {
    rb_world world;
    rb_placement placement; /* its pointers mean nothing on another rank */
} rank_details;

static void print_ranks(const rank_details *ranks, int count, const rb_placement *own) {
    for (int rank = 0; rank < count; rank++) {
        const rb_placement *placement = &ranks[rank].placement;
        const rb_gpu *gpu = &placement->gpu;
        printf("rank %d on %s: ", rank, ranks[rank].world.host);
        if (own->device.backend->is_host)
            printf("CPU back end");
        else
            printf("GPU %d, %s, %s, %s, compute capability %d.%d", gpu->index, gpu->name, gpu->uuid,
                   rb_bytes_text(gpu->memory_bytes).text, gpu->major, gpu->minor);
        if (placement->gpu_sharers > 1) printf(", shared by %d ranks", placement->gpu_sharers);
        printf("; %s, %s; transport %s\n", rb_count_text(placement->cores, "core").text,
               rb_count_text(placement->device.threads, "thread").text,
               rb_nccl_suits(own) ? "nccl for large exchanges, else mpi" : "mpi");
    }
}

static rb_status run(const rb_call *call) {
    RB_TRY(rb_placement_open(rb_process, &rb_placement_asked));
    rank_details mine = {*call->world, *rb_process->placement};
    RB_SCOPED_MEMORY void *all = NULL;
    RB_TRY(rb_world_gather(call->world, RB_ALL_RANKS, &mine, sizeof mine, &all));
    if (call->world->rank == 0) print_ranks(all, call->world->size, &mine.placement);
    return RB_OK;
}

const rb_command rb_command_devices = {
    .name = "devices",
    .usage = "",
    .summary = "show each rank's host, GPU and cores",
    .details = "Binds the ranks just as a computing command would, and shows what each one got.\n",
    .examples = "  mpirun -n 4 rowblock devices\n"
                "  mpirun -n 2 rowblock devices --gpu 2,3\n",
    .options = {rb_placement_table},
    .run = run,
};
