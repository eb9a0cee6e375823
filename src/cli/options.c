#include "cli/options.h"

#include <string.h>

static rb_status find_option(const rb_option *const *tables, const char *name,
                             const rb_option **found) {
    const char *wanted = strcmp(name, "--output") == 0 ? "-o" : name;
    rb_nearest nearest = {.typed = name};
    for (; *tables; tables++)
        for (const rb_option *option = *tables; option->name; option++) {
            *found = option;
            if (strcmp(option->name, wanted) == 0) return RB_OK;
            rb_nearest_consider(&nearest, option->name);
        }
    if (nearest.best)
        return rb_fail_usage(rb_process, "unknown option %s; did you mean %s?", name, nearest.best);
    return rb_fail_usage(rb_process, "unknown option %s; --help lists the options", name);
}

/* `next` is the argument after this one, or NULL. It is set to NULL if it is used up. */
static rb_status apply(const rb_option *const *tables, const char *argument, const char **next) {
    size_t length = strcspn(argument, "=");
    const char *text = argument[length] ? argument + length + 1 : NULL;
    const rb_option *option = NULL;
    RB_TRY(find_option(tables, rb_text_of("%.*s", (int)length, argument).text, &option));
    if (!option->value && text)
        return rb_fail_usage(rb_process, "%s takes no value; leave it out", option->name);
    if (option->value && !text) {
        /* "-o --force" is a slip, and must not make a file of that name. */
        if (!*next || strncmp(*next, "--", 2) == 0)
            return rb_fail_usage(rb_process, "%s needs a value: %s %s", option->name, option->name,
                                 option->value);
        text = *next;
        *next = NULL;
    }
    if (option->given) *option->given = true;
    return option->parse(option, text);
}

rb_status rb_options_parse(const rb_option *const *tables, int count, char **arguments,
                           int *operand_count) {
    bool options_ended = false;
    *operand_count = 0;
    for (int at = 0; at < count; at++) {
        char *argument = arguments[at];
        if (options_ended || argument[0] != '-' || !argument[1]) {
            arguments[(*operand_count)++] = argument;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else {
            const char *next = at + 1 < count ? arguments[at + 1] : NULL;
            RB_TRY(apply(tables, argument, &next));
            at += !next;
        }
    }
    return RB_OK;
}

/* A long list of choices goes on over several lines. Returns the width of the last. */
static int print_name(const rb_option *option) {
    const int indent = printf("  %s ", option->name), most_width = 96;
    int width = indent;
    for (const char *rest = option->value; rest && *rest;) {
        int length = (int)strcspn(rest + 1, "|") + 1;
        if (width + length > most_width) width = printf("\n%*s", indent, "") - 1;
        width += printf("%.*s", length, rest);
        rest += length;
    }
    return width;
}

void rb_option_print(const rb_option *option) {
    const int column = 26;
    int width = print_name(option);
    if (width >= column) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", column - width, "", option->help);
}
