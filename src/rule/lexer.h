/* A rule's text as tokens. Private to this folder. */
#pragma once

#include "base/rule.h"
#include "base/status.h"
#include "base/text.h"
#include "rule/source.h"

typedef enum {
    RB_TOKEN_END,
    RB_TOKEN_LINE_END,
    RB_TOKEN_NAME,
    RB_TOKEN_NUMBER,
    RB_TOKEN_SYMBOL
} rb_token_kind;

typedef struct {
    rb_token_kind kind;
    rb_span place; /* in the text */
    bool is_real;
    rb_number value;
} rb_token;

enum { RB_MOST_NAME_LENGTH = 63 };

typedef struct {
    rb_context *ctx;
    const rb_rule_source *source;
    rb_token token;
    int64_t last_end; /* the offset at which the previous token ends */
} rb_lexer;

rb_status rb_lexer_start(rb_context *ctx, rb_lexer *lexer, const rb_rule_source *source);
rb_status rb_lexer_advance(rb_lexer *lexer);

bool rb_lexer_at(const rb_lexer *lexer, const char *word);
rb_text rb_lexer_text(const rb_lexer *lexer, rb_span place);

static inline bool rb_lexer_at_line_end(const rb_lexer *lexer) {
    return lexer->token.kind == RB_TOKEN_END || lexer->token.kind == RB_TOKEN_LINE_END;
}

/* Consumes `word`, or fails if another token is next. */
rb_status rb_lexer_expect(rb_lexer *lexer, const char *word);

/* Each sets a message with the file, the line, the column and a caret. */
void rb_lexer_blame(const rb_lexer *lexer, int64_t offset, const char *format, ...) RB_PRINTF(3);
void rb_lexer_blame_token(const rb_lexer *lexer, const char *expected);

#define rb_fail_at(...) (rb_lexer_blame(__VA_ARGS__), RB_ERROR_USAGE)
#define rb_fail_expecting(...) (rb_lexer_blame_token(__VA_ARGS__), RB_ERROR_USAGE)
