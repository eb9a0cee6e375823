/* The files that an unfinished run keeps beside OUT.partial. Each has that name and an ending. */
#pragma once

#include "base/text.h"

/* The journal, its next version while that is written, the marker that tests for a shared folder,
 * and the lock file. */
typedef enum { RB_JOURNAL, RB_NEXT_JOURNAL, RB_MARK, RB_LOCK, RB_SIDE_ROLES } rb_side_role;

rb_path rb_side_path_for(const char *partial_path, rb_side_role role);

/* Identifies a spill file. A serial number is used once, by all ranks together. */
typedef struct {
    int64_t serial, rank;
} rb_side_id;

static inline bool rb_same_side_id(rb_side_id a, rb_side_id b) {
    return a.serial == b.serial && a.rank == b.rank;
}

rb_path rb_side_path_of(const char *partial_path, rb_side_id id);

/* Removes the files of saved work, but for those that `is_needed`, which may be NULL. */
void rb_side_files_sweep(const char *partial_path, bool (*is_needed)(const void *, rb_side_id),
                         const void *context);

/* Removes all but the lock, the journal first. */
void rb_side_files_remove(const char *partial_path);

/* Whether `path` is one of these names. */
bool rb_is_side_file(const char *partial_path, const char *path);
