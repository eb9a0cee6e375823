#include "io/bed_source.h"

#include "base/calls.h"
#include "base/text.h"
#include "io/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { MAGIC_BYTES = 3, SHIFTED_BYTES = 8192 };

typedef struct {
    rb_source source;
    rb_file_matrix bytes;
    rb_stretches stretches;
    char paths[3][PATH_MAX + 4]; /* .bed, .bim and .fam */
} bed_source;

static bool ends_with(const char *path, const char *ending) {
    size_t length = strlen(path);
    return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}

static rb_status read_start(const char *path, char *start, size_t bytes) {
    int descriptor;
    int64_t size;
    RB_TRY(rb_file_open(path, &descriptor, &size));
    size = rb_min(size, (int64_t)bytes);
    rb_status status = rb_file_read(&(rb_file_matrix){descriptor, path, 0, size, 1},
                                    rb_block_of((rb_shape){1, size}), start);
    close(descriptor);
    return status;
}

static rb_status refuse(const char *path, const char *what, const char *option, int stem) {
    return rb_fail(
        "%s is %s; convert it with: plink2 %s %.*s --max-alleles 2 --make-bed --out cohort", path,
        what, option, stem, path);
}

rb_status rb_bed_recognise(const char *path, bool *is_bed) {
    char start[20] = "";
    RB_TRY(read_start(path, start, sizeof start));
    int length = (int)strlen(path);
    bool is_plink = memcmp(start, "\x6c\x1b", 2) == 0, is_gzip = memcmp(start, "\x1f\x8b", 2) == 0;
    *is_bed = is_plink && start[2] == 1;
    if (*is_bed || memcmp(start, "\x89HDF", 4) == 0) return RB_OK;
    if (is_plink && start[2] == 0)
        return refuse(path, "a sample-major .bed, from an old PLINK", "--bfile",
                      length - 4 * ends_with(path, ".bed"));
    if (is_plink)
        return refuse(path, "a PLINK 2 .pgen", "--pfile", length - 5 * ends_with(path, ".pgen"));
    if (strncmp(start, "##fileformat=VCF", 16) == 0 ||
        (is_gzip && (ends_with(path, ".vcf.gz") || ends_with(path, ".vcf.bgz"))))
        return refuse(path, "a VCF file", "--vcf", length);
    if (ends_with(path, ".bcf")) return refuse(path, "a BCF file", "--bcf", length);
    if (ends_with(path, ".bim") || ends_with(path, ".fam"))
        return rb_fail("%s only describes genotypes; name the .bed beside it", path);
    if (!ends_with(path, ".bed")) return RB_OK;
    return rb_fail(
        "%s has the wrong magic number for a PLINK .bed, which begins 6c 1b 01; it may be "
        "damaged, compressed, or a BED file of regions",
        path);
}

/* For samples that do not start on a byte. */
static rb_status read_shifted(const bed_source *self, int64_t variant, rb_span samples,
                              uint8_t *into) {
    int shift = (int)(samples.first % 4 * 2);
    rb_span stored = {samples.first / 4, rb_packed_bytes(rb_end(samples)) - samples.first / 4};
    for (int64_t done = 0; done < rb_packed_bytes(samples.count); done += SHIFTED_BYTES) {
        uint8_t bytes[SHIFTED_BYTES + 2];
        rb_span part = rb_overlap((rb_span){stored.first + done, SHIFTED_BYTES + 1}, stored);
        RB_TRY(rb_file_read(&self->bytes, (rb_block){{variant, 1}, part}, bytes));
        bytes[part.count] = 0;
        for (int64_t at = 0; at < rb_min(SHIFTED_BYTES, rb_packed_bytes(samples.count) - done);
             at++)
            into[done + at] = (uint8_t)(bytes[at] >> shift | bytes[at + 1] << (8 - shift));
    }
    return RB_OK;
}

static rb_status read_calls(const rb_source *source, rb_block block, void *into, void *scratch) {
    (void)scratch;
    const bed_source *self = (const bed_source *)source;
    int64_t width = rb_packed_bytes(block.cols.count);
    if (block.cols.first % 4 == 0)
        return rb_file_read(&self->bytes, (rb_block){block.rows, {block.cols.first / 4, width}},
                            into);
    for (int64_t row = 0; row < block.rows.count; row++)
        RB_TRY(
            read_shifted(self, block.rows.first + row, block.cols, (uint8_t *)into + row * width));
    return RB_OK;
}

/* In place: the packed calls wait at the end of the buffer, ahead of what is written. */
rb_status rb_read_unpacked(const rb_source *source, rb_block block, void *into, void *scratch) {
    if (rb_cells(block) == 0) return RB_OK;
    rb_view to = rb_view_dense(into, source->type, block.rows.count, block.cols.count);
    int64_t width = rb_packed_bytes(to.cols);
    uint8_t *packed = (uint8_t *)into + rb_view_bytes(to) - to.rows * width;
    RB_TRY(source->read_calls(source, block, packed, scratch));
    for (int64_t row = 0; row < to.rows; row++)
        for (int64_t byte = 0; byte < width; byte++) rb_unpack_calls(to, row, byte, *packed++);
    return RB_OK;
}

static void prefetch(const rb_source *source, int64_t bytes) {
    (void)posix_fadvise(((const bed_source *)source)->bytes.descriptor, 0, bytes,
                        POSIX_FADV_WILLNEED);
}

static bool draws_on(const rb_source *source, const char *path) {
    const bed_source *self = (const bed_source *)source;
    return rb_same_file(self->paths[1], path) || rb_same_file(self->paths[2], path);
}

static void close_bed(rb_source *source) {
    bed_source *self = (bed_source *)source;
    if (self->bytes.path) close(self->bytes.descriptor);
    rb_names_free(&source->names);
    rb_names_free(&source->families);
    rb_names_free(&self->stretches.chromosomes);
    free(self->stretches.ends);
    free(self);
}

static rb_status open_files(bed_source *self) {
    rb_source *source = &self->source;
    RB_TRY(rb_read_bim(self->paths[1], &self->stretches));
    RB_TRY(rb_read_fam(self->paths[2], &source->families, &source->names));
    source->shape = (rb_shape){self->stretches.variants, source->names.count};
    int descriptor;
    int64_t size, width = rb_packed_bytes(source->shape.cols);
    RB_TRY(rb_file_open(source->path, &descriptor, &size));
    self->bytes = (rb_file_matrix){descriptor, source->path, MAGIC_BYTES, width, 1};
    if (size == MAGIC_BYTES + source->shape.rows * width) return RB_OK;
    return rb_fail("%s has %s, but the %s of its .bim and the %s of its .fam need %" PRId64
                   "; one of the three is truncated, or belongs to other data",
                   source->path, rb_count_text(size, "byte").text,
                   rb_count_text(source->shape.rows, "variant").text,
                   rb_count_text(source->shape.cols, "sample").text,
                   MAGIC_BYTES + source->shape.rows * width);
}

rb_status rb_bed_source_open(const char *path, rb_source **source) {
    bed_source *self = calloc(1, sizeof *self);
    if (!self) return rb_fail("out of memory while opening %s", path);
    int stem = (int)strlen(path) - 4 * ends_with(path, ".bed");
    snprintf(self->paths[0], sizeof self->paths[0], "%s", path);
    snprintf(self->paths[1], sizeof self->paths[1], "%.*s.bim", stem, path);
    snprintf(self->paths[2], sizeof self->paths[2], "%.*s.fam", stem, path);
    self->source = (rb_source){.path = self->paths[0],
                               .name = self->paths[0],
                               .type = RB_F16,
                               .chunk = {1, 1},
                               .is_turned = true,
                               .read = rb_read_unpacked,
                               .read_calls = read_calls,
                               .prefetch = prefetch,
                               .draws_on = draws_on,
                               .close = close_bed};
    rb_status status = open_files(self);
    if (status == RB_OK)
        *source = &self->source;
    else
        close_bed(&self->source);
    return status;
}

const rb_stretches *rb_bed_stretches(const rb_source *source) {
    return source->read_calls == read_calls ? &((const bed_source *)source)->stretches : NULL;
}
