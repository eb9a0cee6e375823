/* When each phase of a rank was at work. Waiting is never counted, and threads that work on one
 * phase at the same time count once. Any thread may call these. */
#pragma once

#include "kernels/backend.h"
#include "mpi/world.h"

#include <pthread.h>

typedef enum {
    RB_PHASE_READ,
    RB_PHASE_UPLOAD,
    RB_PHASE_EXCHANGE,
    RB_PHASE_COMPUTE,
    RB_PHASE_COMBINE, /* on the host: an operation's epilogue, or a sink's sorting */
    RB_PHASE_DOWNLOAD,
    RB_PHASE_WRITE,
    RB_PHASES
} rb_phase;

/* As the report gives them: reading ends on the device, and writing starts there. */
typedef struct {
    double total, startup, read, compute, exchange, write;
} rb_seconds;

typedef struct {
    int workers;
    double since, total;
} rb_stopwatch;

typedef struct {
    rb_phase phase;
    double start, end;
} rb_interval;

typedef struct {
    const rb_backend *backend;
    pthread_mutex_t lock;
    rb_stopwatch phases[RB_PHASES], reading, writing;
    double started;  /* the context */
    double ready;    /* when the first kernel could have started */
    double lateness; /* of this process, after the first of the job */

    rb_interval *intervals;
    int64_t interval_count, latest[RB_PHASES]; /* the latter count from 1 */
} rb_timeline;

rb_timeline rb_timeline_of(const rb_device *device, bool keeps_intervals);
void rb_timeline_free(rb_timeline *timeline);

/* Collective. Gives all ranks one origin of time, whatever the clocks of their hosts say. */
void rb_timeline_align(rb_timeline *timeline, const rb_world *world);

void rb_timeline_enter(rb_timeline *timeline, rb_phase phase);

/* Gives `status` back, so that it can wrap the call that it times. */
rb_status rb_timeline_leave(rb_timeline *timeline, rb_phase phase, rb_status status);

/* For a phase of one thread, whose length the device's own clock has measured. */
void rb_timeline_leave_after(rb_timeline *timeline, rb_phase phase, double seconds);

rb_seconds rb_timeline_seconds(const rb_timeline *timeline);

/* Collective. Writes every rank's intervals in the Trace Event format, which Perfetto opens. */
rb_status rb_timeline_write(const rb_timeline *timeline, const rb_world *world, const char *path);
bool rb_is_start_of_timeline(const char *text);
