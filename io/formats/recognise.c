#include "io/formats/recognise.h"

#include "base/text.h"
#include "io/file.h"
#include "io/text/lines.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"
#define NPY_SIGNATURE "\x93NUMPY"
#define BED_SIGNATURE "\x6c\x1b\x01"

/* A file's first bytes, after gzip. */
typedef struct {
    char bytes[1024];
    int length;
    bool is_gzip, is_hdf5;
} file_start;

static bool begins(const file_start *start, const char *signature) {
    return strncmp(start->bytes, signature, strlen(signature)) == 0;
}

/* A user block may come first, of 512 bytes times a power of two. */
static rb_status find_hdf5(int descriptor, const char *path, int64_t size, bool *is_hdf5) {
    char bytes[sizeof HDF5_SIGNATURE - 1];
    for (int64_t at = 0; !*is_hdf5 && at + RB_COUNT(bytes) <= size; at = rb_max(512, 2 * at)) {
        RB_TRY(rb_file_read(&(rb_file_matrix){descriptor, path, at, 1, sizeof bytes},
                            rb_block_of((rb_shape){1, 1}), bytes));
        *is_hdf5 = memcmp(bytes, HDF5_SIGNATURE, sizeof bytes) == 0;
    }
    return RB_OK;
}

static rb_status read_start(const char *path, file_start *start) {
    int descriptor;
    int64_t size;
    RB_TRY(rb_file_open(path, &descriptor, &size));
    rb_status status = find_hdf5(descriptor, path, size, &start->is_hdf5);
    gzFile file = gzdopen(descriptor, "r");
    if (!file) {
        close(descriptor);
        return rb_fail("out of host memory");
    }
    start->length = gzread(file, start->bytes, sizeof start->bytes - 1);
    start->is_gzip = !gzdirect(file);
    gzclose(file);
    if (status != RB_OK || start->length > 0) return status;
    return rb_fail("%s is %s; copy or write it again", path, start->length ? "damaged" : "empty");
}

static rb_status refuse_genotypes(const char *path, const char *what, const char *option,
                                  const char *ending) {
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s",
             (int)(strlen(path) - (rb_ends_with(path, ending) ? strlen(ending) : 0)), path);
    return rb_fail(
        "%s is %s; convert it with: plink2 %s %s --max-alleles 2 --make-bed --out cohort", path,
        what, option, rb_shell_word(stem).text);
}

static rb_status refuse_other_genotypes(const char *path, const file_start *start) {
    if (begins(start, "\x6c\x1b") && start->bytes[2] == 0)
        return refuse_genotypes(path, "a sample-major .bed, from an old PLINK", "--bfile", ".bed");
    if (begins(start, "\x6c\x1b"))
        return refuse_genotypes(path, "a PLINK 2 .pgen", "--pfile", ".pgen");
    if (begins(start, "##fileformat=VCF")) return refuse_genotypes(path, "a VCF file", "--vcf", "");
    if (begins(start, "BCF\x02")) return refuse_genotypes(path, "a BCF file", "--bcf", "");
    if (rb_ends_with(path, ".bim") || rb_ends_with(path, ".fam"))
        return rb_fail("%s only describes genotypes; name the .bed beside it", path);
    if (!rb_ends_with(path, ".bed")) return RB_OK;
    return rb_fail(
        "%s has the wrong magic number for a PLINK .bed, which begins 6c 1b 01; it may be "
        "damaged, or a BED file of regions",
        path);
}

static rb_status refuse_known(const char *path, const file_start *start) {
    static const char packed[] =
        "compressed in a way that only its own tool reads; unpack it first";
    static const char of_r[] = "an R object; write its matrix with rhdf5's h5write, or write.csv";
    static const char classic[] = "a classic netCDF file; convert it with nccopy -k nc4";
    static const struct {
        const char *signature, *refusal;
    } known[] = {
        {"MATLAB 5.0", "a MATLAB file older than v7.3; save it again with -v7.3"},
        {"CDF\x01", classic},
        {"CDF\x02", classic},
        {"CDF\x05", classic},
        {"PK\x03\x04",
         "a zip archive; unzip an .npz into its .npy files, and save a spreadsheet as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
        {"PAR1", "a Parquet file; save its matrix with numpy.save, or as CSV"},
        {"%%MatrixMarket",
         "a Matrix Market file, which is often sparse; save a dense matrix with numpy.save"},
        {"RDX", of_r},
        {"X\n", of_r},
        {"BZh", packed},
        {"\xfd"
         "7zXZ",
         packed},
        {"\x28\xb5\x2f\xfd", packed},
    };
    bool has_zeros = (int)strlen(start->bytes) < start->length;
    for (int at = 0; at < RB_COUNT(known); at++)
        if (begins(start, known[at].signature) && (has_zeros || strlen(known[at].signature) > 4))
            return rb_fail("%s is %s", path, known[at].refusal);
    return RB_OK;
}

static rb_status refuse_binary(const char *path, const file_start *start) {
    if (rb_marked_encoding(start->bytes)) return RB_OK;
    for (int at = 0, line = 1; at < start->length; line += start->bytes[at++] == '\n')
        if ((unsigned char)start->bytes[at] < '\t')
            return rb_fail("%s is not an HDF5 file, an .npy, a .bed or text (line %d holds a %s "
                           "byte); save the matrix as one of those, or use import with --format "
                           "raw for bare records, or with --encoding for text that is not UTF-8",
                           path, line, start->bytes[at] ? "control" : "zero");
    return RB_OK;
}

rb_status rb_recognise_encoded(const char *path, const char *encoding, rb_format *format) {
    file_start start = {0};
    RB_TRY(read_start(path, &start));
    *format = start.is_hdf5 || begins(&start, HDF5_SIGNATURE) ? RB_HDF5
              : begins(&start, NPY_SIGNATURE)                 ? RB_NPY
              : begins(&start, BED_SIGNATURE)                 ? RB_BED
                                                              : RB_TEXT;
    if (*format != RB_TEXT)
        return start.is_gzip ? rb_fail("%s is compressed as a whole; run gunzip on it first", path)
                             : RB_OK;
    RB_TRY(refuse_other_genotypes(path, &start));
    RB_TRY(refuse_known(path, &start));
    return encoding ? RB_OK : refuse_binary(path, &start);
}

rb_status rb_recognise(const char *path, rb_format *format) {
    return rb_recognise_encoded(path, NULL, format);
}

rb_status rb_refuse_text(const char *path) {
    char stem[PATH_MAX + 8];
    snprintf(stem, PATH_MAX, "%s", basename(path));
    if (rb_ends_with(stem, ".gz")) *strrchr(stem, '.') = '\0';
    char *ending = strrchr(stem, '.');
    if (ending && ending != stem && !rb_ends_with(stem, ".h5")) *ending = '\0';
    rb_append(stem, sizeof stem, ".h5");
    return rb_fail("%s is text, which has to be imported first: rowblock import %s -o %s", path,
                   rb_shell_word(path).text, rb_shell_word(stem).text);
}
