#include "io/json.h"

#include "base/text.h"

void rb_json_string(FILE *file, const char *text) {
    fputc('"', file);
    while (*text) {
        int length = rb_utf8_length(text);
        if (length == 0)
            fputs("\\ufffd", file);
        else if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            fprintf(file, "\\u%04x", *text);
        else
            fwrite(text, 1, length, file);
        text += length ? length : 1;
    }
    fputc('"', file);
}
