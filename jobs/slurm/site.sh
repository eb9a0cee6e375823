# shellcheck shell=bash disable=SC2034
# All that differs from one cluster to the next. Edit it here, or put your own lines in
# ~/.config/rowblock/site.sh, or in the file that ROWBLOCK_SITE names, which are read after it.

# For every job, such as (--partition=gpu --account=lab7 --time=04:00:00).
sbatch_options=()

# Added for the job that stitches an array. It takes no GPU, so it may need (--partition=cpu).
stitch_options=()

# A rank for each GPU of a node, and its share of the cores.
ranks_per_node=4
cores_per_rank=4

# How the site hands out GPUs: --gpus-per-task=1, or --gpus-per-node=4. Empty for none.
# Either way each rank sees all the job's GPUs on its node, as NCCL needs, and takes one of them.
gpu_option=--gpus-per-task=1

# cuda, cpu or auto.
backend=cuda

# srun or mpirun, with any options, such as (srun --mpi=pmix).
launcher=(srun)

# Empty for the rowblock that these scripts came with, or else the one on the PATH.
rowblock=

# A job that has been put back in the queue this often gives up.
most_requeues=100

# Runs in the job, before the ranks start.
load_modules() {
    : # module load cuda openmpi hdf5 openblas
}
