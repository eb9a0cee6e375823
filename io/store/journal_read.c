#include "io/store/journal.h"

#include "base/digest.h"
#include "io/file.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far past any real size, and small enough that sums of a few cannot overflow. */
#define MOST_NUMBER (INT64_C(1) << 60)
#define MOST_JOURNAL_BYTES (4 * RB_GIB)

enum { MOST_NUMBERS = 10 };

typedef struct {
    rb_context *ctx;
    const char *partial_path;
    rb_journal entry;
    bool is_sound; /* it parses, and its saved work is there */
} entry_reader;

/* True if the line is `word` and just `count` numbers. */
static bool scan_line(const char *line, const char *word, int count, int64_t *numbers) {
    if (!rb_scan_word(&line, word)) return false;
    for (int at = 0; at < count; at++)
        if (!rb_scan_word(&line, " ") || !isdigit((unsigned char)*line) ||
            !rb_scan_whole(&line, 0, MOST_NUMBER, &numbers[at]))
            return false;
    return !*line;
}

static rb_task task_of(const int64_t *numbers) {
    return (rb_task){{{numbers[0], numbers[1]}, {numbers[2], numbers[3]}}, numbers[4]};
}

static rb_status add_saved(entry_reader *self, rb_saved_list *list, const int64_t *numbers) {
    rb_saved saved = {task_of(numbers), (rb_saved_kind)numbers[5], .file = {numbers[6], numbers[7]},
                      .bytes = {numbers[8], numbers[9]}};
    struct stat found;
    self->is_sound = numbers[5] < RB_SAVED_KINDS &&
                     stat(rb_side_path_of(self->partial_path, saved.file).text, &found) == 0 &&
                     found.st_size >= rb_end(saved.bytes);
    return rb_list_add(self->ctx, list, saved);
}

static rb_status read_line(entry_reader *self, const char *line) {
    rb_journal *entry = &self->entry;
    int64_t numbers[MOST_NUMBERS];
    if (strncmp(line, "job ", 4) == 0)
        return rb_strings_add(self->ctx, &entry->signature, line + 4, INT64_MAX);
    if (scan_line(line, "task", 5, numbers))
        return rb_list_add(self->ctx, &entry->tasks, task_of(numbers));
    if (scan_line(line, "kept", 10, numbers)) return add_saved(self, &entry->kept, numbers);
    if (scan_line(line, "draft", 10, numbers)) return add_saved(self, &entry->provisional, numbers);
    if (scan_line(line, "layout", 1 + RB_JOURNAL_DATASETS, numbers)) {
        entry->partial_bytes = numbers[0];
        memcpy(entry->offsets, numbers + 1, sizeof entry->offsets);
    } else if (scan_line(line, "flaw", 3, numbers) && numbers[0] < RB_JOURNAL_INVALID_KINDS) {
        entry->found.invalid[numbers[0]] = (rb_invalid_count){numbers[1], numbers[2]};
    } else {
        self->is_sound = scan_line(line, "pairs", 1, &entry->found.total) ||
                         scan_line(line, "rowblock journal", 1, numbers);
    }
    return RB_OK;
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) held = (a);                                                                  \
        (a) = (b);                                                                                 \
        (b) = held;                                                                                \
    } while (0)

/* A run cannot resume from an entry whose provisional states are gone, but later entries still need
 * its `kept` states. */
static rb_status read_entry(entry_reader *self, char *text, rb_journal *journal,
                            rb_saved_list *kept, bool *is_found) {
    rb_journal *entry = &self->entry;
    bool has_provisional = true;
    for (char *line; self->is_sound && (line = strsep(&text, "\n")) && *line;) {
        RB_TRY(read_line(self, line));
        if (self->is_sound || strncmp(line, "draft ", 6) != 0) continue;
        has_provisional = false;
        self->is_sound = true;
    }
    if (!self->is_sound) return RB_OK;
    RB_TRY(rb_list_extend(self->ctx, kept, entry->kept.items, entry->kept.count));
    if (journal->signature.count == 0) {
        SWAP(journal->signature, entry->signature);
        journal->partial_bytes = entry->partial_bytes;
        memcpy(journal->offsets, entry->offsets, sizeof entry->offsets);
    }
    if (!has_provisional) return RB_OK;
    SWAP(journal->tasks, entry->tasks);
    SWAP(journal->provisional, entry->provisional);
    journal->found = entry->found;
    *is_found = true;
    RB_TRY(rb_list_extend(self->ctx, &journal->kept, kept->items, kept->count));
    kept->count = 0;
    return RB_OK;
}

/* Takes the next entry from `text`. NULL if it is incomplete or fails its checksum. */
static char *next_entry(char **text) {
    char *entry = *text, *end = strncmp(entry, "end ", 4) == 0 ? entry : strstr(entry, "\nend ");
    if (!end) return NULL;
    end += *end == '\n';
    rb_text seal = rb_text_of("end %s\n", rb_digest(entry, end - entry).text);
    if (strncmp(end, seal.text, strlen(seal.text)) != 0) return NULL;
    *text = end + strlen(seal.text);
    *end = '\0';
    return entry;
}

static rb_status read_text(rb_context *ctx, const char *partial_path, char *text,
                           rb_journal *journal, bool *is_found) {
    static const char title[] = "rowblock journal ";
    if (strncmp(text, title, strlen(title)) != 0) return RB_OK;
    long format = strtol(text + strlen(title), NULL, 10);
    if (format > RB_JOURNAL_FORMAT)
        return rb_fail(ctx,
                       "%s has a journal of format %ld, from a later rowblock; continue with that "
                       "one, or start afresh with --force and no --resume",
                       partial_path, format);
    RB_SCOPED_LIST rb_saved_list kept = {0}; /* since the last entry that was of use */
    entry_reader reader = {ctx, partial_path, .is_sound = true};
    for (char *entry; reader.is_sound && (entry = next_entry(&text));) {
        rb_status status = read_entry(&reader, entry, journal, &kept, is_found);
        rb_journal_free(&reader.entry);
        RB_TRY(status);
    }
    return RB_OK;
}

rb_status rb_journal_read(rb_context *ctx, const char *partial_path, rb_journal *journal,
                          bool *is_found) {
    rb_path path = rb_side_path_for(partial_path, RB_JOURNAL);
    *journal = (rb_journal){0};
    *is_found = false;
    if (access(path.text, F_OK) != 0 && errno == ENOENT) return RB_OK;
    RB_DESCRIPTOR descriptor = -1;
    int64_t bytes;
    RB_TRY(rb_file_open(ctx, path.text, &descriptor, &bytes));
    bytes = rb_min(bytes, MOST_JOURNAL_BYTES);
    RB_SCOPED_MEMORY char *text = rb_zeros(ctx, bytes + 1, 1);
    if (!text) return rb_fail(ctx, "out of host memory for %s", path.text);
    rb_file_matrix file = {descriptor, path.text, 0, bytes, 1};
    RB_TRY(rb_file_read(ctx, &file, rb_block_of((rb_shape){1, bytes}), text));
    return read_text(ctx, partial_path, text, journal, is_found);
}
