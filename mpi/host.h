/* What this host lets the job use, by the kernel's, the cgroup's and Slurm's account.
 * `root` is where /proc and /sys are found: "" on a real host. */
#ifndef RB_MPI_HOST_H
#define RB_MPI_HOST_H

#include "base/common.h"

/* For all the job's ranks on this host together. */
int64_t rb_host_free_bytes(const char *root);

/* The cgroup's CPU quota in whole cores, rounded up; INT64_MAX if it has none. */
int64_t rb_host_core_quota(const char *root);

#endif
