#include "io/text/name_spool.h"

#include "io/file.h"

typedef struct {
    rb_names names;
    const char *path;
    FILE *file;   /* each name ends with a NUL */
    int64_t next; /* to be read */
    char *name;
    size_t room;
} name_spool;

rb_status rb_name_spool_add(rb_names *names, rb_cell cell) {
    name_spool *self = (name_spool *)names;
    for (int64_t at = 0; at < cell.length; at += 1 + (cell.is_quoted && cell.text[at] == '"'))
        putc_unlocked(cell.text[at], self->file);
    putc_unlocked('\0', self->file);
    self->next = ++names->count;
    return ferror_unlocked(self->file) ? rb_fail_writing(names->ctx, self->path) : RB_OK;
}

static rb_status get(rb_names *names, int64_t index, const char **name) {
    name_spool *self = (name_spool *)names;
    if (index < self->next) {
        if (fseek(self->file, 0, SEEK_SET) != 0) return rb_fail_writing(names->ctx, self->path);
        self->next = 0;
    }
    for (; self->next <= index; self->next++)
        if (getdelim(&self->name, &self->room, '\0', self->file) < 0)
            return rb_fail_writing(names->ctx, self->path);
    *name = self->name + (self->name[0] == '\'' && rb_looks_like_formula(self->name));
    return RB_OK;
}

static void close_spool(rb_names *names) {
    name_spool *self = (name_spool *)names;
    if (self->file) fclose(self->file);
    free(self->name);
    free(self);
}

rb_status rb_name_spool_open(rb_context *ctx, const char *path, rb_names **names) {
    name_spool *self = malloc(sizeof *self);
    if (!self) return rb_fail(ctx, "out of host memory");
    *self = (name_spool){{ctx, 0, get, close_spool}, path};
    *names = &self->names;
    return rb_scratch_stream(ctx, path, &self->file);
}
