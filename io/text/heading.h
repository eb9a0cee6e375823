/* What the words that head a column, or name a row, say about it. Private to this folder. */
#pragma once

#include "io/text/dialect.h"
#include "io/text/row.h"

/* From the least to the most sure that the column holds names. */
typedef enum {
    RB_HEADS_VALUES,
    RB_HEADS_EITHER,   /* code, key, Plot No., ID_1 */
    RB_HEADS_SUBJECTS, /* sample, gene, country */
    RB_HEADS_IDS,      /* ID, IID, GeneID, sample_id, Sample No. */
} rb_heading;

rb_heading rb_heading_of(rb_cell cell);

/* The labels that a header announces, where they are several: PLINK's FID and IID, or a data
 * frame's row numbers and then IDs. All zeros for any other row. */
rb_labels rb_labels_of(const rb_row *header);

/* Whether spreadsheets give a row or a column of sums this name. */
bool rb_names_totals(const char *name);
