/* Decides whether two names or variants are the same. A plain name is a variant that has only an
 * ID. Whatever one side does not know, such as the ID "." or the allele 0, fits anything. */
#pragma once

#include "io/formats/plink/lists.h"

typedef enum { RB_DIFFERENT, RB_SAME, RB_SWAPPED /* but for the order of A1 and A2 */ } rb_likeness;

/* By chromosome, position and alleles, whatever their IDs. */
rb_likeness rb_compare_sites(const rb_variant *a, const rb_variant *b);

bool rb_ids_conflict(const rb_variant *a, const rb_variant *b);

/* Each is 0 where that is unknown. The digest of the alleles is the same in either order. */
uint64_t rb_id_digest(const rb_variant *variant);
uint64_t rb_locus_digest(const rb_variant *variant, int autosomes);
uint64_t rb_alleles_digest(const rb_variant *variant);

typedef struct {
    char text[400];
} rb_variant_text;

/* For messages: 'rs1' (7:1234 A/C), or just 'name'. */
rb_variant_text rb_describe_variant(const rb_variant *variant);
