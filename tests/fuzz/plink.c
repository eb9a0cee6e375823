/* Reads any bytes as a .bim and as a .fam, which must agree on the lines and their first fields. */
#include "input.h"

#include "io/plink_text.h"

#include <string.h>

static void compare(const rb_stretches *stretches, rb_names *names) {
    for (int64_t at = 0, line = 0; at < stretches->chromosomes.count; at++)
        for (const char *name; line < stretches->ends[at]; line++)
            demand(names->get(names, line, &name) == RB_OK &&
                   strcmp(name, stretches->chromosomes.items[at]) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rb_text path = as_file(data, size);
    rb_stretches stretches = {0};
    int64_t samples;
    rb_status status = rb_read_bim(path.text, &stretches);
    demand(rb_count_fam(path.text, &samples) == status);
    if (status == RB_OK) {
        rb_names *names = NULL;
        demand(samples == stretches.variants &&
               rb_plink_names(path.text, RB_FAMILY_FIELD, samples, &names) == RB_OK);
        compare(&stretches, names);
        rb_names_close(names);
    }
    rb_stretches_free(&stretches);
    return 0;
}
