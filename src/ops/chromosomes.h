/* Which of a .bed's chromosomes a relationship matrix takes. */
#ifndef RB_OPS_CHROMOSOMES_H
#define RB_OPS_CHROMOSOMES_H

#include "io/string_list.h"

typedef struct {
    int autosomes;
    const char *only, *without; /* lists such as 1-5,7,X; or NULL */
} rb_chromosome_choice;

bool rb_is_chromosome_list(const char *list);

typedef enum { RB_TAKEN, RB_NOT_AN_AUTOSOME, RB_NOT_CHOSEN } rb_chromosome_fate;

/* Gives a fate for each of a cohort's names, which may repeat. Fails for a code that is too high to
 * be known. */
rb_status rb_choose_chromosomes(const rb_chromosome_choice *choice, rb_strings names,
                                rb_chromosome_fate *fates);

#endif
