/* Why a result holds NaN. Kernels count the cases, and the job warns of them at its end. */
#ifndef RB_KERNELS_FLAW_H
#define RB_KERNELS_FLAW_H

/* Journals hold these numbers, so each keeps its meaning within a command. */
typedef enum {
    /* pairwise: rows that a metric cannot measure */
    RB_FLAW_NAN = 0,
    RB_FLAW_INFINITY = 1,
    RB_FLAW_NEGATIVE = 2,
    RB_FLAW_ZERO = 3,
    RB_FLAW_CONSTANT = 4,
    RB_ROW_FLAWS = 5,

    /* matmul and outer: an entry that is not finite, numbered row by row */
    RB_FLAW_ENTRY = 0,

    /* kinship */
    RB_FLAW_NO_CALLS = 0,        /* a sample */
    RB_FLAW_NO_SHARED_CALLS = 1, /* a pair of samples */

    RB_FLAWS = 8 /* none */
} rb_flaw;

/* For each flaw, how many rows have it, and the complement of the first one's number. That way a
 * tally starts out as zeros. */
typedef struct {
    unsigned long long rows[RB_FLAWS], first_complement[RB_FLAWS];
} rb_flaw_tally;

#endif
