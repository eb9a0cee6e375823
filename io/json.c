#include "io/json.h"

#include "base/text.h"

#include <string.h>

void rb_json_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const char *kind = text; *text; text++) {
        if (kind <= text) kind = text + rb_utf8_span(text, strlen(text));
        if (text == kind)
            fputs("\\ufffd", file);
        else if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            fprintf(file, "\\u%04x", *text);
        else
            fputc(*text, file);
    }
    fputc('"', file);
}
