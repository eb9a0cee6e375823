/* What --dry-run prints. */
#pragma once

#include "engine/prediction.h"
#include "mpi/exchange.h"

/* How a job would run on one count of ranks. */
typedef struct {
    rb_plan plan;
    rb_placement placement;
    rb_transport transport;
    rb_prediction prediction;
} rb_forecast;

/* One plan in full. */
void rb_print_plan(FILE *out, const rb_forecast *forecast);

/* A table, with a line for each plan. */
void rb_print_forecasts(FILE *out, const rb_forecast *forecasts, int count);
