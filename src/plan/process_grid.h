/* The process grid. Its rows share out the result's rows, its columns the result's columns, and its
 * layers the summed dimension. Ranks fill it row by row and then layer by layer, so a grid row
 * tends to lie on one host. Any ranks that are left over stay idle. */
#pragma once

#include "base/text.h"

typedef struct {
    int rows, cols, layers;
} rb_grid;

/* As a request, zeros leave the choice to the planner, and one side may take every rank. */
enum { RB_EVERY_RANK = -1 };
#define RB_ANY_GRID ((rb_grid){0})
#define RB_ROWS_GRID ((rb_grid){RB_EVERY_RANK, 1, 1})
#define RB_INNER_GRID ((rb_grid){1, 1, RB_EVERY_RANK})

static inline int rb_grid_size(rb_grid grid) {
    return grid.rows * grid.cols * grid.layers;
}

static inline rb_text rb_grid_text(rb_grid grid) {
    return rb_text_of("%dx%dx%d", grid.rows, grid.cols, grid.layers);
}

typedef struct {
    int row, col, layer;
    bool is_idle;
} rb_coordinates;

static inline rb_coordinates rb_coordinates_of(rb_grid grid, int rank) {
    if (rank >= rb_grid_size(grid)) return (rb_coordinates){.is_idle = true};
    return (rb_coordinates){rank / grid.cols % grid.rows, rank % grid.cols,
                            rank / grid.cols / grid.rows};
}

/* Evenly spaced ranks that need the same pieces, or add up the same tiles. */
typedef struct {
    int first, stride, size;
    int own; /* the place among them of the rank that asked */
} rb_team;

static inline rb_team rb_team_around(int rank, int stride, int size) {
    int own = rank / stride % size;
    return (rb_team){rank - own * stride, stride, size, own};
}

/* Places count round the team, in either direction. */
static inline int rb_team_rank(rb_team team, int64_t place) {
    return team.first + team.stride * (int)((place % team.size + team.size) % team.size);
}
