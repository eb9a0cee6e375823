#include "io/source.h"

#include "io/file.h"
#include "io/formats/hdf5/result_file.h"
#include "io/formats/hdf5/source.h"
#include "io/formats/npy.h"
#include "io/formats/plink/bed.h"
#include "io/formats/recognise.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static bool names_a_file(const char *text, size_t length, rb_address *address) {
    struct stat found;
    snprintf(address->path, sizeof address->path, "%.*s", (int)length, text);
    if (stat(address->path, &found) != 0) return false;
    if (S_ISREG(found.st_mode)) return true;
    errno = S_ISDIR(found.st_mode) ? EISDIR : ESPIPE;
    return false;
}

rb_status rb_address_parse(const char *argument, rb_address *address) {
    address->dataset = NULL;
    if (names_a_file(argument, strlen(argument), address)) return RB_OK;
    for (const char *colon = strchr(argument, ':'); colon; colon = strchr(colon + 1, ':'))
        if (names_a_file(argument, colon - argument, address)) {
            address->dataset = colon[1] ? colon + 1 : NULL;
            return RB_OK;
        }
    if (errno == ESPIPE)
        return rb_fail("%s is not a regular file; save the data to one first", address->path);
    return rb_fail("cannot open %s: %s; check the path (an operand is FILE or FILE:DATASET)",
                   address->path, strerror(errno));
}

static rb_status open_hdf5(const rb_address *address, rb_find find, rb_source **source) {
    rb_source *opened;
    RB_TRY(rb_hdf5_source_open(address->path, address->dataset, find, &opened));
    rb_status status = rb_drop_names_of_other_axes(opened);
    if (status == RB_OK)
        *source = opened;
    else
        rb_source_close(opened);
    return status;
}

static rb_status open_at(const rb_address *address, rb_find find, const char *encoding,
                         rb_source **source) {
    const char *path = address->path;
    rb_format format;
    RB_TRY(rb_recognise(path, &format));
    if (format == RB_HDF5) return open_hdf5(address, find, source);
    if (format == RB_TEXT) return rb_refuse_text(path);
    if (address->dataset)
        return rb_fail("%s is %s, which has no datasets; leave out the colon and what follows",
                       path, format == RB_BED ? "a .bed" : "an .npy");
    return format == RB_BED ? rb_bed_source_open(path, encoding, source)
                            : rb_npy_source_open(path, source);
}

static uint64_t inode_of(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 ? found.st_ino : 0;
}

rb_status rb_source_open(const char *argument, rb_find find, const char *encoding,
                         rb_source **source) {
    rb_address address;
    RB_TRY(rb_address_parse(argument, &address));
    uint64_t inode = inode_of(address.path);
    RB_TRY(open_at(&address, find, encoding, source));
    (*source)->inode = inode;
    return RB_OK;
}

rb_status rb_source_check_name(const rb_source *source) {
    if (source->inode == 0 || source->inode == inode_of(source->path)) return RB_OK;
    return rb_fail("%s was replaced as this job started, perhaps by another job; run this again",
                   source->path);
}

rb_status rb_source_add_file(rb_source *source, const char *path) {
    rb_strings *files = &source->other_files;
    bool is_known = strcmp(path, source->path) == 0 ||
                    (files->count > 0 && strcmp(path, files->items[files->count - 1]) == 0);
    return is_known ? RB_OK : rb_strings_add(files, path, INT64_MAX);
}

bool rb_source_uses(const rb_source *source, const char *path) {
    for (int64_t at = 0; source && at < source->other_files.count; at++)
        if (rb_same_file(source->other_files.items[at], path)) return true;
    return source && rb_same_file(source->path, path);
}

void rb_source_close(rb_source *source) {
    if (!source) return;
    for (rb_name_list list = 0; list < RB_NAME_LISTS; list++) rb_names_close(source->names[list]);
    rb_strings_free(&source->other_files);
    source->close(source);
}
