#include "ops/common/chromosomes.h"

#include "base/context.h"
#include "base/digest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NO_CODE = -1, SEX_AND_MITOCHONDRIAL = 4 };
enum { ENDLESS = 1 << 30 }; /* so many autosomes that no number stands for a letter */

typedef struct {
    const char *start;
    size_t length;
} word;

static word without_prefix(word name) {
    bool has_prefix = name.length > 3 && strncasecmp(name.start, "chr", 3) == 0;
    return has_prefix ? (word){name.start + 3, name.length - 3} : name;
}

static bool are_alike(word a, word b) {
    return a.length == b.length && strncasecmp(a.start, b.start, a.length) == 0;
}

static word word_of(const char *name) {
    return (word){name, strlen(name)};
}

/* The place of X, Y, XY or MT after the autosomes, as PLINK numbers them; or 0. */
static int place_of_letter(word name) {
    static const struct {
        const char *name;
        int after;
    } named[] = {{"X", 1},  {"Y", 2},  {"XY", 3}, {"M", 4},
                 {"MT", 4}, {"0X", 1}, {"0Y", 2}, {"0M", 4}};
    for (int at = 0; at < RB_COUNT(named); at++)
        if (are_alike(without_prefix(name), word_of(named[at].name))) return named[at].after;
    return 0;
}

/* pandas writes 7 as 7.0 in a column that has gaps. */
static int64_t number_of(word name) {
    name = without_prefix(name);
    if (name.length > 2 && memcmp(name.start + name.length - 2, ".0", 2) == 0) name.length -= 2;
    bool is_number = name.length > 0 && strspn(name.start, "0123456789") >= name.length;
    return is_number ? strtoll(name.start, NULL, 10) : NO_CODE;
}

static int64_t code_of(word name, int autosomes) {
    int after = place_of_letter(name);
    return after ? (int64_t)autosomes + after : number_of(name);
}

static bool is_among(const char *name, const char *names) {
    return rb_is_one_of(without_prefix(word_of(name)).start, names);
}

uint64_t rb_chromosome_digest(const char *name, int autosomes) {
    word own = without_prefix(word_of(name));
    int64_t code = own.length ? code_of(word_of(name), autosomes) : 0;
    if (code != NO_CODE) return (uint64_t)code;
    uint64_t digest = RB_DIGEST_START;
    for (size_t at = 0; at < own.length; at++)
        digest = rb_digest_more(digest, &(char){(char)toupper((unsigned char)own.start[at])}, 1);
    return digest;
}

bool rb_is_chromosome_respelled(const char *name) {
    word own = without_prefix(word_of(name));
    return (place_of_letter(own) && own.start[0] == '0') ||
           (number_of(own) != NO_CODE && strchr(name, '.'));
}

/* The codes at the ends of an item such as 7 or 1-5. False for any other name. */
static bool range_of(word item, int autosomes, int64_t *low, int64_t *high) {
    const char *dash = memchr(item.start, '-', item.length);
    size_t before = dash ? (size_t)(dash - item.start) : item.length;
    *low = code_of((word){item.start, before}, autosomes);
    *high = dash ? code_of((word){dash + 1, item.length - before - 1}, autosomes) : *low;
    return *low != NO_CODE && *high != NO_CODE;
}

static word item_at(const char *rest) {
    return (word){rest, strcspn(rest, ",")};
}

bool rb_is_chromosome_list(const char *list) {
    for (word item = item_at(list);; item = item_at(item.start + item.length + 1)) {
        int64_t low, high;
        if (item.length == 0 || memchr(item.start, ' ', item.length) || item.start[0] == '-' ||
            item.start[item.length - 1] == '-' ||
            (range_of(item, ENDLESS, &low, &high) && low > high))
            return false;
        if (!item.start[item.length]) return true;
    }
}

static bool matches(word item, const char *name, int autosomes) {
    word own = word_of(name);
    int64_t code = code_of(own, autosomes), low, high;
    return range_of(item, autosomes, &low, &high)
               ? code >= low && code <= high
               : are_alike(without_prefix(item), without_prefix(own));
}

static bool is_listed(const char *list, const char *name, int autosomes) {
    for (word item = item_at(list);; item = item_at(item.start + item.length + 1)) {
        if (matches(item, name, autosomes)) return true;
        if (!item.start[item.length]) return false;
    }
}

/* Warns of items that match no chromosome, since a typo in --not-chr would silently keep one. */
static void warn_of_strays(rb_context *ctx, const char *option, const char *list, rb_strings names,
                           int autosomes) {
    for (word item = item_at(list);; item = item_at(item.start + item.length + 1)) {
        int64_t at = 0;
        while (at < names.count && !matches(item, names.items[at], autosomes)) at++;
        if (at == names.count)
            rb_warn(ctx, "%s names %.*s, which no variant is on", option, (int)item.length,
                    item.start);
        if (!item.start[item.length]) return;
    }
}

/* NULL if every number fits the number of autosomes. */
static const char *find_misfit(rb_strings names, int autosomes) {
    for (int64_t at = 0; at < names.count; at++)
        if (number_of(word_of(names.items[at])) > (int64_t)autosomes + SEX_AND_MITOCHONDRIAL)
            return names.items[at];
    return NULL;
}

static rb_skip_reason fate_of(const rb_chromosome_choice *choice, const char *name, int autosomes) {
    if (choice->without && is_listed(choice->without, name, autosomes)) return RB_NOT_CHOSEN;
    if (choice->only) return is_listed(choice->only, name, autosomes) ? RB_TAKEN : RB_NOT_CHOSEN;
    if (is_among(name, "PAR1 PAR2 Z W")) return RB_PAR_Z_OR_W;
    return code_of(word_of(name), autosomes) <= autosomes ? RB_TAKEN : RB_NOT_AN_AUTOSOME;
}

/* A file spells X, Y and MT with letters or with numbers. Beside a letter, such a number is more
 * likely an autosome, as in sheep. That matters unless the lists settle it. */
static rb_status check_spelling(rb_context *ctx, const rb_chromosome_choice *choice,
                                rb_strings names) {
    const char *letter = NULL, *number = NULL;
    bool matters = false;
    for (int64_t at = 0; at < names.count; at++) {
        const char *name = names.items[at];
        if (!letter && (place_of_letter(word_of(name)) || is_among(name, "Z W"))) letter = name;
        if (!number && number_of(word_of(name)) > choice->autosomes) number = name;
        matters |= (fate_of(choice, name, choice->autosomes) == RB_TAKEN) !=
                   (fate_of(choice, name, ENDLESS) == RB_TAKEN);
    }
    if (!letter || !number || !matters) return RB_OK;
    return rb_fail(ctx,
                   "the data has both chromosome %.64s and chromosome %.64s, so the number may be "
                   "an autosome; give --autosomes the species' number of them, such as 22 for "
                   "people or 26 for sheep",
                   number, letter);
}

rb_status rb_choose_chromosomes(rb_context *ctx, const rb_chromosome_choice *choice,
                                rb_strings names, rb_skip_reason *fates) {
    const char *misfit = find_misfit(names, choice->autosomes);
    if (misfit && !choice->only)
        return rb_fail(ctx,
                       "the data has chromosome %.64s, but with %d autosomes the codes end at %d; "
                       "give --autosomes the species' number of them",
                       misfit, choice->autosomes, choice->autosomes + SEX_AND_MITOCHONDRIAL);
    if (!misfit && !choice->has_autosomes) RB_TRY(check_spelling(ctx, choice, names));
    int autosomes = misfit ? ENDLESS : choice->autosomes; /* a cow's 23 is not X */
    for (int64_t at = 0; at < names.count; at++)
        fates[at] = fate_of(choice, names.items[at], autosomes);
    if (choice->only) warn_of_strays(ctx, "--chr", choice->only, names, autosomes);
    if (choice->without) warn_of_strays(ctx, "--not-chr", choice->without, names, autosomes);
    return RB_OK;
}
