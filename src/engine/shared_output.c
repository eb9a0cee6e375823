#include "engine/shared_output.h"

rb_status rb_shared_output_create(const rb_world *world, rb_output *output, rb_skeleton *skeleton) {
    RB_TRY(RB_ON_FIRST_RANK(world, rb_output_create(output, skeleton)));
    for (int i = 0; i < skeleton->dataset_count; i++)
        rb_world_broadcast(world, &skeleton->datasets[i].offset, sizeof(int64_t), 0);
    return rb_world_agree(world, rb_output_open(output));
}

rb_status rb_shared_output_commit(const rb_world *world, rb_output *output) {
    return RB_ON_FIRST_RANK(world, rb_output_commit(output));
}
