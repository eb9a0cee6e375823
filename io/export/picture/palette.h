/* Colour scales whose steps look equal: each moves at a steady pace through the Oklab space. */
#pragma once

#include "io/export/picture/canvas.h"

/* `place` runs from 0 to 1. */
rb_colour rb_sequential_colour(double place); /* dark violet, by blue and green, to pale yellow */
rb_colour rb_diverging_colour(double place);  /* blue, by near white, to red */

#define RB_NAN_COLOUR ((rb_colour){255, 0, 255}) /* far from both */
