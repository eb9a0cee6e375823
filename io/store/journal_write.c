#include "io/store/journal.h"

#include "base/digest.h"
#include "io/file.h"
#include "io/store/permissions.h"

#include <fcntl.h>
#include <unistd.h>

void rb_journal_free(rb_journal *journal) {
    rb_strings_free(&journal->signature);
    rb_list_free(&journal->tasks);
    rb_list_free(&journal->kept);
    rb_list_free(&journal->provisional);
    *journal = (rb_journal){0};
}

static void print_line(FILE *entry, const char *word, const int64_t *numbers, int count) {
    fputs(word, entry);
    for (int at = 0; at < count; at++) fprintf(entry, " %" PRId64, numbers[at]);
    fputc('\n', entry);
}

#define PRINT_LINE(entry, word, ...)                                                               \
    print_line(entry, word, (int64_t[]){__VA_ARGS__}, RB_COUNT(((int64_t[]){__VA_ARGS__})))

#define SPAN(span) (span).first, (span).count
#define TASK(task) SPAN((task).block.rows), SPAN((task).block.cols), (task).summed

static void print_saved(FILE *entry, const char *word, const rb_saved_list *list, int64_t first) {
    for (int64_t at = first; at < list->count; at++) {
        rb_saved saved = list->items[at];
        PRINT_LINE(entry, word, TASK(saved.of), saved.kind, saved.file.serial, saved.file.rank,
                   SPAN(saved.bytes));
    }
}

static void print_head(FILE *entry, const rb_journal *journal) {
    fprintf(entry, "rowblock journal %d\n", RB_JOURNAL_FORMAT);
    for (int64_t at = 0; at < journal->signature.count; at++)
        fprintf(entry, "job %s\n", journal->signature.items[at]);
    const int64_t *offsets = journal->offsets;
    PRINT_LINE(entry, "layout", journal->partial_bytes, offsets[0], offsets[1], offsets[2]);
}

static void print_state(FILE *entry, const rb_journal *journal, int64_t old_kept) {
    for (int64_t at = 0; at < journal->tasks.count; at++)
        PRINT_LINE(entry, "task", TASK(journal->tasks.items[at]));
    print_saved(entry, "kept", &journal->kept, old_kept);
    print_saved(entry, "draft", &journal->provisional, 0);
    const rb_run_totals *found = &journal->found;
    if (found->total > 0) PRINT_LINE(entry, "pairs", found->total);
    for (int kind = 0; kind < RB_JOURNAL_INVALID_KINDS; kind++)
        if (found->invalid[kind].rows > 0)
            PRINT_LINE(entry, "flaw", kind, found->invalid[kind].rows, found->invalid[kind].first);
}

static rb_status put_text(rb_context *ctx, const char *path, const char *mode, const char *text,
                          bool sync) {
    FILE *file = fopen(path, mode);
    if (!file) return rb_fail_writing(ctx, path);
    fprintf(file, "%send %s\n", text, rb_digest(text, strlen(text)).text);
    if (fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0))
        return rb_file_close(ctx, file, path);
    rb_status status = rb_fail_writing(ctx, path);
    fclose(file);
    return status;
}

/* A negative `old_kept` starts the journal, in a file that is empty. */
static rb_status put_entry(rb_context *ctx, const char *path, const rb_journal *journal,
                           int64_t old_kept, bool sync) {
    RB_SCOPED_MEMORY char *text = NULL;
    size_t length;
    FILE *entry = open_memstream(&text, &length);
    if (!entry) return rb_fail(ctx, "out of host memory");
    if (old_kept < 0) print_head(entry, journal);
    print_state(entry, journal, rb_max(old_kept, 0));
    RB_TRY(rb_file_close(ctx, entry, path));
    return put_text(ctx, path, old_kept < 0 ? "r+e" : "ae", text, sync);
}

rb_status rb_journal_write(rb_context *ctx, const char *partial_path, const rb_journal *journal,
                           bool sync) {
    rb_path path = rb_side_path_for(partial_path, RB_JOURNAL);
    rb_path next = rb_side_path_for(partial_path, RB_NEXT_JOURNAL);
    unlink(next.text);
    int created = rb_create_like(next.text, O_RDONLY | O_EXCL | O_CLOEXEC, partial_path);
    if (created < 0) return rb_fail_writing(ctx, next.text);
    close(created);
    RB_TRY(put_entry(ctx, next.text, journal, -1, sync));
    if (rename(next.text, path.text) != 0) return rb_fail_writing(ctx, path.text);
    return sync ? rb_sync_folder(ctx, partial_path) : RB_OK;
}

rb_status rb_journal_append(rb_context *ctx, const char *partial_path, const rb_journal *journal,
                            int64_t old_kept) {
    RB_TRY(rb_sync_folder(ctx, partial_path)); /* for the names of the entry's files */
    return put_entry(ctx, rb_side_path_for(partial_path, RB_JOURNAL).text, journal, old_kept, true);
}
