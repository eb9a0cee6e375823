#include "ops/common/variants.h"

#include "base/digest.h"
#include "base/random.h"
#include "ops/common/chromosomes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_known_id(const char *id) {
    return *id && strcmp(id, ".") != 0;
}

/* PLINK writes 0 for the allele that a monomorphic variant never shows. */
static bool is_known_allele(const char *allele) {
    return is_known_id(allele) && strcmp(allele, "0") != 0;
}

static bool are_equal(const char *a, const char *b) {
    return is_known_allele(a) && strcasecmp(a, b) == 0;
}

static bool may_be_equal(const char *a, const char *b) {
    return !is_known_allele(a) || !is_known_allele(b) || strcasecmp(a, b) == 0;
}

static rb_likeness compare_alleles(const char *const *a, const char *const *b) {
    bool fit_in_order = may_be_equal(a[0], b[0]) && may_be_equal(a[1], b[1]);
    bool fit_swapped = may_be_equal(a[0], b[1]) && may_be_equal(a[1], b[0]);
    if (!fit_in_order || !fit_swapped)
        return fit_in_order ? RB_SAME : fit_swapped ? RB_SWAPPED : RB_DIFFERENT;
    /* Both fit, as 0/A does A/0. The allele that is known on both sides decides. */
    bool meet_in_order = are_equal(a[0], b[0]) || are_equal(a[1], b[1]);
    bool meet_swapped = are_equal(a[0], b[1]) || are_equal(a[1], b[0]);
    return meet_swapped && !meet_in_order ? RB_SWAPPED : RB_SAME;
}

static bool chromosomes_conflict(const char *a, const char *b) {
    if (strcmp(a, b) == 0) return false;
    uint64_t of_a = rb_chromosome_digest(a, RB_HUMAN_AUTOSOMES);
    uint64_t of_b = rb_chromosome_digest(b, RB_HUMAN_AUTOSOMES);
    return of_a && of_b && of_a != of_b;
}

rb_likeness rb_compare_sites(const rb_variant *a, const rb_variant *b) {
    if (chromosomes_conflict(a->chromosome, b->chromosome) ||
        (a->position > 0 && b->position > 0 && a->position != b->position))
        return RB_DIFFERENT;
    return compare_alleles(a->alleles, b->alleles);
}

/* An ID such as 7:1234:A:C only spells the site out, in one of several ways. */
bool rb_ids_conflict(const rb_variant *a, const rb_variant *b) {
    if (strcmp(a->id, b->id) == 0 || !is_known_id(a->id) || !is_known_id(b->id)) return false;
    bool have_sites = a->position > 0 && b->position > 0;
    return !have_sites || !(strchr(a->id, ':') || strchr(b->id, ':'));
}

uint64_t rb_id_digest(const rb_variant *variant) {
    const char *id = variant->id;
    return is_known_id(id) ? rb_digest_more(RB_DIGEST_START, id, strlen(id)) : 0;
}

uint64_t rb_locus_digest(const rb_variant *variant, int autosomes) {
    if (variant->position <= 0) return 0;
    uint64_t chromosome = rb_chromosome_digest(variant->chromosome, autosomes);
    return chromosome ? rb_random(rb_random(chromosome, 0), variant->position) : 0;
}

uint64_t rb_alleles_digest(const rb_variant *variant) {
    uint64_t sum = 0;
    for (int side = 0; side < 2; side++) {
        if (!is_known_allele(variant->alleles[side])) continue;
        uint64_t digest = RB_DIGEST_START;
        for (const char *at = variant->alleles[side]; *at; at++)
            digest = rb_digest_more(digest, &(char){(char)toupper((unsigned char)*at)}, 1);
        sum += rb_random(digest, 0);
    }
    return sum;
}

rb_variant_text rb_describe_variant(const rb_variant *variant) {
    rb_variant_text described = {""};
    rb_append(described.text, sizeof described.text, "'%.200s'", variant->id);
    if (variant->position != 0 || rb_alleles_digest(variant))
        rb_append(described.text, sizeof described.text, " (%.64s:%" PRId64 " %.40s/%.40s)",
                  variant->chromosome, variant->position, variant->alleles[0], variant->alleles[1]);
    return described;
}
