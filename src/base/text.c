#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

rb_text rb_text_of(const char *format, ...) {
    rb_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static rb_text three_figures(double value, const char *prefix, const char *unit) {
    int decimals = value < 10 ? 2 : (value < 100 ? 1 : 0);
    return rb_text_of("%.*f %s%s", decimals, value, prefix, unit);
}

rb_text rb_bytes_text(int64_t bytes) {
    static const char *const prefixes[] = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    if (bytes < RB_KIB) return rb_text_of("%" PRId64 " B", bytes);
    double value = (double)bytes / 1024;
    int prefix = 0;
    for (; value >= 1024; prefix++) value /= 1024;
    return three_figures(value, prefixes[prefix], "B");
}

rb_text rb_seconds_text(double seconds) {
    if (seconds < 1e-3) return three_figures(seconds * 1e6, "u", "s");
    if (seconds < 1) return three_figures(seconds * 1e3, "m", "s");
    if (seconds < 100) return three_figures(seconds, "", "s");
    if (seconds > 1e6) return three_figures(seconds / 86400, "", "days");
    int whole = (int)seconds;
    if (whole < 3600) return rb_text_of("%d min %02d s", whole / 60, whole % 60);
    return rb_text_of("%d h %02d min", whole / 3600, whole / 60 % 60);
}

rb_text rb_rate_text(double per_second, const char *of) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    int prefix = 0;
    for (; per_second >= 1000 && prefix + 1 < RB_COUNT(prefixes); prefix++) per_second /= 1000;
    return rb_text_of("%s/s", three_figures(per_second, prefixes[prefix], of).text);
}

rb_text rb_count_text(int64_t count, const char *noun) {
    return rb_text_of("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void rb_append(char *buffer, size_t capacity, const char *format, ...) {
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, capacity - used, format, arguments);
    va_end(arguments);
}

void rb_make_printable(char *text) {
    for (; *text; text++)
        if (iscntrl((unsigned char)*text)) *text = '?';
}

int rb_utf8_length(const char *text) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) return 0;
    int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

bool rb_is_utf8(const char *text) {
    while (*text && rb_utf8_length(text) > 0) text += rb_utf8_length(text);
    return !*text;
}

enum { LONGEST_COMPARED = 128 };

/* Levenshtein's distance, ignoring case. */
static int edit_distance(const char *a, const char *b) {
    int length = (int)strnlen(b, LONGEST_COMPARED), row[LONGEST_COMPARED + 1];
    for (int j = 0; j <= LONGEST_COMPARED; j++) row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replace =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = (int)rb_min(replace, rb_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void rb_nearest_offer(rb_nearest *nearest, const char *name) {
    int distance = edit_distance(nearest->typed, name);
    if (distance > (int)strlen(nearest->typed) / 3 + 1) return;
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = name;
    nearest->distance = distance;
}

bool rb_ends_with(const char *text, const char *ending) {
    size_t length = strlen(text);
    return length >= strlen(ending) && strcasecmp(text + length - strlen(ending), ending) == 0;
}

static bool needs_escape(const char *text) {
    return rb_utf8_length(text) == 0 || (unsigned char)*text < ' ' || *text == 0x7f;
}

void rb_write_shell_word(FILE *line, const char *argument) {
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

rb_word rb_shell_word(const char *text) {
    rb_word word = {""};
    FILE *file = fmemopen(word.text, sizeof word.text - 1, "w");
    if (!file) return word;
    if (text[0] == '-') fputs("./", file);
    rb_write_shell_word(file, text);
    fclose(file);
    return word;
}
