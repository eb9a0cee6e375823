#include "ops/chromosomes.h"

#include "base/span.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NO_CODE = -1, SEX_AND_MITOCHONDRIAL = 4 };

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
            (range_of(item, 1 << 20, &low, &high) && low > high))
            return false;
        if (!item.start[item.length]) return true;
    }
}

static bool is_listed(const char *list, word name, int autosomes) {
    int64_t code = code_of(name, autosomes), low, high;
    for (word item = item_at(list);; item = item_at(item.start + item.length + 1)) {
        if (range_of(item, autosomes, &low, &high)
                ? code >= low && code <= high
                : are_alike(without_prefix(item), without_prefix(name)))
            return true;
        if (!item.start[item.length]) return false;
    }
}

rb_status rb_chromosome_fate_of(const rb_chromosome_choice *choice, const char *name,
                                const char *source, rb_chromosome_fate *fate) {
    word own = {name, strlen(name)};
    int64_t code = code_of(own, choice->autosomes);
    *fate = RB_NOT_CHOSEN;
    if (choice->without && is_listed(choice->without, own, choice->autosomes)) return RB_OK;
    if (choice->only && !is_listed(choice->only, own, choice->autosomes)) return RB_OK;
    *fate = choice->only || code <= choice->autosomes ? RB_TAKEN : RB_NOT_AN_AUTOSOME;
    if (*fate == RB_TAKEN || code <= choice->autosomes + SEX_AND_MITOCHONDRIAL) return RB_OK;
    return rb_fail("%s has chromosome %.64s, but with %d autosomes the codes end at %d; give "
                   "--autosomes the species' number of them",
                   source, name, choice->autosomes, choice->autosomes + SEX_AND_MITOCHONDRIAL);
}
