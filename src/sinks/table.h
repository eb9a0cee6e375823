/* The sinks. */
#pragma once

#include "job/sink.h"

/* Those that an option of pairwise chooses: X(name, what --help calls its value, help). */
#define RB_FOR_EACH_SINK(X)                                                                        \
    X(condensed, NULL, "only the pairs i < j, as SciPy's pdist")                                   \
    X(top, "K", "each row's K nearest (within R, if given), to /index and /distance")              \
    X(clusters, NULL, "with --within: each row's connected component, to /cluster")                \
    X(bins, "LO:HI:N", "a histogram of the distances, to /counts and /edges")                      \
    X(count, NULL, "print only how many pairs there are")

#define RB_DECLARE_SINK(name, ...) extern const rb_sink rb_sink_##name;
RB_FOR_EACH_SINK(RB_DECLARE_SINK)

/* Those that an operation has by default: every value, or a list of the pairs that it selects. */
extern const rb_sink rb_sink_matrix, rb_sink_pairs;
