/* A rank's part of a list of pairs. The list's length is known only at the end, so each stripe's
 * pairs are sorted into a scratch file, and then all ranks copy theirs to their places. */
#ifndef RB_ENGINE_PAIR_LIST_H
#define RB_ENGINE_PAIR_LIST_H

#include "engine/plan.h"
#include "engine/result.h"
#include "engine/timeline.h"
#include "io/output.h"
#include "io/runs.h"

typedef struct {
    const rb_plan *plan;
    rb_timeline *timeline;
    int rank;
    rb_runs runs;
    int64_t round;     /* of the stripe that is being added to */
    rb_span *sorted;   /* for each round, where its pairs lie in the scratch file */
    int64_t *starts;   /* for each stripe of the job, where its pairs lie in the list */
    rb_view diagonals; /* under kinship: a row for each round */
    void *memory;
} rb_pair_list;

/* What it takes on the host. */
int64_t rb_pair_list_bytes(const rb_plan *plan);

/* The first three fields come set. Close after a failure too. */
rb_status rb_pair_list_open(rb_pair_list *list, const rb_output *output);
void rb_pair_list_close(rb_pair_list *list);

/* A batch of narrow records is sorted and lies in one stripe, and stripes come in order. */
rb_status rb_pair_list_add(rb_pair_list *list, const void *records, int64_t count);
rb_status rb_pair_list_end(rb_pair_list *list);

/* Under kinship: where the diagonal of a round's stripe waits, as a column. */
rb_view rb_pair_list_diagonal(const rb_pair_list *list, int64_t round);

/* Collective. Gives the length of the whole list. */
int64_t rb_pair_list_measure(rb_pair_list *list, const rb_world *world);

/* Writes this rank's pairs to an open output, and finishes it. */
rb_status rb_pair_list_write(const rb_pair_list *list, rb_output *output, const rb_result *result,
                             int64_t *bytes_written);

#endif
