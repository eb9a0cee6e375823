#include "io/stitch.h"

#include "base/log.h"
#include "io/catalog.h"
#include "io/file.h"
#include "io/hdf5_skeleton.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    rb_span rows;
    int64_t whole_rows;
    rb_text whole_job;
} part;

typedef struct {
    part *items;
    int count;
    char folder[PATH_MAX]; /* of the output */
} parts;

static rb_status read_part(const char *path, const rb_output *output, part *self) {
    if (rb_same_file(path, output->path) || rb_same_file(path, output->partial_path))
        return rb_fail("%s is one of the parts, and -o would replace it; choose another name",
                       path);
    RB_HDF5_HANDLE file = H5I_INVALID_HID;
    RB_TRY(rb_hdf5_open_file(path, &file));
    self->path = path;
    if (rb_ends_with(path, ".partial"))
        return rb_fail("%s is unfinished; run its job again with --resume", path);
    if (rb_hdf5_read_whole(file, "row_offset", &self->rows.first) &&
        rb_hdf5_read_whole(file, "row_count", &self->rows.count) &&
        rb_hdf5_read_whole(file, "whole_rows", &self->whole_rows) &&
        rb_hdf5_read_digest(file, "whole_job", &self->whole_job))
        return RB_OK;
    return rb_fail("%s does not say which result it is a part of; compute the parts with --rows",
                   path);
}

static int by_rows(const void *left, const void *right) {
    rb_span a = ((const part *)left)->rows, b = ((const part *)right)->rows;
    if (a.first != b.first) return a.first < b.first ? -1 : 1;
    return (a.count > b.count) - (a.count < b.count);
}

static rb_status fail_gap(int64_t first, int64_t end) {
    return rb_fail("no part holds the rows from %" PRId64 " up to %" PRId64 "; compute them with "
                   "--rows %" PRId64 ":%" PRId64,
                   first, end, first, end);
}

static rb_status check_cover(const parts *all) {
    const part *first = all->items;
    int64_t end = 0;
    for (const part *each = first; each < first + all->count; end = rb_end(each++->rows)) {
        if (strcmp(each->whole_job.text, first->whole_job.text) != 0)
            return rb_fail("%s and %s come from different inputs or options; leave one out",
                           first->path, each->path);
        if (each->rows.first > end) return fail_gap(end, each->rows.first);
        if (each->rows.first < end && each > first)
            return rb_fail("%s and %s both hold row %" PRId64 "; leave one out", each[-1].path,
                           each->path, each->rows.first);
    }
    return end < first->whole_rows ? fail_gap(end, first->whole_rows) : RB_OK;
}

/* Relative where it can be, so that the folder can move. HDF5 takes a single % for a pattern. */
static rb_status link_to(const parts *all, const char *path, char *link) {
    char real[PATH_MAX];
    if (!realpath(path, real)) return rb_fail_writing(path);
    size_t length = strlen(all->folder);
    bool is_below = strncmp(real, all->folder, length) == 0 && real[length] == '/';
    for (const char *at = is_below ? real + length + 1 : real; *at; *link++ = *at++)
        if (*at == '%') *link++ = '%';
    *link = '\0';
    return RB_OK;
}

/* One part's share of a dataset. */
typedef struct {
    const part *part;
    const char *name;
    hid_t dataset, space;
    hsize_t top;
} share;

typedef rb_status share_visitor(const share *own, void *context);

static rb_status visit_shares(const parts *all, const char *name, share_visitor *visit,
                              void *context) {
    hsize_t top = 0, extents[H5S_MAX_RANK] = {0};
    for (const part *each = all->items; each < all->items + all->count; each++) {
        RB_HDF5_HANDLE file = H5I_INVALID_HID;
        RB_TRY(rb_hdf5_open_file(each->path, &file));
        RB_HDF5_HANDLE dataset = H5Dopen2(file, name, H5P_DEFAULT);
        RB_HDF5_TRY(each->path, dataset);
        RB_HDF5_HANDLE space = H5Dget_space(dataset);
        RB_HDF5_TRY(each->path, H5Sget_simple_extent_dims(space, extents, NULL));
        RB_TRY(visit(&(share){each, name, dataset, space, top}, context));
        top += extents[0];
    }
    return RB_OK;
}

/* The dataset that is being made. */
typedef struct {
    const parts *all;
    const char *path;
    int dimensions;
    hsize_t extents[H5S_MAX_RANK];
    hid_t type, space, creation, dataset;
} whole;

static rb_status measure(const share *own, void *context) {
    whole *self = context;
    self->dimensions = H5Sget_simple_extent_dims(own->space, self->extents, NULL);
    self->extents[0] += own->top;
    if (self->type < 0) RB_HDF5_TRY(own->part->path, self->type = H5Dget_type(own->dataset));
    return RB_OK;
}

static rb_status select_place(const share *own, const whole *self) {
    hsize_t start[H5S_MAX_RANK] = {own->top}, extents[H5S_MAX_RANK];
    RB_HDF5_TRY(own->part->path, H5Sget_simple_extent_dims(own->space, extents, NULL));
    RB_HDF5_TRY(own->part->path,
                H5Sselect_hyperslab(self->space, H5S_SELECT_SET, start, NULL, extents, NULL));
    return RB_OK;
}

static rb_status map(const share *own, void *context) {
    const whole *self = context;
    char link[2 * PATH_MAX];
    if (H5Sget_simple_extent_npoints(own->space) == 0) return RB_OK;
    RB_TRY(link_to(self->all, own->part->path, link));
    RB_TRY(select_place(own, self));
    RB_HDF5_TRY(own->part->path,
                H5Pset_virtual(self->creation, self->space, link, own->name, own->space));
    return RB_OK;
}

static rb_status copy_names(const share *own, void *context) {
    const whole *self = context;
    const char *path = self->path;
    hssize_t count = H5Sget_simple_extent_npoints(own->space);
    if (count == 0) return RB_OK;
    RB_TRY(select_place(own, self));
    void *names = calloc(count, H5Tget_size(self->type));
    if (!names) return rb_fail("out of host memory");
    herr_t outcome = H5Dread(own->dataset, self->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, names);
    if (outcome >= 0)
        outcome = H5Dwrite(self->dataset, self->type, own->space, self->space, H5P_DEFAULT, names);
    H5Dvlen_reclaim(self->type, own->space, H5P_DEFAULT, names);
    free(names);
    RB_CREATE_TRY(outcome);
    return RB_OK;
}

/* Where a part has gone, other programs read the fill value, so that must not look like a result.
 */
static rb_status fill_whole(hid_t file, const rb_entry *entry, const parts *all, whole *self) {
    const char *path = self->path;
    bool is_names = rb_entry_is_names(entry);
    RB_TRY(visit_shares(all, entry->name, measure, self));
    RB_CREATE_TRY(self->space = H5Screate_simple(self->dimensions, self->extents, NULL));
    RB_CREATE_TRY(self->creation = H5Pcreate(H5P_DATASET_CREATE));
    if (!is_names) {
        double fill = rb_type_is_float(entry->type) ? NAN : -1;
        RB_CREATE_TRY(H5Pset_fill_value(self->creation, H5T_NATIVE_DOUBLE, &fill));
        RB_TRY(visit_shares(all, entry->name, map, self));
    }
    RB_CREATE_TRY(H5Sselect_all(self->space));
    RB_CREATE_TRY(self->dataset = H5Dcreate2(file, entry->name, self->type, self->space,
                                             H5P_DEFAULT, self->creation, H5P_DEFAULT));
    return is_names ? visit_shares(all, entry->name, copy_names, self) : RB_OK;
}

static rb_status add_whole(hid_t file, const char *path, const rb_entry *entry, parts *all) {
    int count = all->count;
    if (rb_ends_with(entry->name, rb_name_dataset(RB_COL_NAMES))) all->count = 1; /* alike in all */
    whole self = {all,
                  path,
                  .type = H5I_INVALID_HID,
                  .space = H5I_INVALID_HID,
                  .creation = H5I_INVALID_HID,
                  .dataset = H5I_INVALID_HID};
    rb_status status = fill_whole(file, entry, all, &self);
    all->count = count;
    const hid_t handles[] = {self.dataset, self.creation, self.space, self.type};
    for (int i = 0; i < RB_COUNT(handles); i++) rb_hdf5_release(handles[i]);
    return status;
}

static rb_status add_wholes(const char *path, parts *all) {
    RB_HDF5_HANDLE access = H5Pcreate(H5P_FILE_ACCESS);
    RB_CREATE_TRY(H5Pset_file_locking(access, false, true)); /* the caller holds its own lock */
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, access);
    RB_CREATE_TRY(file);
    rb_catalog catalog;
    rb_status status = rb_catalog_read(all->items[0].path, NULL, &catalog);
    for (int64_t at = 0; status == RB_OK && at < catalog.count; at++)
        status = add_whole(file, path, &catalog.entries[at], all);
    rb_catalog_free(&catalog);
    if (status != RB_OK) {
        rb_hdf5_release(file);
        return status;
    }
    RB_CREATE_TRY(H5Fclose(file));
    return RB_OK;
}

static bool is_stitched_from(const char *path, const char *whole_job) {
    RB_HDF5_HANDLE file = rb_hdf5_try_file(path);
    return file >= 0 && rb_hdf5_has_digest(file, "stitched_job", whole_job);
}

static rb_status stitch(char *const *paths, parts *all, const char *command_line,
                        rb_output *output) {
    for (int at = 0; at < all->count; at++) RB_TRY(read_part(paths[at], output, &all->items[at]));
    qsort(all->items, all->count, sizeof *all->items, by_rows);
    RB_TRY(check_cover(all));
    const char *job = all->items[0].whole_job.text;
    output->force |= is_stitched_from(output->path, job); /* nothing is lost by doing it again */
    RB_TRY(rb_output_create(output, &(rb_skeleton){.command = command_line, .stitched_job = job}));
    char folder[PATH_MAX];
    rb_folder_of(output->path, folder);
    if (!realpath(folder, all->folder)) return rb_fail_writing(output->path);
    RB_TRY(add_wholes(output->partial_path, all));
    RB_TRY(rb_output_open(output));
    RB_TRY(rb_output_finish(output));
    RB_TRY(rb_output_commit(output));
    rb_note("wrote %s, which reads its %s from %s; keep those", output->path,
            rb_count_text(all->items[0].whole_rows, "row").text,
            rb_count_text(all->count, "part").text);
    return RB_OK;
}

rb_status rb_stitch(char *const *paths, int count, const char *command_line, rb_output *output) {
    parts all = {calloc(count, sizeof(part)), count};
    if (!all.items) return rb_fail("out of host memory");
    rb_hdf5_enter();
    rb_status status = stitch(paths, &all, command_line, output);
    rb_hdf5_leave();
    free(all.items);
    return status;
}
