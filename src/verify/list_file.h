/* The result of --top or --within, read as one long list of pairs. Private to this folder. */
#ifndef RB_VERIFY_LIST_FILE_H
#define RB_VERIFY_LIST_FILE_H

#include "verify/checks.h"

typedef struct {
    const rb_job *job;
    rb_operand indices, values;
    int64_t length; /* under --top, every place of every row */
} rb_list_file;

/* Close it after a failure too. */
rb_status rb_list_file_open(rb_list_file *self, const rb_check *check);
void rb_list_file_close(rb_list_file *self);

enum { RB_MOST_READ_PAIRS = 1024 };

/* Reads as many of `span` as one call can, and cuts `span` down to those. */
rb_status rb_list_file_read(const rb_list_file *self, rb_span *span, rb_pair *pairs);

/* A part of the list that holds all of a row's pairs among `cols`, and perhaps more of the row's.
 */
rb_status rb_list_file_find(const rb_list_file *self, int64_t row, rb_span cols, rb_span *found);

/* Gives RB_ERROR_VERIFY unless these pairs are in range, and each follows the one before. */
rb_status rb_list_file_check_order(const rb_list_file *self, rb_span span);

#endif
