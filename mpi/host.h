/* What this host lets the job use, by the kernel's and the cgroup's account.
 * `root` is where /proc and /sys are found: "" on a real host. */
#pragma once

#include "base/common.h"

#include <sched.h>

/* For all the job's ranks on this host together. */
int64_t rb_host_free_bytes(const char *root);

/* The cgroup's CPU quota in whole cores, rounded up; INT64_MAX if it has none. */
int64_t rb_host_core_quota(const char *root);

typedef struct {
    char model[96];
    cpu_set_t cores; /* that this process may use, each named by its first hardware thread */
    int64_t quota;   /* as above */
} rb_processors;

rb_processors rb_host_processors(const char *root);
