#include "io/formats/plink/padding.h"

#include "base/packed.h"
#include "base/text.h"

/* Variants are sampled in runs of neighbours, which share their pages in a small cohort. */
enum { RUN = 32, USUAL_RUNS = 16, MOST_RUNS = 1024, TAIL_BYTES = 16 };

/* The last sample must look like padding at this many variants before it is taken for that. */
enum { LEAST_EVIDENCE = 64 };

typedef struct {
    int64_t variants;
    unsigned padding; /* of the first variant */
    bool padding_varies;
    bool last_has_ones;     /* the last sample's bits, where padding has zeros */
    int64_t calls, alleles; /* of the samples before the last byte */
} tails;

static void add_tail(tails *seen, const uint8_t *tail, int64_t bytes, int64_t samples) {
    int used_bits = 2 * (int)((samples - 1) % 4 + 1);
    unsigned padding = tail[bytes - 1] >> used_bits;
    if (seen->variants++ == 0) seen->padding = padding;
    seen->padding_varies |= padding != seen->padding;
    seen->last_has_ones |= tail[bytes - 1] >> (used_bits - 2) != 0;
    for (int64_t at = 0; at < 4 * (bytes - 1) && !seen->last_has_ones; at++) {
        int code = tail[at / 4] >> at % 4 * 2 & 3;
        seen->calls += code != RB_CALL_MISSING;
        seen->alleles += code == RB_CALL_TWO ? 2 : code == RB_CALL_ONE;
    }
}

static rb_status sample_tails(rb_context *ctx, const rb_file_matrix *bed, rb_shape shape, int runs,
                              tails *seen) {
    int64_t bytes = rb_min(TAIL_BYTES, bed->cols);
    *seen = (tails){0};
    for (int run = 0; run < runs && !seen->padding_varies; run++) {
        uint8_t read[RUN * TAIL_BYTES];
        rb_span variants = rb_share(shape.rows, runs, run);
        variants.count = rb_min(variants.count, RUN);
        RB_TRY(rb_file_read(ctx, bed, (rb_block){variants, {bed->cols - bytes, bytes}}, read));
        for (int64_t at = 0; at < variants.count; at++)
            add_tail(seen, read + at * bytes, bytes, shape.cols);
    }
    return RB_OK;
}

rb_status rb_check_padding(rb_context *ctx, const rb_file_matrix *bed, rb_shape shape,
                           const char *fam_path) {
    if (shape.cols == 0) return RB_OK;
    tails seen;
    RB_TRY(sample_tails(ctx, bed, shape, USUAL_RUNS, &seen));
    /* Some writers pad with a constant other than 0. At rare variants a sample looks the same. */
    if (seen.padding != 0 && !seen.padding_varies)
        RB_TRY(sample_tails(ctx, bed, shape, MOST_RUNS, &seen));
    rb_text samples = rb_count_text(shape.cols, "sample");
    if (seen.padding_varies)
        return rb_fail(ctx,
                       "%s lists %s, but %s has calls in the padding bits after the last of them; "
                       "the .fam has lost a line, or belongs to other data",
                       fam_path, samples.text, bed->path);
    /* Zero bits mean two copies of A1. A parent of a cross may have those at every variant, but no
     * real sample does if A1's frequency in the others is under a third. */
    bool is_padding = shape.cols % 4 != 1 && seen.variants >= LEAST_EVIDENCE &&
                      !seen.last_has_ones && 3 * seen.alleles < 2 * seen.calls;
    if (!is_padding) return RB_OK;
    return rb_fail(ctx,
                   "%s lists %s, but %s has only padding bits for the last of them; the .fam has a "
                   "line too many, or belongs to other data",
                   fam_path, samples.text, bed->path);
}
