#include "cli/manual.h"

#include "base/text.h"
#include "io/export/picture/canvas.h"
#include "io/formats/hdf5/inflate.h"
#include "io/formats/hdf5/source.h"

#include <jansson.h>

#define PURPOSE "matrix products, kinship and pairwise distances on many GPUs"

void rb_print_overview(const rb_command *const *commands) {
    puts("rowblock: " PURPOSE "\n\n"
         "usage: [mpirun -n RANKS] rowblock COMMAND [ARGUMENTS]\n\ncommands:");
    for (int i = 0; commands[i]; i++)
        printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
    puts("\nexamples:\n"
         "  rowblock gen in.h5 A=1000x500 B=500x800\n"
         "  mpirun -n 2 rowblock matmul in.h5:/A in.h5:/B -o c.h5 --verify\n\n"
         "rowblock COMMAND --help shows a command's options, and rowblock --version the build.");
}

static bool lists(const rb_command *command, const rb_option *option) {
    for (const char *const *name = command->unlisted; *name; name++)
        if (strcmp(*name, option->name) == 0) return false;
    return true;
}

void rb_print_help(const rb_command *command) {
    printf("usage: rowblock %s %s\n\n%s", command->name, command->usage, command->details);
    if (command->options[0]) puts("\noptions:");
    for (const rb_option *const *table = command->options; *table; table++)
        for (const rb_option *option = *table; option->name; option++)
            if (lists(command, option)) rb_option_print(option);
    printf("\nexamples:\n%s", command->examples);
}

void rb_print_version(void) {
    printf("rowblock %s\nbuilt with %s, %s, %s, HDF5 %s, %s, liblzf, zstd, %s, Jansson %s, %s\n",
           RB_VERSION, rb_cuda_library(), rb_nccl_library() ? rb_nccl_library() : "no NCCL",
           rb_mpi_library().text, rb_hdf5_version, rb_inflate_library, rb_png_library,
           JANSSON_VERSION, rb_cpu_library());
}

/* Prints text escaped for roff, and ends the line. */
static void print_roff(const char *text) {
    for (const char *at = text; *at; at++) {
        if (at == text || at[-1] == '\n') fputs("\\&", stdout);
        if (*at == '-' || *at == '\\' || *at == '\'')
            fputs(*at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq", stdout);
        else
            putchar(*at);
    }
    if (!rb_ends_with(text, "\n")) putchar('\n');
}

static void print_option_table(const rb_option *table, const rb_command *command) {
    for (const rb_option *option = table; option->name; option++) {
        if (command && !lists(command, option)) continue;
        puts(".TP\n.ft B");
        char line[256];
        snprintf(line, sizeof line, "%s %s", option->name, option->value ? option->value : "");
        print_roff(line);
        puts(".ft R");
        print_roff(option->help);
    }
}

static void print_section(const rb_command *command) {
    printf(".SS rowblock %s ", command->name);
    print_roff(command->usage);
    print_roff(command->details);
    bool computes = rb_command_computes(command);
    for (const rb_option *const *table = command->options; *table; table++)
        if (!computes || (*table != rb_computing_table && *table != rb_placement_table))
            print_option_table(*table, command);
    puts(".PP\n.EX");
    print_roff(command->examples);
    puts(".EE");
}

void rb_print_man_page(const rb_command *const *commands) {
    puts(
        ".TH ROWBLOCK 1 \"\" \"rowblock " RB_VERSION "\"\n.nh\n.ad l\n"
        ".SH NAME\nrowblock \\- " PURPOSE "\n"
        ".SH SYNOPSIS\n[mpirun \\-n RANKS | srun]\n.B rowblock\nCOMMAND [ARGUMENTS]\n"
        ".SH DESCRIPTION\n"
        "Each rank binds to a GPU, or runs on the CPU, and writes its part of one HDF5 file.\n"
        "An operand is FILE or FILE:DATASET, in HDF5, .npy or PLINK format. Indices count from 0.\n"
        "A pattern in quotes, such as 'part\\-*.npy', or @LIST, stacks many files by rows.\n"
        ".SH COMMANDS");
    for (int i = 0; commands[i]; i++) print_section(commands[i]);
    puts(".SH OPTIONS OF THE COMPUTING COMMANDS");
    print_option_table(rb_computing_table, NULL);
    print_option_table(rb_placement_table, NULL);
    puts(".SH EXIT STATUS\n"
         "0 done; 1 bad input or a failed run; 2 a bad command line or rule; 3 \\-\\-verify "
         "failed;\n"
         "75 stopped, and ready for \\-\\-resume.\n"
         ".SH SEE ALSO\n"
         "rowblock\\-submit \\-\\-help for Slurm jobs, rowblock\\-scaling \\-\\-help for scaling "
         "studies,\nand the manual in share/doc/rowblock.");
}
