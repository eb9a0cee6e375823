/* Makes flock() what it is on an NFS client of Linux: a byte-range lock on the whole file, which
 * the open file owns. So it conflicts with the locks of fcntl(), even within one process, and an
 * exclusive one needs a descriptor that is open for writing. See "NFS details" in flock(2). */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

int flock(int descriptor, int operation) {
    struct flock whole = {.l_type = F_UNLCK};
    if (operation & LOCK_SH) whole.l_type = F_RDLCK;
    if (operation & LOCK_EX) whole.l_type = F_WRLCK;
    int outcome = fcntl(descriptor, operation & LOCK_NB ? F_OFD_SETLK : F_OFD_SETLKW, &whole);
    if (outcome != 0 && errno == EACCES) errno = EWOULDBLOCK;
    return outcome;
}
