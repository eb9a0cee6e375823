/* An open dataset, and the three ways to read it. Private to io/.
 *
 * HDF5 serves one thread at a time, so we go round it where we safely can: contiguous data is read
 * straight from the file, and compressed chunks are fetched by HDF5 but decoded by the caller. */
#pragma once

#include "io/file.h"
#include "io/formats/hdf5/catalog.h"
#include "io/formats/hdf5/library.h"
#include "io/source.h"

typedef struct rb_virtual rb_virtual;

typedef struct {
    rb_source source; /* first, so that one pointer serves as both */
    char *path, *name;
    hid_t file, dataset, native_type;
    int dimensions;
    rb_type file_type; /* of `native_type`, which read_stored() gives */
    rb_entry entry;    /* what its maker means by it */
    bool refuses_gaps; /* it keeps its integers, so an implied gap stops the job */
    rb_status (*read_stored)(const rb_source *source, rb_block block, void *into, void *scratch);
    rb_virtual *parts;                  /* of a virtual dataset; else NULL */
    rb_file_matrix contiguous;          /* its descriptor is negative for every other layout */
    rb_shape full_chunk;                /* unlike source.chunk, it may overhang the dataset */
    int shuffle_at, deflate_at, lzf_at; /* places in the filter pipeline, or -1 */
} rb_hdf5_dataset;

/* Reads any layout, filter and byte order, through the library, into a row-major view. */
rb_status rb_hdf5_read_by_library(const rb_hdf5_dataset *dataset, rb_block block, rb_view into);

/* Makes the dataset decode its own chunks, if it has only filters that we know. */
rb_status rb_hdf5_take_over_chunks(rb_hdf5_dataset *dataset, hid_t creation);

/* Takes the chunks of `creation` as the unit of reading, unless it has larger ones already. */
rb_status rb_hdf5_note_chunks(rb_hdf5_dataset *self, hid_t creation);

/* Adds the file that holds `object` to those that the source reads. */
rb_status rb_hdf5_note_holder(rb_hdf5_dataset *dataset, hid_t object);

/* For data that lies in other files. Where one is missing or short, HDF5 itself would silently
 * read fill values. */
rb_status rb_hdf5_check_external(rb_hdf5_dataset *dataset, hid_t creation, int64_t bytes);

/* Decides what the entry's implied gaps make of its type. Call it once read_stored() is chosen. */
rb_status rb_hdf5_settle_gaps(rb_hdf5_dataset *dataset);

/* The source's read(): what is stored, unpacked and padded as the entry says. */
rb_status rb_hdf5_read_values(const rb_source *source, rb_block block, void *into, void *scratch);

/* Gives the source those lists of names that belong to it and have the right length. */
rb_status rb_hdf5_open_names(rb_hdf5_dataset *matrix);
