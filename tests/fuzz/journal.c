/* Seals any text as the entries of a journal. What can be read must come back the same after it
 * has been written again. */
#include "input.h"

#include "base/digest.h"
#include "io/store/journal.h"

#include <stdio.h>
#include <string.h>

static rb_text folder, partial;

static void remove_folder(void) {
    rb_side_files_remove(partial.text);
    rmdir(folder.text);
}

static void make_folder(void) {
    folder = rb_text_of("/dev/shm/rowblock-fuzz-XXXXXX");
    demand(mkdtemp(folder.text) && atexit(remove_folder) == 0);
    partial = rb_text_of("%s/out.partial", folder.text);
    FILE *saved = fopen(rb_side_path_of(partial.text, (rb_side_id){0, 0}).text, "we");
    demand(saved && fputs("saved work", saved) >= 0 && fclose(saved) == 0);
}

/* Each $ ends an entry. */
static void write_sealed(const char *text, size_t size) {
    FILE *file = fopen(rb_side_path_for(partial.text, RB_JOURNAL).text, "we");
    demand(file);
    for (const char *end; (end = memchr(text, '$', size)); size -= end + 1 - text, text = end + 1) {
        fwrite(text, 1, end - text, file);
        fprintf(file, "end %s\n", rb_digest(text, end - text).text);
    }
    demand(fwrite(text, 1, size, file) == size && fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!folder.text[0]) make_folder();
    write_sealed((const char *)data, size);
    rb_journal first, second = {0};
    bool is_found;
    if (rb_journal_read(test_context(), partial.text, &first, &is_found) == RB_OK && is_found) {
        demand(rb_journal_write(test_context(), partial.text, &first, false) == RB_OK);
        demand(rb_journal_read(test_context(), partial.text, &second, &is_found) == RB_OK &&
               is_found);
        demand(second.signature.count == first.signature.count &&
               second.kept.count == first.kept.count &&
               second.provisional.count == first.provisional.count &&
               second.tasks.count == first.tasks.count && second.found.total == first.found.total);
    }
    rb_journal_free(&first);
    rb_journal_free(&second);
    return 0;
}
