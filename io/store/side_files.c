#include "io/store/side_files.h"

#include "io/file.h"

#include <dirent.h>
#include <unistd.h>

rb_path rb_side_path_for(const char *partial_path, rb_side_role role) {
    static const char *const endings[RB_SIDE_ROLES] = {"journal", "next", "mark", "lock"};
    return rb_path_of("%s.%s", partial_path, endings[role]);
}

rb_path rb_side_path_of(const char *partial_path, rb_side_id id) {
    return rb_path_of("%s.saved-%" PRId64 "-%" PRId64, partial_path, id.serial, id.rank);
}

/* True only for a name that rb_side_path_of() gives. */
static bool read_id(const char *partial_path, const char *name, rb_side_id *id) {
    const char *last = strrchr(name, '-'), *first = last ? memrchr(name, '-', last - name) : NULL;
    if (!first) return false;
    *id = (rb_side_id){strtoll(first + 1, NULL, 10), strtoll(last + 1, NULL, 10)};
    return strcmp(name, rb_side_path_of(basename(partial_path), *id).text) == 0;
}

void rb_side_files_sweep(const char *partial_path, bool (*is_needed)(const void *, rb_side_id),
                         const void *context) {
    char path[PATH_MAX];
    rb_folder_of(partial_path, path);
    DIR *folder = opendir(path);
    if (!folder) return;
    rb_side_id id;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (read_id(partial_path, entry->d_name, &id) && !(is_needed && is_needed(context, id)))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void rb_side_files_remove(const char *partial_path) {
    for (rb_side_role role = 0; role < RB_SIDE_ROLES; role++)
        if (role != RB_LOCK) unlink(rb_side_path_for(partial_path, role).text);
    rb_side_files_sweep(partial_path, NULL, NULL);
}

bool rb_is_side_file(const char *partial_path, const char *path) {
    for (rb_side_role role = 0; role < RB_SIDE_ROLES; role++)
        if (rb_same_place(path, rb_side_path_for(partial_path, role).text)) return true;
    rb_side_id id;
    return read_id(partial_path, basename(path), &id) &&
           rb_same_place(path, rb_side_path_of(partial_path, id).text);
}
