/* How a check reads matrices as doubles, within the job's memory. */
#pragma once

#include "job/job.h"
#include "job/result.h"
#include "mpi/placement.h"

/* What a check may take for each row of a side, each column of the depth, and each cell. */
enum { RB_BYTES_PER_SIDE_ROW = 512, RB_BYTES_PER_DEPTH = 208, RB_BYTES_PER_CELL = 16 };

typedef struct {
    rb_context *ctx;
    int64_t most_side, most_depth, most_cells;
    int64_t depth_grain;
    int readers;
} rb_reading;

rb_reading rb_reading_of(const rb_job *job, rb_operand result, const rb_resources *resources);

/* A part of the depth, as the columns of pieces that the buffers hold. */
rb_pieces rb_reading_depths(const rb_reading *self, rb_span depth);

/* A block of an operand in bands of whole lines, which the buffers hold. */
rb_pieces rb_reading_bands(const rb_reading *self, rb_operand operand, rb_span rows, rb_span cols);

/* Reads a block into `buffer`, and points `values` at it. */
rb_status rb_reading_read(const rb_reading *self, rb_operand operand, rb_block block,
                          double *buffer, rb_view *values);

/* Lines of a result whose every entry is recomputed. One falls at random in each part of `span`. */
enum { RB_LINES = RB_SAMPLED_ROWS };
void rb_choose_lines(rb_span span, uint64_t key, int64_t *lines);
