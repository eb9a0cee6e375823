#include "cli/command.h"

#include "base/text.h"

enum { MOST_SIDE = 64 }; /* more would not fit a screen */

static rb_threads block = {4, 4};

static const rb_option options[] = {
    {"--block", "X,Y", rb_parse_block, &block,
     "threads in a block; X runs along the columns (4,4)"},
    {0},
};

/* Each rank launches a grid of its own over its rows, as the naive kernel does. */
static rb_status find_owners(rb_device *device, rb_shape shape, rb_owner *table) {
    const rb_backend *backend = device->backend;
    if (shape.rows == 0) return RB_OK;
    rb_view on_host =
        rb_view_dense(table, RB_U8, 1, shape.rows * shape.cols * (int64_t)sizeof *table);
    rb_view on_device = on_host;
    RB_TRY(backend->allocate(device, rb_view_bytes(on_device), &on_device.data));
    rb_status status = backend->owners(device, on_device.data, shape, block);
    if (status == RB_OK) status = rb_device_copy(device, RB_STREAM_COMPUTE, on_host, on_device);
    return status == RB_OK ? backend->release(device, on_device.data) : status;
}

static rb_text cell_text(const rb_owner *owner, int64_t first_offset) {
    return rb_text_of("%" PRId64 " b(%d,%d) t(%d,%d)", first_offset + owner->offset, owner->block.x,
                      owner->block.y, owner->thread.x, owner->thread.y);
}

static void print_rank(int rank, rb_span rows, int64_t cols, const rb_owner *table) {
    if (rows.count == 0) {
        printf("\nrank %d has no rows\n", rank);
        return;
    }
    int64_t first_offset = rows.first * cols;
    int width = 0;
    for (int64_t at = 0; at < rows.count * cols; at++)
        width = (int)rb_max(width, (int64_t)strlen(cell_text(&table[at], first_offset).text));
    printf("\nrank %d has rows %" PRId64 " to %" PRId64 "\n      ", rank, rows.first,
           rb_end(rows) - 1);
    for (int64_t col = 0; col < cols; col++)
        printf("%s %*s", col % block.x ? " " : "  ", width,
               rb_text_of("column %" PRId64, col).text);
    for (int64_t row = 0; row < rows.count; row++) {
        if (row % block.y == 0) {
            printf("\n      ");
            for (int64_t col = 0; col < cols; col++)
                printf("%s%.*s", col % block.x ? "-" : "-+", width + 1,
                       "----------------------------------");
        }
        printf("\nrow %2" PRId64, rows.first + row);
        for (int64_t col = 0; col < cols; col++)
            printf("%s %*s", col % block.x ? " " : " |", width,
                   cell_text(&table[row * cols + col], first_offset).text);
    }
    putchar('\n');
}

static rb_status draw(const rb_world *world, rb_device *device, rb_shape shape) {
    static rb_owner own[MOST_SIDE * MOST_SIDE], shown[MOST_SIDE * MOST_SIDE];
    rb_span own_rows = rb_share(shape.rows, world->size, world->rank);
    RB_TRY(rb_world_agree(world, find_owners(device, (rb_shape){own_rows.count, shape.cols}, own)));
    if (world->rank == 0)
        printf("%" PRId64 " x %" PRId64 " entries, in blocks of %d x %d threads, as %s.\n"
               "Each entry shows its row-major offset, its block b(x,y) and its thread t(x,y).\n",
               shape.rows, shape.cols, block.x, block.y,
               device->backend->is_host ? "a GPU would place them"
                                        : "the GPU's threads report them");
    for (int rank = 0; rank < world->size; rank++) {
        rb_span rows = rb_share(shape.rows, world->size, rank);
        memcpy(shown, own, sizeof own);
        rb_world_broadcast(world, shown, (int)(rows.count * shape.cols * (int64_t)sizeof *shown),
                           rank);
        if (world->rank == 0) print_rank(rank, rows, shape.cols, shown);
    }
    return RB_OK;
}

static rb_status run(const rb_call *call) {
    int64_t sides[2];
    for (int i = 0; i < 2; i++)
        if (!rb_is_whole(call->operands[i], 1, MOST_SIDE, &sides[i]))
            return rb_fail_usage(rb_process,
                                 "ROWS and COLS are whole numbers from 1 to %d, not '%s'",
                                 MOST_SIDE, call->operands[i]);

    RB_TRY(rb_placement_open(rb_process, &rb_placement_asked));
    return draw(call->world, &rb_process->placement->device, (rb_shape){sides[0], sides[1]});
}

const rb_command rb_command_layout = {
    .name = "layout",
    .usage = "ROWS COLS",
    .summary = "draw which rank, block and thread own each entry",
    .details =
        "Shows how a kernel with a thread for each entry covers a small matrix. On a GPU the\n"
        "threads themselves report their places.\n",
    .examples = "  rowblock layout 6 8 --block 4,2\n"
                "  mpirun -n 2 rowblock layout 6 8 --block 8,1\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {options, rb_placement_table},
    .run = run,
};
