/* A subcommand. Each has a file of its own, which parses and calls. */
#pragma once

#include "base/memory.h"
#include "cli/options.h"
#include "io/store/output.h"

typedef struct {
    const rb_world *world;
    const char *command_line;  /* quoted so that a shell would read it back */
    const char *resuming_line; /* the same with --resume */
    char **operands;
    int operand_count;
} rb_call;

typedef struct {
    const char *name, *usage, *summary;
    const char *details, *examples;
    int least_operands, most_operands;
    const rb_option *options[5];           /* tables, and then NULL */
    const char *unlisted[4];               /* options of shared tables that are of no use to it */
    rb_status (*run)(const rb_call *call); /* collective: all ranks give the same status */
} rb_command;

extern const rb_command rb_command_matmul, rb_command_outer, rb_command_kinship,
    rb_command_pairwise, rb_command_corr, rb_command_pca, rb_command_import, rb_command_export,
    rb_command_stitch, rb_command_gen, rb_command_info, rb_command_devices, rb_command_layout,
    rb_command_bench;

/* --backend, --gpu, --threads and --quiet. */
extern const rb_option rb_placement_table[];
extern rb_placement_options rb_placement_asked;

/* The options of every computing command. */
extern const rb_option rb_computing_table[];
extern rb_run_options rb_run_asked;

static inline bool rb_command_computes(const rb_command *command) {
    return command->options[1] == rb_computing_table || command->options[2] == rb_computing_table;
}

/* How genotypes are read, and PLINK's filters. */
extern const rb_option rb_genotype_table[];
extern rb_genotype_options rb_genotypes_asked;

/* -o, --force, --no-sync and --quiet, for the commands that only move data. They too are stored in
 * rb_run_asked. */
extern const rb_option rb_converting_table[];

rb_status rb_check_output_named(void);

/* The output that those options name. Its commit fails if an operand has changed meanwhile. */
rb_output rb_converted_output(const rb_call *call);

/* Whether the rows and the columns of a stored command line's result are both the rows of one
 * operand. False where that is not certain, as for a NULL line. */
bool rb_had_one_operand(const char *command_line);

/* Collective. The setup that precedes the run() of every computing command. */
void rb_prepare_to_compute(const rb_call *call);

/* Takes the status of the library's call, and after a stop says how to go on. */
rb_status rb_computed(const rb_call *call, rb_status status);
