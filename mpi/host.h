/* The memory and cores that the kernel and the cgroup allow this job. `root` is the folder that
 * holds proc/ and sys/: "" except in tests. */
#pragma once

#include "base/common.h"

#include <sched.h>

/* The free memory for all the job's ranks on this host together. */
int64_t rb_host_free_bytes(const char *root);

/* The cgroup's CPU quota in whole cores, rounded up; INT64_MAX if it has none. */
int64_t rb_host_core_quota(const char *root);

/* This process's cores, shared among so many ranks; at least 1. */
int rb_host_fair_cores(int ranks);

typedef struct {
    char model[96];
    cpu_set_t cores; /* cores this process may use, each by its first hardware thread */
    int64_t quota;   /* see rb_host_core_quota() */
} rb_processors;

rb_processors rb_host_processors(const char *root);
