/* The kinds of value that options take. */
#include "cli/options.h"

#include "io/text/lines.h"
#include "kernels/tile.h"
#include "mpi/binding.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

rb_status rb_fail_value(const rb_option *option, const char *text, const char *what) {
    return rb_fail_usage(rb_process, "%s takes %s, not '%s'", option->name, what, text);
}

rb_status rb_parse_flag(const rb_option *option, const char *text) {
    (void)text;
    *(bool *)option->target = true;
    return RB_OK;
}

rb_status rb_parse_quiet(const rb_option *option, const char *text) {
    (void)option, (void)text;
    rb_log_at_most(RB_LOG_WARNINGS);
    return RB_OK;
}

rb_status rb_parse_path(const rb_option *option, const char *text) {
    *(const char **)option->target = text;
    return text[0] ? RB_OK : rb_fail_value(option, text, "the name of a file");
}

rb_status rb_parse_real(const rb_option *option, const char *text) {
    double *value = option->target;
    if (rb_is_real(text, value) && isfinite(*value)) return RB_OK;
    return rb_fail_value(option, text, "a finite number");
}

static rb_status parse_up_to(const rb_option *option, const char *text, int most) {
    int64_t count;
    if (!rb_is_whole(text, 1, most, &count))
        return rb_fail_value(option, text, rb_text_of("a whole number from 1 to %d", most).text);
    *(int *)option->target = (int)count;
    return RB_OK;
}

rb_status rb_parse_count(const rb_option *option, const char *text) {
    return parse_up_to(option, text, 1 << 20);
}

rb_status rb_parse_threads(const rb_option *option, const char *text) {
    return parse_up_to(option, text, RB_MOST_THREADS);
}

rb_status rb_parse_size(const rb_option *option, const char *text) {
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = strtod(text, &unit);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += 1 + (strcasecmp(unit + 1, "iB") == 0);
    }
    if (!(bytes >= 1 && bytes < 0x1p62) || (*unit && strcasecmp(unit, "B") != 0))
        return rb_fail_value(option, text, "a size such as 512M or 8G");
    *(int64_t *)option->target = (int64_t)bytes;
    return RB_OK;
}

rb_status rb_parse_choice(const rb_option *option, const char *text) {
    return rb_choose(rb_process, option->name, option->value, text, option->target);
}

rb_status rb_parse_word(const rb_option *option, const char *text) {
    *(const char **)option->target = text;
    return RB_OK;
}

rb_status rb_parse_matrix(const rb_option *option, const char *text) {
    *(rb_matrix *)option->target = rb_file(text);
    return text[0] ? RB_OK : rb_fail_value(option, text, "the name of a file");
}

rb_status rb_parse_type(const rb_option *option, const char *text) {
    return rb_choose_type(rb_process, option->name, option->value, text, option->target);
}

rb_status rb_parse_block(const rb_option *option, const char *text) {
    const char *rest = text;
    int64_t x, y;
    if (!rb_scan_whole(&rest, 1, INT32_MAX, &x) || !rb_scan_word(&rest, ",") ||
        !rb_scan_whole(&rest, 1, INT32_MAX, &y) || *rest)
        return rb_fail_value(option, text, "two whole numbers above 0, such as 16,16");
    if (x * y > RB_MOST_BLOCK_THREADS)
        return rb_fail_usage(rb_process,
                             "--block %s has %" PRId64 " threads, but a GPU launches at most %d in "
                             "a block; try 16,16 or 32,32",
                             text, x * y, RB_MOST_BLOCK_THREADS);
    memcpy(option->target, (int[]){(int)x, (int)y}, 2 * sizeof(int));
    return RB_OK;
}

rb_status rb_parse_gpus(const rb_option *option, const char *text) {
    rb_gpu_request *request = option->target;
    const char *rest = text;
    int64_t index;
    for (request->count = 0;
         request->count < RB_MOST_GPUS && rb_scan_whole(&rest, 0, INT32_MAX, &index);) {
        request->indices[request->count++] = (int)index;
        if (!*rest) return RB_OK;
        if (!rb_scan_word(&rest, ",")) break;
    }
    return rb_fail_value(option, text,
                         rb_text_of("up to %d device numbers, such as 0,1,3", RB_MOST_GPUS).text);
}

rb_status rb_parse_encoding(const rb_option *option, const char *text) {
    *(const char **)option->target = text;
    return rb_check_encoding(rb_process, text);
}
