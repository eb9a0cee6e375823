#include "io/json.h"

#include "base/text.h"

#include <string.h>

void rb_json_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const char *flaw = text; *text; text++) {
        if (flaw <= text) flaw = text + rb_utf8_span(text, strlen(text));
        if (text == flaw)
            fputs("\\ufffd", file);
        else if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            fprintf(file, "\\u%04x", *text);
        else
            fputc(*text, file);
    }
    fputc('"', file);
}
