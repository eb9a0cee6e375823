#include "cli/command.h"

#include "io/stitch.h"

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    rb_output output =
        rb_output_named(rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    rb_status status = RB_ON_FIRST_RANK(
        call->world, rb_stitch(call->operands, call->operand_count, call->command_line, &output));
    rb_output_close(&output);
    return status;
}

const rb_command rb_command_stitch = {
    .name = "stitch",
    .usage = "PART... -o OUT",
    .summary = "make the parts of a result, from --rows, open as one",
    .details =
        "Checks that the parts come from one job and hold each row once. OUT is a small file of\n"
        "virtual datasets that read from the parts, so keep those. It needs HDF5 1.10.\n",
    .examples = "  rowblock outer x.h5 --rows 0/2 -o top.h5\n"
                "  rowblock outer x.h5 --rows 1/2 -o bottom.h5\n"
                "  rowblock stitch top.h5 bottom.h5 -o v.h5\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = {rb_converting_table},
    .run = run,
};
