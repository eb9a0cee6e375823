/* Which of a .bed's chromosomes a relationship matrix takes. */
#ifndef RB_OPS_CHROMOSOMES_H
#define RB_OPS_CHROMOSOMES_H

#include "base/common.h"
#include "base/status.h"

typedef struct {
    int autosomes;
    const char *only, *without; /* lists such as 1-5,7,X; or NULL */
} rb_chromosome_choice;

bool rb_is_chromosome_list(const char *list);

typedef enum { RB_TAKEN, RB_NOT_AN_AUTOSOME, RB_NOT_CHOSEN } rb_chromosome_fate;

/* Fails for a code that is too high to be known. `source` names the file, for that message. */
rb_status rb_chromosome_fate_of(const rb_chromosome_choice *choice, const char *name,
                                const char *source, rb_chromosome_fate *fate);

#endif
