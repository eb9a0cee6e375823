/* The lock that keeps two jobs from writing one output. It has a file of its own, because on NFS
 * and Lustre the flock() that HDF5 takes on a file collides with any other lock on that file. */
#pragma once

#include "base/common.h"
#include "base/status.h"

typedef struct {
    int descriptor; /* -1 unless the lock is held */
    bool was_there; /* the file existed already, as after a killed job */
} rb_lock;

/* Creates the file if need be, and waits a few seconds for a holder that may be dying. If the
 * holder lives, the descriptor stays -1. Where the file system has no locks, we go without. */
rb_status rb_lock_take(rb_context *ctx, rb_lock *lock, const char *path);

/* Removes the file unless `keeps_file`. Does nothing if the lock is not held. */
void rb_lock_release(rb_lock *lock, const char *path, bool keeps_file);
