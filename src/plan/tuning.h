/* The numbers that steer the planner and its cost model, each with its origin. None changes a
 * result. "Measured" means on one host with an H100 and 16 Xeon cores, with files in the page
 * cache. The speeds of devices are in kernels/gpu_rates.h, and a kernel's own costs stand beside
 * it. So do the numbers of an operation that plans its own passes, at the top of its planner. */
#pragma once

#include "base/common.h"

/* clang-format off */
/*      name                          value            origin */

/* Files, in bytes a second and in seconds. */
#define RB_READ_RATE_PER_THREAD       3e9           /* measured */
#define RB_INFLATE_RATE_PER_THREAD    0.4e9         /* measured */
#define RB_MOST_READ_RATE             30e9          /* measured: the memory bus is full */
#define RB_MOST_COPYING_READERS       12            /* measured: enough to fill the bus */
#define RB_READ_CALL_SECONDS          0.7e-6        /* measured */
#define RB_WRITE_CALL_SECONDS         1.8e-6        /* measured */
#define RB_USUAL_WRITE_RATE           3e9           /* measured */
#define RB_SAVING_RATE                1e9           /* a guess, for a disk that is synced */

/* Hosts and ranks. */
#define RB_FAULT_RATE_PER_THREAD      1.5e9         /* measured: touching new memory */
#define RB_USUAL_LINK_RATE            5e9           /* measured: MPI within a host */
#define RB_NVLINK_RATE                396e9         /* published, between H100s on one host */
#define RB_TRANSFER_SECONDS           100e-6        /* a guess: two threads wake for each transfer */
#define RB_QUEUED_BYTES               (32 * RB_KIB) /* on the mock cluster: inputs ahead of sums */
#define RB_MPI_START_SECONDS          0.3           /* measured: Open MPI on one host */
#define RB_NCCL_WORTHWHILE_BYTES      (2 * RB_GIB)  /* what MPI moves while NCCL starts */
#define RB_CONTENTION_ON_HOST         0.8           /* fitted: stages that share the cores */
#define RB_CONTENTION_BESIDE_GPU      0.05          /* fitted */

/* The choice of a grid. */
#define RB_MOST_IDLE_SHARE            (1.0 / 7)     /* a choice: seven ranks may work as 3 x 2 */
#define RB_MOST_EXTRA_TRAFFIC         1.205         /* a choice: others want the network too */
#define RB_NEGLIGIBLE_SECONDS         200e-6        /* a choice: for less, take the simpler grid */
#define RB_TYPICAL_TILE_SIDE          8192          /* at which a kernel's rate is taken */
#define RB_FEW_LAYERS                 4             /* with more, a whole tile is under 1.25 shares */
#define RB_LEAST_BAND_ROWS            128           /* a choice: a mirror image's rows take 1 KiB */
#define RB_GRIDS_TO_PLAN              3             /* a choice: each takes a search for tiles */

/* Tiles and pieces. */
#define RB_SEARCH_SECONDS             1e-3          /* measured: about what a search for them takes */
#define RB_HOPELESS_FACTOR            1.15          /* a choice: a worse score ends the search */
#define RB_AMPLE_MEMORY_FACTOR        6             /* int8 slices take up to three times as much */
#define RB_SMALL_JOB_BYTES            (4 * RB_MIB)  /* a choice: it fits whatever else has run */
#define RB_MOST_KEPT_BYTES            (64 * RB_MIB) /* holds the pinned buffers of any usual plan */
#define RB_KEPT_IN_BUDGET             64            /* a choice: what is kept hardly adds to a cap */
#define RB_LEAST_TILE_SIDE            32            /* with less, a job would never end */
#define RB_MOST_ROOMY_PASSES          16            /* a choice: they only trim what is not loaded */
#define RB_LEAST_DEPTH                64            /* with less, a job would never end */
#define RB_LEAST_PIECE_BYTES          4096          /* a page */
#define RB_PIECE_BYTES                (2 * RB_MIB)  /* measured: it stays in the cache */
#define RB_SHARED_PIECE_BYTES         (8 * RB_MIB)  /* measured: each exchange has a fixed cost */
#define RB_LEAST_SHARED_PIECE_BYTES   (32 * RB_KIB) /* likewise */
#define RB_PIECES_IN_BUDGET           64            /* a choice, which leaves the memory to tiles */
#define RB_LARGE_ROW_STATE_BYTES      1024          /* beyond it, a stripe may be one row */
#define RB_MOST_UNEVENNESS            1.07          /* a choice: the largest stripe over the mean */
#define RB_DIAGONAL_TILE_SHARE        (9.0 / 16)    /* eight strips cover 36 of its 64 squares */

/* What a plan's score adds to its time. */
#define RB_COMPUTE_WEIGHT             3.0           /* a choice: others may want the device */
#define RB_READ_WEIGHT                0.5           /* a choice: and the file system */
#define RB_IDLE_WEIGHT                1.0           /* a choice: as likely to show as not */
#define RB_REREADING_FACTOR           20.0          /* a real disk against the page cache, roughly */
#define RB_REREADING_SECONDS          4.0           /* a choice: small jobs never read twice */
#define RB_LAST_RESORT_FACTOR         1e9           /* a choice: --kernel holds wherever it can */
#define RB_MOST_PASSES_IF_ALONE       8.0           /* a choice: neighbours each read their borders */
#define RB_LONG_STEP_SECONDS          1.5           /* a stop must fit its 4 s of grace */
#define RB_STEPS_PER_CHECKPOINT       8.0           /* a choice: a checkpoint waits for a step */
#define RB_SHORTEST_STEP_SECONDS      0.05          /* however short the checkpoint is */
#define RB_LONG_STEP_PENALTY          (1.0 / 80)    /* a choice: it only breaks near ties */
/* clang-format on */
