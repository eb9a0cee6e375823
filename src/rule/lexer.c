#include "rule/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static int64_t word_length(const char *text) {
    int64_t length = 0;
    while (is_word_character(text[length]) && length <= RB_MOST_NAME_LENGTH) length++;
    return length;
}

/* As C does it: anything that looks like part of a number is, and may then make it a bad one. */
static int64_t number_length(const char *text, bool is_hexadecimal) {
    int64_t length = 1;
    while (is_word_character(text[length]) || text[length] == '.' ||
           ((text[length] == '+' || text[length] == '-') &&
            tolower((unsigned char)text[length - 1]) == (is_hexadecimal ? 'p' : 'e')))
        length++;
    return length;
}

static bool has_any(const char *text, int64_t length, const char *characters) {
    for (; *characters; characters++)
        if (memchr(text, *characters, length)) return true;
    return false;
}

static rb_status read_number(rb_lexer *lexer, const char *text) {
    rb_token *token = &lexer->token;
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    int64_t length = token->place.count = number_length(text, prefix == 'x');
    token->is_real = has_any(text, length, prefix == 'x' ? ".pP" : ".eE");
    char *end;
    errno = 0;
    if (token->is_real)
        token->value.real = strtod(text, &end);
    else if (prefix == 'b' && isdigit((unsigned char)text[2]))
        token->value.whole = (int64_t)strtoull(text + 2, &end, 2);
    else
        token->value.whole = (int64_t)strtoull(text, &end, 0);
    if (token->is_real ? isinf(token->value.real) : errno != 0)
        return rb_fail_at(lexer, token->place.first, "this number does not fit in 64 bits");
    int64_t suffix = (int64_t)strspn(end, token->is_real ? "fFlL" : "uUlL");
    if (end + suffix == text + length && suffix <= (token->is_real ? 1 : 3)) return RB_OK;
    return rb_fail_at(lexer, token->place.first, "'%s' is not a number%s",
                      rb_lexer_text(lexer, token->place).text,
                      isdigit(prefix) ? "; as in C, a leading 0 means octal" : "");
}

/* Reads what follows a backslash. Returns where it ends, or NULL. */
static const char *read_escape(const char *text, int64_t *value) {
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = *text ? strchr(letters, *text) : NULL;
    if (letter) {
        *value = (unsigned char)meanings[letter - letters];
        return text + 1;
    }
    bool is_hexadecimal = *text == 'x';
    char *end;
    text += is_hexadecimal;
    if (!isxdigit((unsigned char)*text)) return NULL;
    *value = strtoll(text, &end, is_hexadecimal ? 16 : 8);
    return end > text && *value <= UINT8_MAX ? end : NULL;
}

static rb_status read_character(rb_lexer *lexer, const char *text) {
    rb_token *token = &lexer->token;
    const char *end = isprint((unsigned char)text[1]) && text[1] != '\'' ? text + 2 : NULL;
    token->value.whole = (unsigned char)text[1];
    if (text[1] == '\\') end = read_escape(text + 2, &token->value.whole);
    if (!end || *end != '\'')
        return rb_fail_at(lexer, token->place.first,
                          "quotes hold one ASCII character, such as 'A' or '\\n'");
    token->place.count = end + 1 - text;
    return RB_OK;
}

static rb_status read_symbol(rb_lexer *lexer, const char *text) {
    static const char pairs[][3] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    lexer->token.kind = RB_TOKEN_SYMBOL;
    for (int at = 0; at < RB_COUNT(pairs); at++)
        if (text[0] == pairs[at][0] && text[1] == pairs[at][1]) lexer->token.place.count = 2;
    if (*text && strchr("+-*/%<>=!~&|^?:,()[]", *text)) return RB_OK;
    if (isprint((unsigned char)*text))
        return rb_fail_at(lexer, lexer->token.place.first, "'%c' has no meaning in a rule", *text);
    return rb_fail_at(lexer, lexer->token.place.first,
                      "byte 0x%02x has no meaning in a rule; outside comments, a rule is ASCII",
                      (unsigned char)*text);
}

rb_status rb_lexer_advance(rb_lexer *lexer) {
    const rb_rule_source *source = lexer->source;
    const char *end = source->text + source->length;
    lexer->last_end = rb_end(lexer->token.place);
    const char *text = source->text + lexer->last_end;
    while (*text == ' ' || *text == '\t' || *text == '\r') text++;
    if (*text == '#')
        while (text < end && *text != '\n') text++;
    rb_token *token = &lexer->token;
    *token = (rb_token){RB_TOKEN_END, {text - source->text, text < end}};
    if (text == end) return RB_OK;

    if (*text == '\n') {
        token->kind = RB_TOKEN_LINE_END;
        return RB_OK;
    }
    token->kind = RB_TOKEN_NUMBER;
    if (isdigit((unsigned char)text[*text == '.'])) return read_number(lexer, text);
    if (*text == '\'') return read_character(lexer, text);
    if (!is_word_character(*text)) return read_symbol(lexer, text);
    token->kind = RB_TOKEN_NAME;
    token->place.count = word_length(text);
    if (token->place.count <= RB_MOST_NAME_LENGTH) return RB_OK;
    return rb_fail_at(lexer, token->place.first, "a name has at most %d characters",
                      RB_MOST_NAME_LENGTH);
}

rb_status rb_lexer_start(rb_context *ctx, rb_lexer *lexer, const rb_rule_source *source) {
    *lexer = (rb_lexer){ctx, source};
    return rb_lexer_advance(lexer);
}

bool rb_lexer_at(const rb_lexer *lexer, const char *word) {
    rb_span place = lexer->token.place;
    return (int64_t)strlen(word) == place.count &&
           memcmp(lexer->source->text + place.first, word, place.count) == 0;
}

rb_text rb_lexer_text(const rb_lexer *lexer, rb_span place) {
    bool is_long = place.count > RB_MOST_NAME_LENGTH;
    return rb_text_of("%.*s%s", is_long ? RB_MOST_NAME_LENGTH - 3 : (int)place.count,
                      lexer->source->text + place.first, is_long ? "..." : "");
}

rb_status rb_lexer_expect(rb_lexer *lexer, const char *word) {
    if (rb_lexer_at(lexer, word)) return rb_lexer_advance(lexer);
    return rb_fail_expecting(lexer, rb_text_of("'%s'", word).text);
}
