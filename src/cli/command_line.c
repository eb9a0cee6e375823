#include "cli/command_line.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool needs_escape(const char *text) {
    return rb_utf8_length(text) == 0 || (unsigned char)*text < ' ' || *text == 0x7f;
}

static void write_quoted(FILE *line, const char *argument) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
    if (argument[0] && !argument[strspn(argument, plain)]) {
        fputs(argument, line);
        return;
    }
    fputc('\'', line);
    for (const char *at = argument; *at; at += rb_max(1, rb_utf8_length(at)))
        if (*at == '\'')
            fputs("'\\''", line);
        else if (needs_escape(at))
            fprintf(line, "'$'\\x%02x''", (unsigned char)*at);
        else
            fwrite(at, 1, rb_utf8_length(at), line);
    fputc('\'', line);
}

char *rb_command_line(int count, char *const *arguments) {
    char *text = NULL;
    size_t length;
    FILE *line = open_memstream(&text, &length);
    if (!line) return NULL;
    fputs("rowblock", line);
    for (int at = 1; at < count; at++) {
        fputc(' ', line);
        write_quoted(line, arguments[at]);
    }
    if (fclose(line) == 0) return text;
    free(text);
    return NULL;
}
