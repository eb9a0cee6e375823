#include "io/formats/hdf5/library.h"

#include "base/text.h"
#include "io/formats/hdf5/process.h"

#include <errno.h>
#include <lzf.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char cause[512]; /* the innermost, of the HDF5 call that failed last */

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *unused) {
    (void)unused;
    /* Failing to find a plugin folder says less than the entry above it, which names the filter. */
    if (depth == 0 || strstr(error->desc, "required filter"))
        snprintf(cause, sizeof cause, "%s", error->desc);
    return 0;
}

/* Stands in for HDF5's own handler, which prints the whole stack. */
static herr_t remember_cause(hid_t stack, void *unused) {
    return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
}

/* An HDF5 filter that decodes LZF, and returns 0 on failure. h5py stores the size of a chunk as the
 * third parameter. */
static size_t lzf_filter(unsigned flags, size_t parameter_count, const unsigned parameters[],
                         size_t bytes, size_t *room, void **buffer) {
    if (bytes == 0 || bytes > UINT32_MAX) return 0;         /* liblzf checks neither */
    int64_t most = rb_min((int64_t)bytes * 88, UINT32_MAX); /* 3 bytes stand for at most 264 */
    if (parameter_count >= 3 && parameters[2] > 0)          /* a checksum may have come first */
        most = rb_min(most, (int64_t)parameters[2] + RB_KIB);
    void *decoded = flags & H5Z_FLAG_REVERSE ? H5allocate_memory(most, false) : NULL;
    size_t length = decoded ? lzf_decompress(*buffer, bytes, decoded, most) : 0;
    H5free_memory(length > 0 ? *buffer : decoded);
    if (length == 0) return 0;
    *buffer = decoded;
    *room = most;
    return length;
}

/* The program that we are a library of may use the same HDF5, so its handler is put back. */
static int depth_of_entries;
static H5E_auto2_t outer_handler;
static void *outer_argument;

int rb_hdf5_enter(void) {
    pthread_mutex_lock(&library_lock);
    if (depth_of_entries++ > 0) return 0;
    (void)H5Eget_auto2(H5E_DEFAULT, &outer_handler, &outer_argument);
    (void)H5Eset_auto2(H5E_DEFAULT, remember_cause, NULL);
    if (H5Zget_filter_info(RB_LZF_FILTER, &(unsigned){0}) < 0) /* it has no decoder of its own */
        (void)H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, RB_LZF_FILTER, .decoder_present = true,
                                          .name = "lzf", .filter = lzf_filter});
    return 0;
}

void rb_hdf5_leave(const int *held) {
    (void)held;
    if (--depth_of_entries == 0) {
        /* HDF5 cannot shut down while a living thread has errors on its stack. */
        (void)H5Eclear2(H5E_DEFAULT);
        (void)H5Eset_auto2(H5E_DEFAULT, outer_handler, outer_argument);
    }
    pthread_mutex_unlock(&library_lock);
}

void rb_hdf5_skip_exit_handler(void) {
    (void)H5dont_atexit();
}

rb_status rb_hdf5_fail_creating(rb_context *ctx, const char *path) {
    return rb_fail(
        ctx, "cannot create %s: %s; check the space on its disk and the names of its datasets",
        path, cause);
}

rb_status rb_hdf5_damaged(rb_context *ctx, const char *name) {
    return rb_fail(ctx, "cannot read %s: %s; the file may be damaged, so copy or write it again",
                   name, cause);
}

void rb_hdf5_release(hid_t handle) {
    /* Nothing was written through it, so a failure loses nothing. */
    if (handle > 0) (void)H5Idec_ref(handle);
}

rb_status rb_hdf5_close_written(rb_context *ctx, hid_t file, const char *path, rb_status status) {
    if (status == RB_OK) return H5Fclose(file) < 0 ? rb_hdf5_fail_creating(ctx, path) : RB_OK;
    rb_hdf5_release(file);
    return status;
}

static rb_status explain_failed_open(rb_context *ctx, const char *path) {
    if (access(path, R_OK) != 0)
        return rb_fail(ctx, "cannot open %s: %s; check its permissions", path, strerror(errno));
    if (strstr(cause, "truncated"))
        return rb_fail(
            ctx, "%s is truncated: it is shorter than its header says; copy or write it again",
            path);
    if (strstr(cause, "already open for write"))
        return rb_fail(ctx,
                       "%s was never closed by the program that wrote it; if that program has "
                       "ended, run h5clear -s on the file",
                       path);
    if (strstr(cause, "unable to lock"))
        return rb_fail(ctx, "%s is locked by a program that is writing it; close it there first",
                       path);
    return rb_hdf5_damaged(ctx, path);
}

rb_status rb_hdf5_limit_cache(rb_context *ctx, hid_t file, const char *path) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    RB_HDF5_TRY(ctx, path, H5Fget_mdc_config(file, &cache));
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = 64 * RB_KIB;
    RB_HDF5_TRY(ctx, path, H5Fset_mdc_config(file, &cache));
    return RB_OK;
}

/* Fails if another program holds a lock on the file, but not if the file system has no locks. */
hid_t rb_hdf5_try_file(const char *path) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file >= 0 || !strstr(cause, "unable to lock") ||
        strstr(cause, rb_text_of("errno = %d,", EWOULDBLOCK).text))
        return file;
    RB_HDF5_HANDLE access = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_file_locking(access, false, true) < 0) return H5I_INVALID_HID;
    return H5Fopen(path, H5F_ACC_RDONLY, access);
}

rb_status rb_hdf5_open_file(rb_context *ctx, const char *path, hid_t *file) {
    *file = rb_hdf5_try_file(path);
    return *file >= 0 ? rb_hdf5_limit_cache(ctx, *file, path) : explain_failed_open(ctx, path);
}

/* A float of 16 bits. */
static hid_t native_short(size_t exponent_bits) {
    size_t fraction_bits = 15 - exponent_bits;
    hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
    if (type >= 0 && H5Tset_fields(type, 15, fraction_bits, exponent_bits, 0, fraction_bits) >= 0 &&
        H5Tset_size(type, 2) >= 0 && H5Tset_ebias(type, (1U << (exponent_bits - 1)) - 1) >= 0)
        return type;
    rb_hdf5_release(type);
    return H5I_INVALID_HID;
}

/* Those of h5py and HDF5.jl, which we write; of JLD2; and of MATLAB and Octave. */
static const rb_part_names part_names[] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};

const rb_part_names *rb_hdf5_part_names(hid_t type) {
    if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_nmembers(type) != 2) return NULL;
    for (const rb_part_names *each = part_names; each < part_names + RB_COUNT(part_names); each++)
        if (H5Tget_member_index(type, each->real) >= 0 &&
            H5Tget_member_index(type, each->imaginary) >= 0)
            return each;
    return NULL;
}

hid_t rb_hdf5_native_complex(rb_type type, const rb_part_names *names) {
    hid_t part = type == RB_C64 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    hid_t pair = H5Tcreate(H5T_COMPOUND, rb_type_size(type));
    if (pair >= 0 && H5Tinsert(pair, names->real, 0, part) >= 0 &&
        H5Tinsert(pair, names->imaginary, rb_type_size(type) / 2, part) >= 0)
        return pair;
    rb_hdf5_release(pair);
    return H5I_INVALID_HID;
}

hid_t rb_hdf5_native_type(rb_type type) {
    if (type == RB_F16 || type == RB_BF16) return native_short(type == RB_F16 ? 5 : 8);
    if (rb_type_is_complex(type)) return rb_hdf5_native_complex(type, part_names);
    const hid_t natives[RB_TYPES] = {
        [RB_I8] = H5T_NATIVE_INT8,    [RB_U8] = H5T_NATIVE_UINT8,   [RB_I16] = H5T_NATIVE_INT16,
        [RB_U16] = H5T_NATIVE_UINT16, [RB_I32] = H5T_NATIVE_INT32,  [RB_U32] = H5T_NATIVE_UINT32,
        [RB_I64] = H5T_NATIVE_INT64,  [RB_U64] = H5T_NATIVE_UINT64, [RB_F32] = H5T_NATIVE_FLOAT,
        [RB_F64] = H5T_NATIVE_DOUBLE,
    };
    return H5Tcopy(natives[type]);
}
