/* Parses the command line that is stored in an output file. */
#pragma once

#include <stdbool.h>

/* Whether the rows and the columns of its result are both the rows of one operand. False where
 * that is not certain, as for a NULL line. */
bool rb_had_one_operand(const char *command_line);
