/* Kinds of file that we know but do not read. */
#include "io/formats/table.h"

#include "base/text.h"

static rb_status refuse_genotypes(rb_context *ctx, const char *path, const char *what,
                                  const char *option, const char *ending) {
    int stem = (int)(strlen(path) - (rb_ends_with(path, ending) ? strlen(ending) : 0));
    return rb_fail(
        ctx, "%s is %s; convert it with: plink2 %s %s --max-alleles 2 --make-bed --out cohort",
        path, what, option, rb_shell_word(rb_path_of("%.*s", stem, path).text).text);
}

static rb_status refuse_other_genotypes(rb_context *ctx, const rb_file_start *start) {
    const char *path = start->path;
    if (rb_file_begins(start, "\x6c\x1b") && start->bytes[2] == 0)
        return refuse_genotypes(ctx, path, "a sample-major .bed, from an old PLINK", "--bfile",
                                ".bed");
    if (rb_file_begins(start, "\x6c\x1b"))
        return refuse_genotypes(ctx, path, "a PLINK 2 .pgen", "--pfile", ".pgen");
    if (rb_file_begins(start, "##fileformat=VCF"))
        return refuse_genotypes(ctx, path, "a VCF file", "--vcf", "");
    if (rb_file_begins(start, "BCF\x02"))
        return refuse_genotypes(ctx, path, "a BCF file", "--bcf", "");
    if (rb_ends_with(path, ".bim") || rb_ends_with(path, ".fam"))
        return rb_fail(ctx, "%s only describes genotypes; name the .bed beside it", path);
    if (!rb_ends_with(path, ".bed")) return RB_OK;
    return rb_fail(
        ctx,
        "%s has the wrong magic number for a PLINK .bed, which begins 6c 1b 01; it may be "
        "damaged, or a BED file of regions",
        path);
}

rb_status rb_refuse_foreign(rb_context *ctx, const rb_file_start *start) {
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
    RB_TRY(refuse_other_genotypes(ctx, start));
    bool has_zeros = (int)strlen(start->bytes) < start->length;
    for (int at = 0; at < RB_COUNT(known); at++)
        if (rb_file_begins(start, known[at].signature) &&
            (has_zeros || strlen(known[at].signature) > 4))
            return rb_fail(ctx, "%s is %s", start->path, known[at].refusal);
    return RB_OK;
}
