#include "cli/command_line.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *rb_command_line(int count, char *const *arguments, const char *option) {
    char *text = NULL;
    size_t length;
    FILE *line = open_memstream(&text, &length);
    if (!line) return NULL;
    fputs("rowblock", line);
    for (int at = 1; at < count; at++) {
        if (option && strcmp(arguments[at], "--") == 0) {
            fprintf(line, " %s", option);
            option = NULL;
        }
        fputc(' ', line);
        rb_write_shell_word(line, arguments[at]);
    }
    if (option) fprintf(line, " %s", option);
    if (fclose(line) == 0) return text;
    free(text);
    return NULL;
}
