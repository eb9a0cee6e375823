/* What the files that we write have in common. Private to io/; call inside rb_hdf5_enter(). */
#pragma once

#include "base/span.h"
#include "base/text.h"
#include "io/formats/hdf5/library.h"

/* Needs a `path` in scope. */
#define RB_CREATE_TRY(ctx, call)                                                                   \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            return rb_fail(ctx,                                                                    \
                           "cannot create %s: %s; check the space on its disk and the names of "   \
                           "its datasets",                                                         \
                           path, rb_hdf5_cause());                                                 \
    } while (0)

/* Each reads an attribute of the root group, or gives false if there is none. */
bool rb_hdf5_read_digest(hid_t file, const char *name, rb_text *digest);
bool rb_hdf5_read_whole(hid_t file, const char *name, int64_t *value);
bool rb_hdf5_read_part(hid_t file, rb_span *rows, rb_text *whole_job); /* as --rows leaves them */

/* A text attribute, or NULL. The caller frees it. */
char *rb_hdf5_read_text(hid_t file, const char *name);
