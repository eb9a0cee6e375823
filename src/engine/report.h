/* What a run prints: the summary and the JSON report. */
#pragma once

#include "engine/sub_jobs.h"
#include "mpi/host.h"

#include <jansson.h>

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

/* This rank's host, processors and device, with no tally and no times. */
rb_rank_report rb_describe_rank(const rb_world *world, const rb_placement *placement);

typedef struct {
    const char *name;
    double seconds;
} rb_named_phase;

rb_named_phase rb_longest_phase(const rb_seconds *seconds);

void rb_report_summarise(const rb_report *report, const char *output_path, const rb_result *result);

/* "/D (3 x 4 f32)", and so on for each dataset. */
void rb_describe_result(const rb_result *result, char *text, size_t capacity);

json_t *rb_report_as_json(const rb_report *report); /* the caller frees it */
rb_status rb_json_write(rb_context *ctx, const json_t *json, const char *path);
rb_status rb_report_write(const rb_report *report, const char *path);
bool rb_is_start_of_report(const char *text); /* or of a list of them */
