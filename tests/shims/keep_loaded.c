/* Linked into a build with ASan. Open MPI unloads its components as it ends, and LeakSanitizer
 * would then take seconds over their leaks, and could not tell whose they are. */
#include <dlfcn.h>

int dlclose(void *handle) {
    (void)handle;
    return 0;
}
