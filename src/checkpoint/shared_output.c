#include "checkpoint/shared_output.h"

#include "io/file.h"
#include "io/store/side_files.h"

#include <time.h>
#include <unistd.h>

/* Writes a marker file for the other ranks. NFS shows it to other hosts once it is closed. */
static rb_status leave_mark(rb_context *ctx, const char *path, rb_text *mark) {
    *mark = rb_text_of("process %d at %" PRId64, getpid(), (int64_t)time(NULL));
    unlink(path);
    FILE *file = fopen(path, "wxe");
    if (!file) return rb_fail_writing(ctx, path);
    fputs(mark->text, file);
    return rb_file_close(ctx, file, path);
}

/* A host may have a folder of its own at the same path, even with an old file of that name. */
static rb_status find_mark(const rb_output *output, rb_text mark) {
    rb_text found = rb_first_line(rb_side_path_for(output->partial_path, RB_MARK).text);
    if (strcmp(found.text, mark.text) == 0) return RB_OK;
    return rb_fail(output->ctx,
                   "cannot see the %s that rank 0 made; write to a folder that all hosts share",
                   output->partial_path);
}

rb_status rb_shared_output_join(const rb_world *world, rb_output *output) {
    output->is_shared = world->spans_hosts;
    if (world->size == 1) return RB_OK;
    rb_path path = rb_side_path_for(output->partial_path, RB_MARK);
    rb_text mark;
    RB_TRY(
        rb_world_agree(world, world->rank == 0 ? leave_mark(world->ctx, path.text, &mark) : RB_OK));
    rb_world_broadcast(world, &mark, sizeof mark, 0);
    rb_status status = rb_world_agree(world, find_mark(output, mark));
    if (world->rank == 0) unlink(path.text);
    return status;
}

rb_status rb_shared_output_create(const rb_world *world, rb_output *output, rb_skeleton *skeleton) {
    bool is_claimed = output->claim >= 0;
    rb_world_broadcast(world, &is_claimed, sizeof is_claimed, 0);
    if (!is_claimed) {
        RB_TRY(RB_ON_FIRST_RANK(world, rb_output_claim(output)));
        RB_TRY(rb_shared_output_join(world, output));
    }
    RB_TRY(RB_ON_FIRST_RANK(world, rb_output_create(output, skeleton)));
    for (int i = 0; i < skeleton->dataset_count; i++)
        rb_world_broadcast(world, &skeleton->datasets[i].offset, sizeof(int64_t), 0);
    return rb_world_agree(world, rb_output_open(output));
}

rb_status rb_shared_output_commit(const rb_world *world, rb_output *output) {
    return rb_world_agree(world, world->rank == 0 ? rb_output_commit(output) : RB_OK);
}
