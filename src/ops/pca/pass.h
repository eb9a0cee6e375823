/* A pass over a rank's share of M. Data stays as it is stored until a strip of it is needed, so
 * there is never a standardised copy. The calls are local to a rank. */
#pragma once

#include "ops/pca/state.h"

/* `rows` are those of M. */
typedef rb_status rb_window_visitor(rb_pca_state *self, rb_span rows, rb_stored_block window);
rb_status rb_for_each_window(rb_pca_state *self, rb_window_visitor *visit);

/* Some rows of M, standardised. */
typedef struct {
    rb_span rows;
    rb_standardised_block stored;
    rb_view values; /* rows.count x width; no data where products can do without them */
} rb_strip;

/* Only with `needs_values` is each strip sure to have them. Its rows have lost what they had of the
 * orthonormal vectors in `deflated`, which may be none. */
typedef rb_status rb_strip_visitor(rb_pca_state *self, const rb_strip *strip, void *argument);
rb_status rb_for_each_strip(rb_pca_state *self, rb_view deflated, bool needs_values,
                            rb_strip_visitor *visit, void *argument);

/* Both need rb_pca_start(). scores = vectors * transpose(strip), in either orientation. */
rb_status rb_find_scores(const rb_pca_state *self, rb_view scores, rb_view vectors,
                         const rb_strip *strip);

/* images += scores * strip. */
rb_status rb_add_images(const rb_pca_state *self, rb_view images, rb_view scores,
                        const rb_strip *strip);

rb_status rb_load_pass_kernels(const rb_pca_state *self);

/* A part of a block. Packed columns start at a multiple of four. */
rb_stored_block rb_stored_part(rb_stored_block whole, rb_block part);

/* Makes the job's `features` those that strips are standardised by. */
rb_status rb_send_features(const rb_pca_state *self);
