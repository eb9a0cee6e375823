#include "cli/command.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/manual.h"
#include "io/file.h"
#include "kernels/backend.h"

#include <signal.h>
#include <stdlib.h>

static const rb_command *const commands[] = {
    &rb_command_matmul,
    &rb_command_outer,
    &rb_command_kinship,
    &rb_command_pairwise,
    &rb_command_import,
    &rb_command_export,
    &rb_command_stitch,
    &rb_command_gen,
    &rb_command_info,
    &rb_command_devices,
    &rb_command_layout,
    &rb_command_bench,
    NULL,
};

static rb_status find_command(const char *name, const rb_command **command) {
    rb_nearest nearest = {.typed = name};
    for (int i = 0; commands[i]; i++) {
        *command = commands[i];
        if (strcmp(commands[i]->name, name) == 0) return RB_OK;
        rb_nearest_offer(&nearest, commands[i]->name);
    }
    if (nearest.best)
        return rb_fail_usage("unknown command %s; did you mean %s?", name, nearest.best);
    return rb_fail_usage("unknown %s %s; rowblock --help lists the commands",
                         name[0] == '-' ? "option" : "command", name);
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

/* Answers --help, --man and --version without starting MPI or CUDA. False if none was asked. */
static bool answer_at_once(int count, char **arguments) {
    bool speaks = rb_launcher_rank() <= 0;
    const rb_command *command;
    if (count < 2) return false;
    if (strcmp(arguments[1], "--version") == 0) {
        if (speaks) rb_print_version();
        return true;
    }
    if (strcmp(arguments[1], "--man") == 0) {
        if (speaks) rb_print_man_page(commands);
        return true;
    }
    if (asks_for_help(arguments[1]) || strcmp(arguments[1], "help") == 0) {
        bool names_one = count > 2 && find_command(arguments[2], &command) == RB_OK;
        if (speaks) names_one ? rb_print_help(command) : rb_print_overview(commands);
        return true;
    }
    for (int at = 2; at < count && strcmp(arguments[at], "--") != 0; at++)
        if (asks_for_help(arguments[at]) && find_command(arguments[1], &command) == RB_OK) {
            if (speaks) rb_print_help(command);
            return true;
        }
    return false;
}

static rb_status dispatch(rb_call *call, int count, char **arguments) {
    if (count < 2) return rb_fail_usage("no command is named; rowblock --help lists the commands");
    const rb_command *command;
    RB_TRY(find_command(arguments[1], &command));
    call->operands = arguments + 2;
    RB_TRY(rb_options_parse(command->options, count - 2, call->operands, &call->operand_count));
    if (call->operand_count < command->least_operands ||
        call->operand_count > command->most_operands)
        return rb_fail_usage("too %s operands; the usage is: rowblock %s %s",
                             call->operand_count < command->least_operands ? "few" : "many",
                             command->name, command->usage);
    if (rb_command_computes(command)) rb_agree_on_memory(call->world);
    return command->run(call);
}

int main(int count, char **arguments) {
    rb_now();
    rb_cpu_end_idle_threads();
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error that we can explain */
    if (answer_at_once(count, arguments)) return fflush(stdout) == 0 ? RB_OK : RB_ERROR;

    const rb_command *command;
    if (count > 1 && find_command(arguments[1], &command) == RB_OK && rb_command_computes(command))
        rb_stop_on_signals();

    rb_world world = rb_world_start();
    rb_status status = rb_launcher_check(world.size);
    if (status == RB_OK ? world.rank != 0 : rb_launcher_rank() > 0) rb_log_at_most(RB_LOG_NOTHING);
    char *command_line = rb_command_line(count, arguments, NULL);
    char *resuming_line = rb_command_line(count, arguments, "--resume");
    rb_call call = {&world, command_line ? command_line : "rowblock",
                    resuming_line ? resuming_line : "rowblock"};
    if (status == RB_OK) status = dispatch(&call, count, arguments);
    if (status == RB_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = rb_fail_writing("standard output");
    if (status != RB_OK && status != RB_STOPPED) rb_log_error(rb_message());
    free(command_line);
    free(resuming_line);
    rb_world_end();
    return (int)status;
}
