/* What a run prints: the plan beforehand, and the summary and the JSON report afterwards. */
#pragma once

#include "engine/prediction.h"
#include "engine/sub_jobs.h"
#include "mpi/host.h"

typedef struct {
    char host[72], device[160];
    rb_processors processors;
    rb_tally tally;
    rb_seconds seconds;
} rb_rank_report;

typedef struct {
    const rb_plan *plan;
    rb_transport transport;
    const rb_rank_report *ranks;
    rb_workload workload; /* the work that was left when the run started */
    int64_t total;        /* of a job with no datasets */
    bool is_predicted;
} rb_report;

/* "cpu", or the GPU's number, name and UUID. */
void rb_describe_device(const rb_placement *placement, char *text, size_t capacity);

typedef struct {
    const char *name;
    double seconds;
} rb_named_phase;

rb_named_phase rb_longest_phase(const rb_seconds *seconds);

/* For --dry-run. `prediction` may be NULL. */
void rb_print_plan(FILE *out, const rb_plan *plan, rb_transport transport,
                   const rb_placement *placement, const rb_prediction *prediction);

void rb_report_summarise(const rb_report *report, const char *output_path, const rb_result *result);

/* "/D (3 x 4 f32)", and so on for each dataset. */
void rb_describe_result(const rb_result *result, char *text, size_t capacity);
rb_status rb_report_write(const rb_report *report, const char *path);
bool rb_is_start_of_report(const char *text);

/* For --dry-run: the report that a run would give, if all ranks were like `model`. Without a
 * prediction, the times are the planner's. */
rb_status rb_report_predict(const rb_plan *plan, rb_transport transport, rb_rank_report model,
                            const rb_prediction *prediction, const char *path);
