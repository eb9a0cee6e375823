/* PLINK's .bed as an input format. */
#include "io/format.h"

#include "base/text.h"
#include "io/formats/plink/bed.h"

static bool recognises(const rb_file_start *start) {
    return rb_file_begins(start, "\x6c\x1b\x01");
}

static rb_status open_bed(const rb_open_request *request, rb_source **source) {
    return rb_bed_source_open(request->ctx, request->path, request->encoding, source);
}

static void describe(const rb_source *source) {
    rb_shape shape = rb_source_logical_shape(source);
    printf("PLINK genotypes: %s x %s, counting allele A1, with nan for a missing call\n",
           rb_count_text(shape.rows, "sample").text, rb_count_text(shape.cols, "variant").text);
}

const rb_format rb_format_bed = {"a .bed", recognises, open_bed, describe};
