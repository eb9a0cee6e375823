/* --help, --man and --version. The first two are generated from the commands' tables. */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL. */
void rb_print_overview(const rb_command *const *commands);
void rb_print_man_page(const rb_command *const *commands);
void rb_print_help(const rb_command *command);
void rb_print_version(void);
