/* The cost model: how long a plan should take. It only has to rank plans. */
#ifndef RB_ENGINE_FORECAST_H
#define RB_ENGINE_FORECAST_H

#include "engine/plan.h"

rb_forecast rb_forecast_of(const rb_plan *plan);

/* How many times the plan reads and decodes an input, on average. */
double rb_forecast_passes(const rb_plan *plan, rb_input input);

#endif
