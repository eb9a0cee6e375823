#include "cli/command.h"

#include "io/export/endings.h"
#include "io/store/stitch.h"

static rb_stitch_options asked;

static const rb_option options[] = {
    {"--virtual", NULL, rb_parse_flag, &asked.is_virtual,
     "copy nothing: OUT reads from the parts, so keep those"},
    {0},
};

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    RB_TRY(rb_check_output_ending(rb_process, rb_run_asked.output));
    asked.paths = call->operands;
    asked.count = call->operand_count;
    asked.command_line = call->command_line;
    RB_SCOPED(rb_output_close) rb_output output = rb_converted_output(call);
    return RB_ON_FIRST_RANK(call->world, rb_stitch(&asked, &output));
}

const rb_command rb_command_stitch = {
    .name = "stitch",
    .usage = "PART... -o OUT",
    .summary = "join the parts of a result, from --rows, into one file",
    .details =
        "Checks that the parts come from one job and hold each row once, and copies them to OUT,\n"
        "which then stands alone. Given a file that --virtual wrote, it makes that stand alone.\n",
    .examples = "  rowblock outer x.h5 --rows 0/2 -o top.h5\n"
                "  rowblock outer x.h5 --rows 1/2 -o bottom.h5\n"
                "  rowblock stitch top.h5 bottom.h5 -o v.h5\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = {options, rb_converting_table},
    .run = run,
};
