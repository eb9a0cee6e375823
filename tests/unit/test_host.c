/* Reads limits from a made-up /proc and /sys. */
#include "check.h"

#include "mpi/host.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "fake-root-XXXXXX";

static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *signature, int kind,
                        struct FTW *place) {
    (void)signature, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    CHECK(mkdtemp(root) != NULL && clearenv() == 0);
    put("proc/meminfo", "MemTotal:  67108864 kB\nMemFree: 1024 kB\nMemAvailable:   33554432 kB\n");
    CHECK(rb_host_free_bytes(root) == 32 * RB_GIB && rb_host_core_quota(root) == INT64_MAX);

    /* The limit sits on the job, above the step that we are in. */
    put("proc/self/cgroup", "0::/slurm/job/step\n");
    put("sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
    put("sys/fs/cgroup/slurm/job/step/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/slurm/job/memory.max", "8589934592\n");
    put("sys/fs/cgroup/slurm/job/memory.stat", "anon 1073741824\nfile 5368709120\n");
    put("sys/fs/cgroup/slurm/cpu.max", "250000 100000\n");
    CHECK(rb_host_free_bytes(root) == 7 * RB_GIB && rb_host_core_quota(root) == 3);

    put("proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/old\n");
    put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "4294967296\n");
    CHECK(rb_host_free_bytes(root) == 4 * RB_GIB);

    CHECK(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}
