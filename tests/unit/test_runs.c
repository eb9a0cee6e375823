/* Sorts shuffled batches through a buffer of a few dozen records. */
#include "check.h"

#include "io/store/runs.h"

#include <unistd.h>

enum { RECORDS = 30000, ROW_LENGTH = 100 };

typedef struct {
    int64_t row, col, payload;
} record;

/* Deals the records out to batches, each of which is then sorted. */
static void add_in_batches(rb_runs *runs, int64_t batches, int64_t stretch) {
    static int64_t batch_of[RECORDS];
    static record batch[RECORDS];
    for (int64_t at = 0; at < RECORDS; at++)
        batch_of[at] = at % stretch == 0 ? draw(0, batches - 1) : batch_of[at - 1];
    for (int64_t number = 0; number < batches; number++) {
        int64_t count = 0;
        for (int64_t at = 0; at < RECORDS; at++)
            if (batch_of[at] == number)
                batch[count++] = (record){at / ROW_LENGTH, at % ROW_LENGTH, -at};
        if (count > 0)
            CHECK(rb_runs_add(runs, batch, count) == RB_OK && rb_runs_compact(runs) == RB_OK);
        CHECK(runs->count <= 3 * RB_FAN_IN);
    }
}

int main(void) {
    static record buffer[3 * (RB_FAN_IN + 1)], sorted[RECORDS];
    const int64_t batch_counts[] = {1, 2, RB_FAN_IN, RB_FAN_IN + 1, 300, 1000};
    int descriptor;
    rb_span places[RB_COUNT(batch_counts)];
    CHECK(rb_scratch_file(test_context(), "out.h5", &descriptor) == RB_OK);
    rb_runs runs =
        rb_runs_in(test_context(), descriptor, "out.h5", sizeof(record), buffer, sizeof buffer);
    for (int trial = 0; trial < RB_COUNT(places); trial++) {
        add_in_batches(&runs, batch_counts[trial], trial % 2 ? 1 : 11);
        CHECK(rb_runs_finish(&runs, &places[trial]) == RB_OK);
    }
    for (int trial = 0; trial < RB_COUNT(places); trial++) {
        CHECK(places[trial].count == RECORDS);
        CHECK(rb_runs_read(&runs, places[trial], sorted) == RB_OK);
        for (int64_t at = 0; at < RECORDS; at++)
            CHECK(sorted[at].row * ROW_LENGTH + sorted[at].col == at && sorted[at].payload == -at);
    }
    close(descriptor);
    return 0;
}
