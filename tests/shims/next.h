/* For preloaded libraries: the function that one of ours stands in front of. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Two steps, since headers rename some functions with macros. */
#define NEXT(function) NEXT_NAMED(function)
#define NEXT_NAMED(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static inline int own_rank(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

/* Adds "rank thread what a b" to the file that SHIM_LOG names. */
static inline void log_call(const char *what, long long a, long long b) {
    const char *path = getenv("SHIM_LOG");
    int log = path ? NEXT(open64)(path, O_WRONLY | O_APPEND | O_CREAT, 0666) : -1;
    if (log < 0) return;
    dprintf(log, "%d %d %s %lld %lld\n", own_rank(), gettid(), what, a, b);
    close(log);
}
