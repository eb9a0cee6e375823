/* Gives each rank its device, its threads and its share of memory. */
#pragma once

#include "mpi/binding.h"
#include "mpi/exchange.h"

typedef enum { RB_BACKEND_AUTO, RB_BACKEND_CUDA, RB_BACKEND_CPU } rb_backend_choice;
#define RB_BACKEND_NAMES "auto|cuda|cpu"

enum { RB_MOST_THREADS = 1024 };

typedef struct rb_placement_options {
    rb_backend_choice backend;
    rb_gpu_request gpus;
    int threads; /* 0 for a fair share */
    bool expects_gemm;
    const rb_gpu *card; /* for a dry run: a GPU to plan for, in place of this host; or NULL */

    /* What the environment says. */
    const char *expected_gpu; /* why this rank should have a GPU, for messages; or NULL */
    int64_t granted_bytes;    /* Slurm's memory grant for this host, or 0 */
    bool has_launcher;
    bool is_pedantic; /* see rb_device */
} rb_placement_options;

typedef struct rb_placement {
    rb_device device;
    rb_gpu gpu;      /* on the CUDA back end */
    int gpu_sharers; /* ranks on this rank's GPU */
    int cores;       /* that this rank may run on */
    int node_ranks, node_cores, visible_gpus;
    bool any_gpu_shared;
    int64_t granted_bytes;
    int64_t host_free, device_free; /* when it was last asked; 0 before */
} rb_placement;

/* Collective. Chooses and opens this rank's device, sets ctx->placement, and logs anything
 * surprising about the choice. One that is open stays. With a card it opens nothing, and each rank
 * has a host to itself. */
rb_status rb_placement_open(rb_context *ctx, const rb_placement_options *options);
rb_status rb_placement_close(rb_context *ctx);

/* For a dry run: changes the shares to those of a job of `ranks` ranks. They run on this host if it
 * could plausibly hold them, unless `on_cluster`, and otherwise on hosts like it, with one rank for
 * each GPU. */
void rb_placement_simulate(rb_placement *placement, const rb_placement_options *options, int ranks,
                           bool on_cluster);

/* Whether it stands for a card that is not there. */
bool rb_placement_is_card(const rb_placement *placement);

/* Whether NCCL is built in, and each rank has a GPU of its own. A card is taken to have NCCL. */
bool rb_nccl_suits(const rb_placement *placement);

/* Bytes a second, and one rank's FLOP/s; 0 where unknown. */
typedef struct {
    double link;        /* into one rank */
    double read, write; /* of the whole file system */
    double compute;
} rb_cluster;

static inline bool rb_cluster_is_stated(rb_cluster cluster) {
    return cluster.link + cluster.read + cluster.write + cluster.compute > 0;
}

/* The resources that every rank has. They are the same on all ranks, so all make the same plan. */
typedef struct {
    const rb_backend *backend;
    rb_rates rates;
    int threads;
    int64_t host_bytes, device_bytes;
    double checkpoint_seconds; /* --checkpoint, or 0 for no limit; the caller sets it */
    rb_cluster cluster;        /* the caller sets this too */
    bool has_result_on_device; /* and this */
    int ranks_per_host;
    bool suits_nccl;
    rb_cuda_support mpi_cuda;
} rb_resources;

/* Collective. The memory is the context's cap, or a fair share of what is free if that is less.
 * Asking what is free takes longer than a small job, so `is_small` accepts an earlier answer. */
rb_status rb_placement_resources(rb_context *ctx, bool is_small, rb_resources *resources);
