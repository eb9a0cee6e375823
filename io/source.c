#include "io/source.h"

#include "io/file.h"

#include <errno.h>
#include <sys/stat.h>

static bool names_a_file(const char *text, size_t length, rb_address *address) {
    struct stat found;
    snprintf(address->path, sizeof address->path, "%.*s", (int)length, text);
    if (stat(address->path, &found) != 0) return false;
    if (S_ISREG(found.st_mode)) return true;
    errno = S_ISDIR(found.st_mode) ? EISDIR : ESPIPE;
    return false;
}

rb_status rb_address_parse(rb_context *ctx, const char *argument, rb_address *address) {
    address->dataset = NULL;
    if (names_a_file(argument, strlen(argument), address)) return RB_OK;
    for (const char *colon = strchr(argument, ':'); colon; colon = strchr(colon + 1, ':'))
        if (names_a_file(argument, colon - argument, address)) {
            address->dataset = colon[1] ? colon + 1 : NULL;
            return RB_OK;
        }
    if (errno == ESPIPE)
        return rb_fail(ctx, "%s is not a regular file; save the data to one first", address->path);
    return rb_fail(ctx, "cannot open %s: %s; check the path (an operand is FILE or FILE:DATASET)",
                   address->path, strerror(errno));
}

uint64_t rb_inode_of(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 ? found.st_ino : 0;
}

rb_status rb_source_check_name(const rb_source *source) {
    if (source->inode == 0 || source->inode == rb_inode_of(source->path)) return RB_OK;
    return rb_fail(source->ctx,
                   "%s was replaced as this job started, perhaps by another job; run this again",
                   source->path);
}

rb_status rb_source_add_file(rb_source *source, const char *path) {
    rb_strings *files = &source->other_files;
    bool is_known = strcmp(path, source->path) == 0 ||
                    (files->count > 0 && strcmp(path, files->items[files->count - 1]) == 0);
    return is_known ? RB_OK : rb_strings_add(source->ctx, files, path, INT64_MAX);
}

bool rb_source_uses(const rb_source *source, const char *path) {
    for (int64_t at = 0; source && at < source->other_files.count; at++)
        if (rb_same_file(source->other_files.items[at], path)) return true;
    return source && source->path && rb_same_file(source->path, path);
}

void rb_source_close(rb_source *source) {
    if (!source) return;
    for (rb_name_list list = 0; list < RB_NAME_LISTS; list++) rb_names_close(source->names[list]);
    rb_strings_free(&source->other_files);
    source->close(source);
}

rb_status rb_source_hand_over(rb_status status, rb_source *opened, rb_source **source) {
    if (status == RB_OK)
        *source = opened;
    else
        rb_source_close(opened);
    return status;
}
