#include "sinks/bins/edges.h"

void rb_bin_edges(const rb_bins *bins, rb_view edges) {
    for (int number = 0; number <= bins->count; number++) {
        double edge = rb_bin_edge(bins, number);
        if (number == bins->count) edge = nextafter(edge, INFINITY); /* the last bin is closed */
        if (edges.type == RB_F32 && (float)edge < edge) edge = nextafterf((float)edge, INFINITY);
        rb_view_set(edges, 0, number, edge);
    }
}
