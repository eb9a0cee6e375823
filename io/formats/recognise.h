/* Tells what a file is by its content. */
#pragma once

#include "base/status.h"

typedef enum { RB_HDF5, RB_NPY, RB_BED, RB_TEXT } rb_format;

/* Any other file is refused: by name where we know it, and with a way to convert it. */
rb_status rb_recognise(const char *path, rb_format *format);

/* The same, where text would be in `encoding` if that is not NULL, and so may hold any bytes. */
rb_status rb_recognise_encoded(const char *path, const char *encoding, rb_format *format);

/* Gives the very command that imports the file. */
rb_status rb_refuse_text(const char *path);
