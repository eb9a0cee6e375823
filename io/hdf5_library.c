#include "io/hdf5_library.h"

#include "io/hdf5_source.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static char cause[512];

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

void rb_hdf5_enter(void) {
    static _Thread_local bool handler_set; /* thread-safe builds keep a handler for each thread */
    pthread_mutex_lock(&library_lock);
    if (handler_set) return;
    /* HDF5's exit handler crashes on a file that failed to close. Only the first call can succeed.
     */
    (void)H5dont_atexit();
    handler_set = H5Eset_auto2(H5E_DEFAULT, remember_cause, NULL) >= 0;
}

void rb_hdf5_leave(void) {
    pthread_mutex_unlock(&library_lock);
}

const char *rb_hdf5_cause(void) {
    return cause;
}

rb_status rb_hdf5_damaged(const char *name) {
    return rb_fail("cannot read %s: %s; the file may be damaged, so copy or write it again", name,
                   cause);
}

void rb_hdf5_release(hid_t handle) {
    /* Nothing was written through it, so a failure loses nothing. */
    if (handle > 0) (void)H5Idec_ref(handle);
}

static rb_status explain_failed_open(const char *path) {
    if (access(path, R_OK) != 0)
        return rb_fail("cannot open %s: %s; check its permissions", path, strerror(errno));
    if (strstr(cause, "signature not found"))
        return rb_fail("%s is not an HDF5 file; save the matrix as HDF5, with h5py for example",
                       path);
    if (strstr(cause, "truncated"))
        return rb_fail(
            "%s is truncated: it is shorter than its header says; copy or write it again", path);
    if (strstr(cause, "already open for write"))
        return rb_fail("%s was never closed by the program that wrote it; if that program has "
                       "ended, run h5clear -s on the file",
                       path);
    if (strstr(cause, "unable to lock"))
        return rb_fail("cannot lock %s for reading; close it in the program that is writing it, or "
                       "set HDF5_USE_FILE_LOCKING=FALSE if its file system has no locks",
                       path);
    return rb_hdf5_damaged(path);
}

/* Left to grow with a large index of chunks, HDF5's cache would break any cap on memory. */
static rb_status limit_metadata_cache(hid_t file, const char *path) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    RB_HDF5_TRY(path, H5Fget_mdc_config(file, &cache));
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = 64 * RB_KIB;
    RB_HDF5_TRY(path, H5Fset_mdc_config(file, &cache));
    return RB_OK;
}

rb_status rb_hdf5_open_file(const char *path, hid_t *file) {
    *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return *file >= 0 ? limit_metadata_cache(*file, path) : explain_failed_open(path);
}

static hid_t native_half(void) {
    hid_t half = H5Tcopy(H5T_NATIVE_FLOAT);
    if (half >= 0 && H5Tset_fields(half, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(half, 2) >= 0 &&
        H5Tset_ebias(half, 15) >= 0)
        return half;
    rb_hdf5_release(half);
    return H5I_INVALID_HID;
}

hid_t rb_hdf5_native_type(rb_type type) {
    if (type == RB_F16) return native_half();
    const hid_t natives[RB_TYPES] = {
        [RB_I8] = H5T_NATIVE_INT8,    [RB_U8] = H5T_NATIVE_UINT8,   [RB_I16] = H5T_NATIVE_INT16,
        [RB_U16] = H5T_NATIVE_UINT16, [RB_I32] = H5T_NATIVE_INT32,  [RB_U32] = H5T_NATIVE_UINT32,
        [RB_I64] = H5T_NATIVE_INT64,  [RB_U64] = H5T_NATIVE_UINT64, [RB_F32] = H5T_NATIVE_FLOAT,
        [RB_F64] = H5T_NATIVE_DOUBLE,
    };
    return H5Tcopy(natives[type]);
}

const char *rb_hdf5_version(void) {
    return H5_VERSION;
}
