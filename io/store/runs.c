#include "io/store/runs.h"

#include <fcntl.h>

rb_runs rb_runs_in(rb_context *ctx, int descriptor, const char *path, int64_t record_bytes,
                   void *buffer, int64_t buffer_bytes) {
    return (rb_runs){.ctx = ctx,
                     .file = {descriptor, path, 0, 1, record_bytes},
                     .buffer = buffer,
                     .buffer_records = buffer_bytes / record_bytes};
}

static bool precedes(const void *record, const void *other) {
    int64_t a[2], b[2];
    memcpy(a, record, sizeof a);
    memcpy(b, other, sizeof b);
    return a[0] < b[0] || (a[0] == b[0] && a[1] < b[1]);
}

static rb_status append(rb_runs *self, const char *records, int64_t count) {
    if (count == 0) return RB_OK;
    RB_TRY(rb_file_write(self->ctx, &self->file, (rb_block){{self->end, count}, {0, 1}}, records));
    memcpy(self->last_keys, records + (count - 1) * self->file.item_bytes, sizeof self->last_keys);
    self->end += count;
    return RB_OK;
}

rb_status rb_runs_read(const rb_runs *self, rb_span records, void *into) {
    return rb_file_read(self->ctx, &self->file, (rb_block){records, {0, 1}}, into);
}

void rb_runs_discard(const rb_runs *self, rb_span records) {
    int64_t size = self->file.item_bytes;
    (void)fallocate(self->file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    records.first * size, records.count * size);
}

/* The newest run always ends the file, so a batch that follows on from it just makes it longer. */
rb_status rb_runs_add(rb_runs *self, const void *records, int64_t count) {
    if (self->count == 0 || precedes(records, self->last_keys))
        self->runs[self->count++] = (struct rb_run){{self->end, 0}, 0};
    self->runs[self->count - 1].records.count += count;
    return append(self, records, count);
}

typedef struct {
    rb_span unread;
    char *buffer, *next, *end; /* `next` is NULL once the run is used up */
} cursor;

static rb_status refill(const rb_runs *self, cursor *run, int64_t room) {
    rb_span part = {run->unread.first, rb_min(room, run->unread.count)};
    run->unread = (rb_span){rb_end(part), run->unread.count - part.count};
    run->next = part.count > 0 ? run->buffer : NULL;
    run->end = run->buffer + part.count * self->file.item_bytes;
    return rb_runs_read(self, part, run->buffer);
}

/* The run whose next record is least, or NULL. `rival` gets the least next record of the others. */
static cursor *find_least(cursor *runs, int count, const char **rival) {
    cursor *least = NULL;
    *rival = NULL;
    for (cursor *run = runs; run < runs + count; run++) {
        if (!run->next) continue;
        if (!least || precedes(run->next, least->next)) {
            *rival = least ? least->next : NULL;
            least = run;
        } else if (!*rival || precedes(run->next, *rival)) {
            *rival = run->next;
        }
    }
    return least;
}

/* How many of a run's next `most` records come before `rival`. The first one does. */
static int64_t lead_of(const char *next, int64_t most, int64_t size, const char *rival) {
    if (!rival) return most;
    int64_t lead = 1, stride = 1;
    for (bool gallops = true; stride > 0; stride = gallops ? 2 * stride : stride / 2) {
        bool leads = lead + stride <= most && precedes(next + (lead + stride - 1) * size, rival);
        lead += leads ? stride : 0;
        gallops &= leads;
    }
    return lead;
}

static rb_status merge_newest(rb_runs *self, int count) {
    struct rb_run *merged = &self->runs[self->count - count];
    int64_t size = self->file.item_bytes, room = self->buffer_records / (count + 1);
    int64_t start = self->end, waiting = 0;
    char *out = self->buffer + count * room * size;
    cursor runs[RB_FAN_IN];
    for (int run = 0; run < count; run++) {
        runs[run] = (cursor){merged[run].records, self->buffer + run * room * size};
        RB_TRY(refill(self, &runs[run], room));
    }
    const char *rival;
    for (cursor *least; (least = find_least(runs, count, &rival));) {
        int64_t most = rb_min(room - waiting, (least->end - least->next) / size);
        int64_t lead = lead_of(least->next, most, size, rival);
        memcpy(out + waiting * size, least->next, lead * size);
        least->next += lead * size;
        waiting += lead;
        if (least->next == least->end) RB_TRY(refill(self, least, room));
        if (waiting < room) continue;
        RB_TRY(append(self, out, waiting));
        waiting = 0;
        if (self->may_go_on) RB_TRY(self->may_go_on(self->context));
    }
    RB_TRY(append(self, out, waiting));
    for (int run = 0; run < count; run++) rb_runs_discard(self, merged[run].records);
    *merged = (struct rb_run){{start, self->end - start}, merged->level + 1};
    self->count -= count - 1;
    return RB_OK;
}

rb_status rb_runs_compact(rb_runs *self) {
    while (self->count >= RB_FAN_IN &&
           self->runs[self->count - RB_FAN_IN].level == self->runs[self->count - 1].level)
        RB_TRY(merge_newest(self, RB_FAN_IN));
    return RB_OK;
}

rb_status rb_runs_finish(rb_runs *self, rb_span *sorted) {
    while (self->count > 1) RB_TRY(merge_newest(self, (int)rb_min(self->count, RB_FAN_IN)));
    *sorted = self->count ? self->runs[0].records : (rb_span){0, 0};
    self->count = 0;
    return RB_OK;
}
