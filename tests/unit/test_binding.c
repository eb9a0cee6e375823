/* Made-up nodes, since one machine has only the GPUs that it has. */
#include "check.h"

#include "mpi/binding.h"

enum { MOST_RANKS = 20 };

static rb_gpu_list visible[MOST_RANKS];
static int chosen[MOST_RANKS];
static const rb_gpu_request no_request;

/* Card `number` of the node becomes the next device that `rank` sees. */
static void show(int rank, int number, double speed) {
    rb_gpu *gpu = &visible[rank].gpus[visible[rank].count];
    *gpu = (rb_gpu){.index = visible[rank].count++, .rates.f32 = speed};
    snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%d", number);
}

static void show_all(int ranks, int gpus, const double *speeds) {
    memset(visible, 0, sizeof visible);
    for (int rank = 0; rank < ranks; rank++)
        for (int gpu = 0; gpu < gpus; gpu++) show(rank, gpu, speeds ? speeds[gpu] : 1);
}

static bool binds_to(int ranks, const rb_gpu_request *request, const int *expected) {
    return rb_bind_gpus(test_context(), visible, ranks, request, chosen) == RB_OK &&
           memcmp(chosen, expected, ranks * sizeof *chosen) == 0;
}

static void equal_cards_are_taken_in_turn(void) {
    for (int gpus = 2; gpus <= 8; gpus *= 2)
        for (int ranks = 1; ranks <= MOST_RANKS; ranks++) {
            show_all(ranks, gpus, NULL);
            CHECK(rb_bind_gpus(test_context(), visible, ranks, &no_request, chosen) == RB_OK);
            for (int rank = 0; rank < ranks; rank++) {
                CHECK(chosen[rank] == rank % gpus);
                CHECK(rb_gpu_sharers(visible, ranks, chosen, rank) ==
                      ranks / gpus + (rank % gpus < ranks % gpus));
            }
        }
}

static void the_fastest_cards_go_first(void) {
    show_all(1, 2, (double[]){1, 9});
    CHECK(binds_to(1, &no_request, (int[]){1}));
    show_all(6, 4, (double[]){1, 9, 5, 9});
    CHECK(binds_to(6, &no_request, (int[]){1, 3, 2, 0, 1, 3}));
    show_all(3, 8, (double[]){1, 1, 1, 1, 2, 2, 3, 1});
    CHECK(binds_to(3, &no_request, (int[]){6, 4, 5}));
}

static void ranks_that_each_see_one_device_zero(void) {
    for (int gpus = 2; gpus <= 8; gpus *= 2)
        for (int ranks_each = 1; ranks_each <= 2; ranks_each++) {
            int ranks = gpus * ranks_each;
            show_all(0, 0, NULL);
            for (int rank = 0; rank < ranks; rank++) show(rank, rank % gpus, 1);
            CHECK(binds_to(ranks, &no_request, (int[MOST_RANKS]){0}));
            for (int rank = 0; rank < ranks; rank++)
                CHECK(rb_gpu_sharers(visible, ranks, chosen, rank) == ranks_each);
        }
}

static void ranks_that_see_different_lists(void) {
    show_all(1, 2, NULL);
    show(1, 0, 1); /* rank 1 has no other, so rank 0 must leave it card 0 */
    CHECK(binds_to(2, &no_request, (int[]){1, 0}));

    show_all(1, 2, NULL);
    show(1, 1, 1); /* the same two cards, the other way round */
    show(1, 0, 1);
    CHECK(binds_to(2, &no_request, (int[]){0, 0}));
    CHECK(rb_gpu_sharers(visible, 2, chosen, 0) == 1);
}

static void a_request_is_followed(void) {
    show_all(5, 8, (double[]){9, 1, 1, 1, 1, 1, 1, 1});
    CHECK(binds_to(5, &(rb_gpu_request){3, {7, 2, 4}}, (int[]){7, 2, 4, 7, 2}));
    CHECK(rb_gpu_sharers(visible, 5, chosen, 0) == 2 && rb_gpu_sharers(visible, 5, chosen, 2) == 1);
    show_all(2, 4, NULL);
    CHECK(rb_bind_gpus(test_context(), visible, 2, &(rb_gpu_request){2, {0, 4}}, chosen) ==
          RB_ERROR);
    CHECK(strstr(rb_message(test_context()).text, "device 4") &&
          strstr(rb_message(test_context()).text, "4 GPUs"));
}

static bool gets_slice(const char *visible_devices, int rank, const char *expected) {
    return strcmp(rb_mig_slice_for(visible_devices, rank).text, expected) == 0;
}

static void mig_slices_are_taken_in_turn(void) {
    const char *slices[] = {"MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f", "MIG-GPU-e86cb44c/1/0"};
    const char *both = "MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f,MIG-GPU-e86cb44c/1/0";
    for (int rank = 0; rank < 5; rank++) {
        CHECK(gets_slice(both, rank, slices[rank % 2]));
        CHECK(gets_slice(slices[1], rank, slices[1]));
        CHECK(gets_slice("0,1", rank, "") && gets_slice("GPU-e86cb44c,GPU-5f", rank, ""));
        CHECK(gets_slice(NULL, rank, ""));
    }
}

static void cores_are_shared_fairly(void) {
    cpu_set_t allowed[3];
    memset(allowed, 0, sizeof allowed);
    for (int rank = 0; rank < 3; rank++)
        for (int core = 0; core < 12; core++) CPU_SET(core, &allowed[rank]);
    CHECK(rb_fair_threads(allowed, 3, 1) == 4);
    for (int core = 12; core < 16; core++) CPU_SET(core, &allowed[2]);
    CHECK(rb_fair_threads(allowed, 3, 2) == 8);
    memset(allowed, 0, sizeof allowed);
    for (int rank = 0; rank < 3; rank++) CPU_SET(5, &allowed[rank]);
    CHECK(rb_fair_threads(allowed, 3, 0) == 1);
}

int main(void) {
    equal_cards_are_taken_in_turn();
    the_fastest_cards_go_first();
    ranks_that_each_see_one_device_zero();
    ranks_that_see_different_lists();
    a_request_is_followed();
    mig_slices_are_taken_in_turn();
    cores_are_shared_fairly();
    return 0;
}
