/* Which GPU, and how many cores, each rank of a node gets. Plain functions of plain data. */
#pragma once

#include "base/text.h"
#include "kernels/backend.h"

#include <sched.h>

/* From --gpu. Node rank r takes entry r, and the list repeats if it is short. */
typedef struct {
    int count;
    int indices[RB_MOST_GPUS];
} rb_gpu_request;

/* `visible[r]` is what node rank r can see, at least one GPU; `chosen[r]` gets a place in that
 * list. GPUs are told apart by UUID, since under Slurm each rank may see its own as device 0.
 * Without a request, each rank takes the least loaded GPU that it can see, and of those the
 * fastest. */
rb_status rb_bind_gpus(rb_context *ctx, const rb_gpu_list *visible, int ranks,
                       const rb_gpu_request *request, int *chosen);

/* CUDA shows a process only the first of the MIG slices that CUDA_VISIBLE_DEVICES lists. This gives
 * the entry for one rank of the node, or an empty text if the list is not one of slices. */
rb_text rb_mig_slice_for(const char *visible_devices, int node_rank);

/* The ranks that use the same GPU as `rank`, itself included. */
int rb_gpu_sharers(const rb_gpu_list *visible, int ranks, const int *chosen, int rank);

/* A rank's share of the cores, at least 1. Each core is split among the ranks that may run on
 * it. */
int rb_fair_threads(const cpu_set_t *allowed, int ranks, int rank);
