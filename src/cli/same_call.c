#include "cli/same_call.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/process.h"

typedef RB_LIST_OF(char) words; /* each ends with a zero */

/* How many arguments, from this one on, make an option in which ranks may differ. */
static int own_option_length(const char *argument, bool may_have_gpus) {
    static const char *const names[] = {"--memory", "--threads", "--gpu"};
    size_t length = strcspn(argument, "=");
    for (int i = 0; i < RB_COUNT(names) - !may_have_gpus; i++)
        if (strlen(names[i]) == length && strncmp(argument, names[i], length) == 0)
            return argument[length] ? 1 : 2;
    return strcmp(argument, "--quiet") == 0;
}

static rb_status list_shared_words(char *const *arguments, int count, bool may_have_gpus,
                                   words *shared) {
    bool options_ended = false;
    for (int at = 0, own; at < count; at += own ? own : 1) {
        options_ended |= strcmp(arguments[at], "--") == 0;
        own = options_ended ? 0 : own_option_length(arguments[at], may_have_gpus);
        if (!own)
            RB_TRY(rb_list_extend(rb_process, shared, arguments[at],
                                  (int64_t)strlen(arguments[at]) + 1));
    }
    return RB_OK;
}

/* The word at `start`, with the one before it, which is often its option's name. */
static rb_word excerpt(const words *list, int64_t before, int64_t start) {
    rb_word shown = {""};
    if (start >= list->count) return (rb_word){"nothing more"};
    rb_append(shown.text, sizeof shown.text, "'%.300s%s%.300s'",
              before < start ? list->items + before : "", before < start ? " " : "",
              list->items + start);
    return shown;
}

static rb_status compare(const words *mine, const words *first) {
    int64_t before = 0, at = 0;
    while (at < mine->count && at < first->count &&
           strcmp(mine->items + at, first->items + at) == 0) {
        before = at;
        at += (int64_t)strlen(mine->items + at) + 1;
    }
    if (at == mine->count && at == first->count) return RB_OK;
    return rb_fail_usage(rb_process,
                         "its command line has %s where that of rank 0 has %s; give all ranks the "
                         "same one, but for --gpu, --threads and --memory",
                         excerpt(mine, before, at).text, excerpt(first, before, at).text);
}

rb_status rb_check_same_call(const rb_world *world, char *const *arguments, int count,
                             bool may_have_gpus) {
    RB_SCOPED_LIST words mine = {0}, first = {0};
    RB_TRY(rb_world_agree(world, list_shared_words(arguments, count, may_have_gpus, &mine)));
    RB_TRY(rb_world_gather_lists(world, world->rank == 0 ? mine.any : (rb_list){0}, 1, &first.any));
    return rb_world_agree(world, compare(&mine, &first));
}
