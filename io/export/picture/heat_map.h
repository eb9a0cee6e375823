/* Draws a source as a heat map, with a colour bar. */
#pragma once

#include "io/source.h"

#include <stdio.h>

/* As a PNG. The caller checks the stream for errors. */
rb_status rb_heat_map_write(const rb_source *source, FILE *file);
