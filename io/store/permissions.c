#include "io/store/permissions.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OWNER_ONLY (S_IRUSR | S_IWUSR)
#define ACCESS_LIST "system.posix_acl_access"

/* With a POSIX ACL, the mode's group bits are the ACL's mask. So they are safe to copy only
 * together with that ACL, and not with one inherited from the folder. */
static bool copy_access_list(int descriptor, const char *model) {
    char list[XATTR_SIZE_MAX];
    ssize_t bytes = getxattr(model, ACCESS_LIST, list, sizeof list);
    if (bytes > 0) return fsetxattr(descriptor, ACCESS_LIST, list, bytes, 0) == 0;
    (void)fremovexattr(descriptor, ACCESS_LIST); /* most files have none */
    return true;
}

static bool copy_group(int descriptor, const struct stat *model) {
    return fchown(descriptor, model->st_uid, model->st_gid) == 0 ||
           fchown(descriptor, (uid_t)-1, model->st_gid) == 0;
}

int rb_copy_permissions(int descriptor, const char *model) {
    struct stat found;
    if (stat(model, &found) != 0) return -1;
    mode_t mode = found.st_mode & ACCESSPERMS;
    if (!copy_group(descriptor, &found) || !copy_access_list(descriptor, model))
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3; /* another group gets what everybody has */
    (void)fchmod(descriptor, mode | OWNER_ONLY);  /* some file systems have no modes */
    return (int)mode;
}

int rb_create_like(const char *path, int flags, const char *model) {
    int descriptor = open(path, flags | O_CREAT, access(model, F_OK) == 0 ? OWNER_ONLY : 0666);
    if (descriptor >= 0) rb_copy_permissions(descriptor, model);
    return descriptor;
}
