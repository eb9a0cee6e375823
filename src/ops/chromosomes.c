#include "ops/chromosomes.h"

#include "base/log.h"
#include "base/span.h"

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

/* As PLINK numbers them: X, Y, XY and MT follow the autosomes. */
static int64_t code_of(word name, int autosomes) {
    static const struct {
        const char *name;
        int after;
    } named[] = {{"X", 1}, {"Y", 2}, {"XY", 3}, {"M", 4}, {"MT", 4}};
    name = without_prefix(name);
    for (int at = 0; at < RB_COUNT(named); at++)
        if (are_alike(name, (word){named[at].name, strlen(named[at].name)}))
            return autosomes + named[at].after;
    bool is_number = name.length > 0 && strspn(name.start, "0123456789") >= name.length;
    return is_number ? strtoll(name.start, NULL, 10) : NO_CODE;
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
    word own = {name, strlen(name)};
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

/* A slip in --not-chr would otherwise keep a chromosome without a word. */
static void warn_of_strays(const char *option, const char *list, rb_strings names, int autosomes) {
    for (word item = item_at(list);; item = item_at(item.start + item.length + 1)) {
        int64_t at = 0;
        while (at < names.count && !matches(item, names.items[at], autosomes)) at++;
        if (at == names.count)
            rb_warn("%s names %.*s, which no variant is on", option, (int)item.length, item.start);
        if (!item.start[item.length]) return;
    }
}

/* NULL if every number fits the number of autosomes. */
static const char *find_misfit(rb_strings names, int autosomes) {
    for (int64_t at = 0; at < names.count; at++)
        if (code_of((word){names.items[at], strlen(names.items[at])}, autosomes) >
            (int64_t)autosomes + SEX_AND_MITOCHONDRIAL)
            return names.items[at];
    return NULL;
}

rb_status rb_choose_chromosomes(const rb_chromosome_choice *choice, rb_strings names,
                                rb_chromosome_fate *fates) {
    const char *misfit = find_misfit(names, choice->autosomes);
    if (misfit && !choice->only)
        return rb_fail("the data has chromosome %.64s, but with %d autosomes the codes end at %d; "
                       "give --autosomes the species' number of them",
                       misfit, choice->autosomes, choice->autosomes + SEX_AND_MITOCHONDRIAL);
    int autosomes = misfit ? ENDLESS : choice->autosomes; /* a cow's 23 is not X */
    for (int64_t at = 0; at < names.count; at++) {
        const char *name = names.items[at];
        if (choice->without && is_listed(choice->without, name, autosomes))
            fates[at] = RB_NOT_CHOSEN;
        else if (choice->only)
            fates[at] = is_listed(choice->only, name, autosomes) ? RB_TAKEN : RB_NOT_CHOSEN;
        else
            fates[at] = code_of((word){name, strlen(name)}, autosomes) <= autosomes
                            ? RB_TAKEN
                            : RB_NOT_AN_AUTOSOME;
    }
    if (choice->only) warn_of_strays("--chr", choice->only, names, autosomes);
    if (choice->without) warn_of_strays("--not-chr", choice->without, names, autosomes);
    return RB_OK;
}
