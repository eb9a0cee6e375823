/* How the pieces of the inputs reach a rank, in order. This is plain data, like the schedule, and
 * each thread that takes part walks a copy of its own.
 *
 * What a step must load is split into pieces of whole chunks, along the file's slow axis. The team
 * that needs them takes them in groups, with one piece for each member to read. In shift s of a
 * group, each member sends its piece to the member s places on, and receives from the one s places
 * back. So every link is busy in both directions, and a rank needs only a few buffers. */
#pragma once

#include "plan/schedule.h"

typedef struct {
    enum { RB_OWN_PIECE, RB_SHIFT, RB_END_OF_STEP } kind;
    const rb_panel_place *place; /* until the next delivery */

    /* Blocks of the input's source. In a shift, either may be empty. */
    rb_block own, received;
    int to, from;

    int64_t own_number; /* among the pieces that this rank reads */
} rb_delivery;

typedef struct {
    rb_schedule schedule;
    rb_step step;
    int input; /* RB_INPUTS between two steps */
    rb_team team;
    rb_pieces pieces;
    int64_t group, shift;     /* the group's first piece, and the next shift */
    int64_t dealt[RB_INPUTS]; /* pieces of earlier steps, so that the reading goes round */
    int64_t own_pieces;
} rb_deliveries;

rb_deliveries rb_deliveries_of(const rb_plan *plan, int rank);

/* False once there are no more. */
bool rb_deliveries_next(rb_deliveries *self, rb_delivery *delivery);

/* A piece as it is read and sent: in its stored type and orientation. */
rb_view rb_piece_in_transit(const rb_source *source, rb_block piece, void *memory);
