#include "mpi/host.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[PATH_MAX];
} line;

/* What follows `key` on the first line of a file that holds it; empty if there is none. */
static line find_in_file(const char *folder, const char *name, const char *key) {
    line found = {""}, read;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return found;
    while (!found.text[0] && fgets(read.text, sizeof read.text, file)) {
        const char *at = strstr(read.text, key);
        if (at) at += strlen(key);
        if (at) snprintf(found.text, sizeof found.text, "%.*s", (int)strcspn(at, "\n"), at);
    }
    fclose(file);
    return found;
}

/* Gives `otherwise` for NULL, for a word such as "max", and for 0 or -1, which mean no limit. */
static int64_t positive_number(const char *text, int64_t otherwise) {
    int64_t value = text ? strtoll(text, NULL, 10) : 0;
    return value > 0 ? value : otherwise;
}

static int64_t number_in_file(const char *folder, const char *name, const char *key,
                              int64_t otherwise) {
    return positive_number(find_in_file(folder, name, key).text, otherwise);
}

/* Only anonymous memory counts as used, since the cgroup's page cache can be reclaimed. */
static int64_t memory_left_v2(const char *group) {
    return number_in_file(group, "memory.max", "", INT64_MAX) -
           number_in_file(group, "memory.stat", "anon ", 0);
}

static int64_t memory_left_v1(const char *group) {
    return number_in_file(group, "memory.limit_in_bytes", "", INT64_MAX) -
           number_in_file(group, "memory.stat", "total_rss ", 0);
}

static int64_t cores_v2(const char *group) {
    int64_t quota = number_in_file(group, "cpu.max", "", 0);
    return quota ? rb_ceil_div(quota, number_in_file(group, "cpu.max", " ", quota)) : INT64_MAX;
}

/* The tightest limit from this process's cgroup up to the top. `key` leads its line in
 * /proc/self/cgroup. */
static int64_t tightest(const char *root, const char *mount, const char *key,
                        int64_t (*limit_of)(const char *group)) {
    line own = find_in_file(root, "proc/self/cgroup", key);
    int64_t limit = INT64_MAX;
    for (char *end = own.text + strlen(own.text); end; end = strrchr(own.text, '/')) {
        *end = '\0';
        char group[2 * PATH_MAX];
        snprintf(group, sizeof group, "%s/sys/fs/cgroup%s%s", root, mount, own.text);
        limit = rb_min(limit, limit_of(group));
    }
    return limit;
}

int64_t rb_host_free_bytes(const char *root) {
    int64_t bytes = number_in_file(root, "proc/meminfo", "MemAvailable:", RB_MIB) * RB_KIB;
    bytes = rb_min(bytes, tightest(root, "", "0::", memory_left_v2));
    bytes = rb_min(bytes, tightest(root, "/memory", ":memory:", memory_left_v1));
    return rb_max(0, bytes);
}

int64_t rb_host_core_quota(const char *root) {
    return tightest(root, "", "0::", cores_v2);
}

rb_processors rb_host_processors(const char *root) {
    rb_processors found = {.quota = rb_host_core_quota(root)};
    snprintf(found.model, sizeof found.model, "%.95s",
             find_in_file(root, "proc/cpuinfo", "model name\t: ").text);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return found;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        char name[96];
        snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                 cpu);
        line siblings = find_in_file(root, name, "");
        CPU_SET(siblings.text[0] ? positive_number(siblings.text, 0) : cpu, &found.cores);
    }
    return found;
}

int rb_host_fair_cores(int ranks) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
    return (int)rb_max(1, CPU_COUNT(&cores) / ranks);
}
