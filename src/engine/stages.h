/* The stages of the pipeline. Private to the engine. */
#pragma once

#include "engine/pipeline.h"

/* `number` tells the readers apart. */
typedef rb_status rb_stage(rb_pipeline *pipeline, int number);
rb_stage rb_stage_read, rb_stage_load, rb_stage_compute, rb_stage_sum, rb_stage_unload,
    rb_stage_write, rb_stage_sync, rb_stage_store_on_device;
