/* NVIDIA's libraries, loaded on demand. Linking to them would add a tenth of a second to every
 * start, --help and CPU runs included, and the driver's may not be there at all. */
#pragma once

#include "base/status.h"

typedef struct {
    const char *symbol;
    void *pointer; /* to the function pointer that gets its address */
} rb_library_call;

/* For a list of calls as an X macro: a struct's member, and the rb_library_call that fills it. The
 * name passes through two macros, since NVIDIA's headers rename some calls. */
#define RB_LIBRARY_POINTER(name) __typeof__(name) *(name);
#define RB_LIBRARY_SYMBOL(symbol) #symbol
#define RB_LIBRARY_CALL(calls, name) {RB_LIBRARY_SYMBOL(name), &(calls).name},

/* Any thread may call it, any number of times. `calls` ends with zeros. */
rb_status rb_library_load(rb_context *ctx, const char *title, const char *file,
                          const rb_library_call *calls);
