/* What a kind of processor can do, as one table. Buffers in, buffers out: no files and no MPI.
 *
 * Work is queued in streams, which run side by side. A thread calls start() on a stream, queues
 * work, and calls finish() to wait for it. The arithmetic entries all use the compute stream. Every
 * product is c = a * transpose(b): `a` and `b` both have the summed dimension as columns. */
#pragma once

#include "base/status.h"
#include "base/sum.h"
#include "base/view.h"
#include "kernels/complex_parts.h"
#include "kernels/kinship.h"
#include "kernels/slices.h"

typedef struct rb_backend rb_backend;
typedef struct rb_search_table rb_search_table; /* search.h */
typedef struct rb_join_table rb_join_table;     /* join.h */
typedef struct rb_code_table rb_code_table;     /* codes.h */
typedef struct rb_tree_table rb_tree_table;     /* tree.h */

typedef enum {
    RB_STREAM_UPLOAD,
    RB_STREAM_COMPUTE,
    RB_STREAM_DOWNLOAD,
    RB_STREAM_EXCHANGE, /* of inputs between ranks */
    RB_STREAM_SUMS,     /* between ranks */
    RB_STREAM_ADDING,   /* of those sums */
    RB_STREAM_ARRAYS,   /* to and from matrices that lie on the device; any thread may copy on it */
    RB_STREAMS
} rb_stream;

/* Rough speeds. They steer the planner and never change a result. */
typedef struct {
    double f32, f64, int8;         /* operations a second in a large matrix product */
    double direct_f32, direct_f64; /* the same in the direct kernel */
    double filter;                 /* and in the filter; 0 if the device has none */
    double memory, link;           /* bytes a second, on the device and from the host */
    double call_seconds;           /* the fixed cost of one step */
    double edge;         /* a product with a side of n entries runs n / (n + edge) times as fast */
    bool fuses_residues; /* as the table's entry of that name is likely to say */
} rb_rates;

typedef struct {
    int index; /* among the GPUs that this process can see */
    int major, minor;
    int64_t memory_bytes;
    rb_rates rates;
    char name[96], uuid[48];
} rb_gpu;

enum { RB_MOST_GPUS = 32 };

typedef struct {
    int count;
    rb_gpu gpus[RB_MOST_GPUS];
} rb_gpu_list;

typedef enum { RB_DEVICE_MEMORY, RB_PINNED_MEMORY, RB_HOST_MEMORY, RB_MEMORY_KINDS } rb_memory_kind;

/* See allocation.h. */
typedef struct {
    rb_memory_kind kind;
    void *memory;
    int64_t bytes;
    bool is_pinned, is_borrowed;
} rb_allocation;

typedef struct {
    rb_context *ctx;
    const rb_backend *backend;
    int gpu, threads;
    bool expects_gemm; /* a hint, to load the library early */
    void *state;       /* the back end's own */
    rb_allocation kept[RB_MEMORY_KINDS];
    bool is_pedantic; /* the process lets cuBLAS cut corners, so each handle must forbid that */
} rb_device;

/* The shape of a thread block; x runs along the columns. */
typedef struct {
    int x, y;
} rb_threads;

enum { RB_MOST_BLOCK_THREADS = 1024 }; /* on every CUDA GPU */

/* to[i][j] = (from[i][j] - row_means[i]) * col_scales[j] * scale, in float64. NULL leaves a part
 * out. */
typedef struct {
    const rb_sum *row_means;
    const double *col_scales;
    double scale;

    /* Before that, entries are prepared for a metric. There are statistics for each row of `from`,
     * or for each column if it is transposed. */
    rb_preparation preparation;
    const rb_row_stats *stats;
    bool is_transposed;

    const double *call_values; /* or genotypes are replaced: three values for each column */
    double padding;            /* what `to` gets beyond `from` */
} rb_adjustment;

#define RB_AS_IS ((rb_adjustment){.scale = 1})

/* A metric, and what its steps and its finish may read. */
typedef struct {
    rb_metric metric;
    double p;
    int64_t depth; /* of all the panels together */
    const rb_row_stats *a_stats, *b_stats;
} rb_formula;

/* One step for each pair of entries, in the order of the depth. */
typedef struct {
    rb_formula formula;
    rb_view a, b; /* depth x rows of c, depth x columns of c; padded to `direct_padding` */
    rb_view c;
    rb_view others;   /* like c, for a metric's second sums; no data if there is only one panel */
    bool first, last; /* of the panels that sum into c; the last one turns sums into values */
    bool lower_only;  /* entries above the diagonal may be skipped */
    bool is_split;    /* a and b have two lines for each entry, as rb_row_word() gives them */
    rb_threads block; /* zeros for the tuned one */
    bool has_truths;  /* a and b are from pack_truths() */
} rb_direct;

/* Memory for mending Euclidean sums that overflowed or underflowed; see rescue.h. */
typedef struct {
    rb_view carry; /* shaped like c; no data when a single panel is both first and last */
    uint8_t *a_marks, *b_marks;
} rb_rescue;

/* A symmetric matrix on the host, row-major with no gaps, of which only the lower triangle is read.
 * Its rows become the eigenvectors. */
typedef struct {
    double *matrix;
    int64_t side;
    double *values;
    double *work; /* on the host, and at least as large as the matrix */
    rb_view room; /* on the device: one row of rb_eigensolver_room() doubles */
} rb_eigenproblem;

/* Plans are made with no GPU to ask, so this is measured: cuSOLVER 12.0 wants four matrices
 * besides the one that it is given, and little more. */
static inline int64_t rb_eigensolver_room(int64_t side) {
    return 5 * side * side + side * side / 8 + RB_MIB;
}

/* Which thread of which block an entry belongs to. */
typedef struct {
    rb_threads block, thread;
    int64_t offset;
} rb_owner;

struct rb_backend {
    const char *name;
    bool is_host; /* its memory is the host's */
    rb_shape direct_padding;
    const rb_search_table *search;
    const rb_join_table *join;
    const rb_tree_table *tree;
    const rb_code_table *codes; /* NULL if it has none */

    /* The device. `device` comes with all but its state set; close() accepts a failed open. */
    rb_status (*open)(rb_device *device);
    rb_status (*close)(rb_device *device);
    /* Loads the code for products of one type, so that the first real call is like any other. */
    rb_status (*load_gemm)(rb_device *device, rb_type type);
    rb_status (*load_kernels)(rb_device *device);
    rb_status (*load_complex)(rb_device *device);
    rb_status (*load_planes)(rb_device *device);
    rb_status (*load_metric)(rb_device *device, rb_metric metric, rb_type sum_type);

    /* Memory. */
    rb_status (*free_bytes)(rb_device *device, int64_t *bytes);
    rb_status (*allocate)(rb_device *device, int64_t bytes, void **memory);
    rb_status (*release)(rb_device *device, void *memory);
    rb_status (*pin)(rb_device *device, void *host, int64_t bytes);
    rb_status (*unpin)(rb_device *device, void *host);

    /* Streams. For the compute stream, finish() tells how long it was busy since start(). */
    rb_status (*start)(rb_device *device, rb_stream which);
    rb_status (*finish)(rb_device *device, rb_stream which, double *seconds);
    /* Between row-major views, each on the host or the device. The host's side is free to use, or
     * ready to read, on return. */
    rb_status (*copy)(rb_device *device, rb_stream which, rb_view to, rb_view from);
    /* A GPU's: waits for somebody's cudaStream_t, or with NULL for all streams. */
    rb_status (*synchronize)(rb_device *device, void *stream);
    void *(*native_stream)(rb_device *device, rb_stream which); /* a cudaStream_t, for NCCL */

    /* Brackets a stretch of the calling thread's time for a profiler. NULL if there is none. */
    void (*push_range)(const char *name);
    void (*pop_range)(void);

    /* Entry by entry. What is written is always row-major. */
    rb_status (*convert)(rb_device *device, rb_view to, rb_view from, rb_adjustment adjustment);
    rb_status (*mirror)(rb_device *device, rb_view square); /* the lower triangle onto the upper */
    /* Adds row-major views, in RB_STREAM_ADDING. With `as_sums` they are one row, in which each two
     * doubles are an rb_sum. */
    rb_status (*add)(rb_device *device, rb_view to, rb_view from, bool as_sums);
    rb_status (*add_row_sums)(rb_device *device, rb_view from, rb_sum *sums, bool first);
    /* The largest rb_int8_magnitude(), ready on return. */
    rb_status (*int8_range)(rb_device *device, rb_view from, int *largest);

    /* Genotypes. Unpacking uses the upload stream, and takes a `to` of either orientation. */
    rb_status (*unpack)(rb_device *device, rb_view to, const uint8_t *packed);
    /* `planes` stacks RB_PLANES of them. `calls` is row-major i8, negative where one is missing. */
    rb_status (*make_planes)(rb_device *device, rb_view planes, rb_view calls);
    rb_status (*multiply_bits)(rb_device *device, const rb_bit_product *call);
    rb_status (*divide)(rb_device *device, const rb_division *division);

    /* Rows, made ready for a metric. */
    rb_status (*find_row_stats)(rb_device *device, const rb_stats_pass *pass);
    /* Of the entries less `centre`, which has one for each column and the rows' type, or is NULL.
     */
    rb_status (*add_squares)(rb_device *device, rb_view rows, const void *centre,
                             rb_row_stats *stats, bool first);
    /* Column i of the f64 `to` becomes the words of row i, and any part beyond them zeros. */
    rb_status (*pack_words)(rb_device *device, rb_view to, rb_view rows, bool is_split);

    /* Optional. The same with a bit for each entry, set unless that is 0. It also does
     * add_squares() for those bits, and tells whether all numbers were 0 or 1. */
    rb_status (*pack_truths)(rb_device *device, rb_view to, rb_view rows, rb_row_stats *stats,
                             bool first, bool *is_binary);

    /* Products in c's own type, f32 or f64. */
    rb_status (*gemm)(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate);
    rb_status (*naive)(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate,
                       rb_threads block);
    rb_status (*direct)(rb_device *device, const rb_direct *call);
    /* Turns the products of `dot` into the formula's values; see angles.h. */
    rb_status (*finish_angles)(rb_device *device, const rb_direct *call);
    rb_status (*rescue)(rb_device *device, const rb_direct *call, const rb_rescue *memory);

    /* Products by int8 digits; see digits.h. Sides and strides are multiples of RB_INT8_ALIGNMENT.
     * `digits` and `sums` stack one matrix for each digit, the least significant on top. What is
     * sliced is x times its column's weight, or `by_call` one of the column's three weights. With a
     * column stride of 0, one column of sums serves all of c. */
    rb_status (*make_digits)(rb_device *device, rb_view digits, rb_view x, const int64_t *weights,
                             bool by_call);
    rb_status (*gemm_int8)(rb_device *device, rb_view sums, rb_view a, rb_view b);
    rb_status (*combine)(rb_device *device, rb_view c, rb_view sums, int digits, double unit,
                         bool accumulate);

    /* Around the products of slices; see slices.h. */
    rb_status (*find_ranges)(rb_device *device, const rb_factor *factor, rb_row_range *ranges);
    rb_status (*make_slices)(rb_device *device, const rb_slice_call *call);
    rb_status (*rebuild)(rb_device *device, const rb_rebuilding *call);
    /* Optional, and only where the first says so: all products of residues and then rebuild(), with
     * the call's sums as mere room. */
    bool (*fuses_residues)(const rb_device *device);
    rb_status (*multiply_residues)(rb_device *device, const rb_rebuilding *call, rb_stack a,
                                   rb_stack b);

    /* Around a complex product; see complex_parts.h. No other kernel takes complex views. */
    rb_status (*split)(rb_device *device, const rb_complex_copy *call);
    rb_status (*fold)(rb_device *device, const rb_folding *call);
    rb_status (*adjoint)(rb_device *device, const rb_complex_copy *call);

    /* A GPU's. The first starts to load the library beside other work, and uses the room until one
     * of the others has returned. The last gives ascending values, ready on return. If the library
     * is missing or wants more room, it leaves the problem as it was. */
    rb_status (*load_eigensolver)(rb_device *device, int64_t side, rb_view room);
    void (*await_eigensolver)(rb_device *device);
    rb_status (*solve_eigenproblem)(rb_device *device, const rb_eigenproblem *problem,
                                    bool *is_solved);

    /* Fills a row-major table, for teaching: who would compute each entry of a matrix. */
    rb_status (*owners)(rb_device *device, rb_owner *table, rb_shape shape, rb_threads block);
};

extern const rb_backend rb_backend_cpu;
rb_rates rb_cpu_rates(int threads);
const char *rb_cpu_library(void);

/* OpenBLAS's pthreads build spins on every core for the program's first tenth of a second, which
 * makes other work several times slower. Its threads come back for a product. */
void rb_cpu_end_idle_threads(void);

/* These variables let cuBLAS round float32 to 10 bits, or emulate either type in others. Its other
 * variables only tune the emulation. */
#define RB_CUBLAS_SWITCHES                                                                         \
    "NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"

/* The calling thread's CUcontext, which selects its GPU; or NULL. Neither call starts CUDA. */
void *rb_cuda_thread_context(void);
void rb_cuda_set_thread_context(void *context);

/* NULL in a build without CUDA. */
const rb_backend *rb_backend_cuda(void);
const char *rb_cuda_library(void);

/* The list is empty where there is no GPU or no driver, and `why_none` says which. A GPU that is
 * there but does not answer is a failure. */
rb_status rb_cuda_list_gpus(rb_context *ctx, rb_gpu_list *list, const char **why_none);

/* One copy in a stream of its own, start to finish. */
static inline rb_status rb_device_copy(rb_device *device, rb_stream which, rb_view to,
                                       rb_view from) {
    double seconds;
    RB_TRY(device->backend->start(device, which));
    RB_TRY(device->backend->copy(device, which, to, from));
    return device->backend->finish(device, which, &seconds);
}
