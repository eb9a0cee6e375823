/* Writing to a file that other hosts write to. An NFS client sends whole pages back, so two hosts
 * that change one page undo each other's bytes, unless each holds a lock on it. */
#pragma once

#include "io/file.h"

/* As rb_file_write(). */
rb_status rb_write_under_lock(rb_context *ctx, const rb_file_matrix *matrix, rb_block block,
                              const void *from);
