/* The stages of the pipeline. Private to the engine. */
#pragma once

#include "engine/pipeline.h"

/* `number` tells the threads of one stage apart. */
typedef rb_status rb_stage(rb_pipeline *pipeline, int number);
rb_stage rb_stage_read, rb_stage_load, rb_stage_compute, rb_stage_sum, rb_stage_unload,
    rb_stage_write, rb_stage_sync, rb_stage_store_on_device, rb_stage_touch;

/* The threads that touch the pages of a result in the host's memory. */
enum { RB_MOST_TOUCHERS = 8 };
int rb_touchers_of(const rb_pipeline *pipeline);
