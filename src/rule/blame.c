/* Shows where in a rule a mistake is. */
#include "rule/lexer.h"

#include <stdarg.h>
#include <stdio.h>

/* A message shows this many bytes of a long line on either side of the mistake. */
enum { SHOWN_BYTES = 70 };

/* Outside comments a rule is ASCII, so up to a mistake each byte is a column. */
void rb_lexer_blame(const rb_lexer *lexer, int64_t offset, const char *format, ...) {
    char cause[RB_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    const char *text = lexer->source->text;
    int64_t line = 1, start = 0;
    for (int64_t at = 0; at < offset; at++)
        if (text[at] == '\n') line++, start = at + 1;
    int64_t first = rb_max(start, offset - SHOWN_BYTES);
    char shown[2 * SHOWN_BYTES + 1];
    snprintf(shown, sizeof shown, "%.*s", 2 * SHOWN_BYTES, text + first);
    shown[strcspn(shown, "\r\n")] = '\0';
    for (char *tab = shown; (tab = strchr(tab, '\t'));) *tab = ' ';
    rb_make_printable(shown);
    rb_set_message(lexer->ctx,
                   "%.512s:%" PRId64 ":%" PRId64 ": %s" RB_NEXT_LINE "%s" RB_NEXT_LINE "%*s",
                   lexer->source->name, line, offset - start + 1, cause, shown,
                   (int)(offset - first + 1), "^");
}

void rb_lexer_blame_token(const rb_lexer *lexer, const char *expected) {
    static const char *const hints[][2] = {
        {"=", "=="}, {"and", "&&"}, {"or", "||"}, {"not", "!"}, {"mod", "%"}};
    if (rb_lexer_at_line_end(lexer)) {
        rb_lexer_blame(lexer, lexer->last_end, "expected %s, but the line ends", expected);
        return;
    }
    rb_text hint = {""};
    for (int at = 0; at < RB_COUNT(hints); at++)
        if (rb_lexer_at(lexer, hints[at][0])) hint = rb_text_of("; did you mean %s?", hints[at][1]);
    rb_lexer_blame(lexer, lexer->token.place.first, "expected %s, not '%s'%s", expected,
                   rb_lexer_text(lexer, lexer->token.place).text, hint.text);
}
