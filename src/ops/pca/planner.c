#include "ops/pca/planner.h"

#include "ops/pca/buffers.h"
#include "ops/pca/lapack.h"

#include <math.h>

#define MOST_WIDTH (INT64_C(1) << 27) /* a row of doubles stays below cuBLAS's 2 GiB */
#define PIECE_BYTES (4 * RB_MIB)
#define CPU_STRIP_BYTES (8 * RB_MIB)   /* it stays in the cache between its two products */
#define GPU_STRIP_BYTES (256 * RB_MIB) /* its kernels outlast their launches */
#define LEAST_STRIP 256                /* rows, which make a product worth reading its sums */
#define WINDOW_BYTES (1 * RB_GIB)      /* of data that streams */
#define SEEK_BYTES 16e3                /* a guess: a read takes as long to start as these take */
#define USUAL_ITERATIONS 20.0          /* a guess: steep spectra take 5, and flat ones 60 */
#define NEGLIGIBLE_SECONDS 0.05

/* Measured on an H100 and its host. The rates are cubes of an eigenproblem's side a second. */
#define EIGEN_RATE 1e10 /* on one core */
#define GPU_EIGEN_RATE 1e12
#define LARGE_EIGEN_SIDE 3000 /* more cores gain LAPACK little below it */
#define GPU_EIGEN_ROW_SECONDS 12e-6
#define CUSOLVER_LOAD_SECONDS 0.09
#define CUSOLVER_LEAST_SECONDS 0.02 /* what it costs if other work hides that */

enum { MOST_BLOCKS = 12, LEAST_BLOCKS = 3, USUAL_CAPACITY = 512, MOST_HALVINGS = 24 };
enum { MOST_THIN_BLOCK = 256 };  /* more vectors pay for a strip of doubles, and cuBLAS */
enum { MOST_COMPONENTS = 7104 }; /* for which the least basis is within RB_MOST_LAPACK_SIDE */

/* Vectors beyond those that are wanted widen the gap on which convergence depends. */
static int64_t block_for(int64_t components) {
    return rb_round_up(components + rb_max(6, components / 2), 8);
}

static void measure(const rb_plan *whole, rb_pca_plan *plan) {
    const rb_job *job = whole->job;
    rb_arenas sizes = {0};
    rb_pca_lay_out(job, plan, true, &sizes, &(rb_pca_buffers){0});
    plan->device_bytes = sizes.device.used;
    plan->host_bytes =
        sizes.pinned.used + sizes.host.used + job->host_bytes + plan->matrix.source->held_bytes;
    if (!whole->resources.backend->is_host) return;
    /* OpenBLAS packs parts of the factors into buffers of its own. */
    int64_t packed = rb_min(plan->strip * plan->width * 8, 32 * RB_MIB * whole->resources.threads);
    plan->host_bytes += plan->device_bytes + packed;
}

static double eigen_seconds(const rb_plan *whole, const rb_pca_plan *plan, double side) {
    if (plan->solves_on_device) return side * GPU_EIGEN_ROW_SECONDS + pow(side, 3) / GPU_EIGEN_RATE;
    double speed_up = fmax(1, sqrt(whole->resources.threads) * fmin(1, side / LARGE_EIGEN_SIDE));
    return pow(side, 3) / (EIGEN_RATE * speed_up);
}

/* cuSOLVER loads while the data is read. A caller with arrays on the GPU is likely to come again.
 */
static double loading_seconds(const rb_pca_plan *plan, double reading) {
    if (!plan->solves_on_device) return 0;
    return fmax(CUSOLVER_LEAST_SECONDS, plan->is_in_place ? 0 : CUSOLVER_LOAD_SECONDS - reading);
}

static double reading_seconds(const rb_pca_plan *plan, int64_t rows) {
    const rb_source *source = plan->matrix.source;
    if (plan->is_in_place) return 0;
    double rate = source->compressed ? RB_INFLATE_RATE_PER_THREAD : RB_READ_RATE_PER_THREAD;
    double run = (double)rb_pca_stored_bytes(plan, plan->window) /
                 (plan->matrix.transposed ? (double)plan->width : 1);
    return (double)rb_pca_stored_bytes(plan, rows) * (1 + SEEK_BYTES / run) /
           fmin(rate * plan->readers, RB_MOST_READ_RATE);
}

static double estimate(const rb_plan *whole, const rb_pca_plan *plan) {
    const rb_rates *rates = &whole->resources.rates;
    int64_t rows = rb_tiling_part(plan->shares, 0).count;
    double strips = (double)rb_ceil_div(rows, plan->strip), reading = reading_seconds(plan, rows);
    double rereading = rb_pca_holds_all(plan) ? 0 : RB_REREADING_FACTOR * reading;
    double bytes = 8 * (double)plan->width * (double)(2 * plan->strip + plan->block);
    double strip_seconds = 2 * rates->call_seconds + bytes / rates->memory;
    double product = 2 * (double)rows * (double)plan->width * (double)plan->block / rates->f64;
    double pass = rereading + strips * strip_seconds + product;
    double seconds = reading + 2 * pass + loading_seconds(plan, reading);
    if (plan->solver == RB_DENSE_SOLVER) {
        rb_extent triangle = {plan->width, plan->width / 2 + 1, plan->strip};
        return seconds + rereading + eigen_seconds(whole, plan, (double)plan->width) +
               strips * rb_product_seconds(rates, rates->f64, triangle, bytes);
    }
    if (plan->solver == RB_NO_SOLVER) return seconds;
    /* A smaller basis restarts more often, and so converges more slowly. */
    double iterations = USUAL_ITERATIONS * (1 + 2 * (double)plan->block / (double)plan->capacity);
    rb_extent upkeep = {plan->block, plan->capacity, plan->width};
    return seconds +
           iterations * (pass + product + 4 * rb_product_seconds(rates, rates->f64, upkeep, 0) +
                         eigen_seconds(whole, plan, (double)plan->capacity / 2));
}

/* Krylov's choice depends on the data alone, so that any other run can take over its checkpoint.
 * It follows the stored rows, which are the fastest to read, unless that leaves long vectors. */
static bool has_sample_rows(const rb_job *job, rb_solver solver) {
    if (solver == RB_NO_SOLVER) return true;
    if (solver == RB_DENSE_SOLVER) return job->m >= job->k;
    return job->inputs[RB_A].transposed ? job->m > 8 * job->k : job->k <= 8 * job->m;
}

/* Shares end where chunks do, if those are small enough, and always at whole bytes of calls. */
static rb_tiling shares_of(const rb_pca_plan *plan, int ranks) {
    int64_t chunk = rb_operand_chunk(plan->matrix).rows;
    int64_t grain = 4 * chunk * ranks <= plan->length ? chunk : 1;
    return (rb_tiling){{0, plan->length}, rb_round_up(grain, 4), ranks};
}

/* Each halving takes about half of the memory that the plan is free to choose. */
static rb_pca_plan candidate(const rb_plan *whole, rb_solver solver, int halvings, bool holds_all) {
    const rb_job *job = whole->job;
    rb_pca_plan plan = {solver, has_sample_rows(job, solver), job->inputs[RB_A]};
    const rb_source *source = plan.matrix.source;
    bool is_host = whole->resources.backend->is_host;
    plan.matrix.transposed ^= !plan.has_sample_rows;
    plan.length = rb_operand_shape(plan.matrix).rows;
    plan.width = rb_operand_shape(plan.matrix).cols;
    plan.shares = shares_of(&plan, whole->ranks);
    plan.is_in_place = source->array.data && source->is_on_gpu != is_host;

    int64_t share = rb_round_up(rb_tiling_part(plan.shares, 0).count, 4);
    int64_t strip = (is_host ? CPU_STRIP_BYTES : GPU_STRIP_BYTES) / (8 * plan.width);
    strip = rb_min(rb_clamp(strip, LEAST_STRIP, RB_MIB), share) >> halvings;
    plan.strip = rb_round_up(rb_max(strip, 1), 4);
    int64_t window =
        rb_min(WINDOW_BYTES / rb_pca_stored_bytes(&plan, 4) * 4, share / 2) >> halvings;
    window = rb_round_down(window, window >= plan.shares.grain ? plan.shares.grain : 4);
    plan.window = holds_all || plan.is_in_place ? share : rb_max(window, plan.strip);

    plan.block = solver == RB_KRYLOV_SOLVER ? block_for(job->n) : job->n;
    int64_t blocks = rb_min(MOST_BLOCKS, USUAL_CAPACITY / plan.block) >> halvings / 2;
    plan.capacity = plan.block * rb_max(blocks, LEAST_BLOCKS);
    if (!is_host && plan.block <= MOST_THIN_BLOCK) {
        /* Its scores take a quarter of a strip's memory. */
        int64_t batch = rb_round_down(plan.strip * plan.width / (4 * plan.block), 4);
        plan.batch = rb_clamp(batch, plan.strip, plan.window);
    }
    int64_t data_bytes = rb_round_up(8 * share * plan.width, 4 * RB_KIB);
    plan.piece_bytes = rb_max(rb_min(PIECE_BYTES, data_bytes) >> halvings, 4 * RB_KIB + 8 * job->n);
    plan.readers =
        (int)rb_clamp(whole->resources.threads >> halvings / 2, 1, RB_MOST_COPYING_READERS);
    return plan;
}

static bool is_within_limits(const rb_pca_plan *plan) {
    return rb_pca_solved_side(plan) <= RB_MOST_LAPACK_SIDE && plan->width <= MOST_WIDTH;
}

/* The dense solver is the more accurate, so it wins where time does not matter. */
static double cost_of(const rb_pca_plan *plan) {
    return plan->seconds + (plan->solver == RB_KRYLOV_SOLVER ? NEGLIGIBLE_SECONDS : 0);
}

static void weigh(const rb_plan *whole, rb_pca_plan plan, rb_pca_plan *best, int64_t *least_bytes) {
    measure(whole, &plan);
    plan.seconds = estimate(whole, &plan);
    *least_bytes = rb_min(*least_bytes, rb_max(plan.host_bytes, plan.device_bytes));
    bool fits = plan.host_bytes <= whole->resources.host_bytes &&
                plan.device_bytes <= whole->resources.device_bytes;
    if (fits && cost_of(&plan) < cost_of(best)) *best = plan;
}

static void consider(const rb_plan *whole, rb_solver solver, rb_pca_plan *best,
                     int64_t *least_bytes) {
    for (int at = 0; at < 2 * MOST_HALVINGS; at++) {
        rb_pca_plan plan = candidate(whole, solver, at / 2, at % 2 == 0);
        if (!is_within_limits(&plan)) continue;
        weigh(whole, plan, best, least_bytes);
        plan.solves_on_device =
            !whole->resources.backend->is_host && rb_pca_solved_side(&plan) >= RB_LEAST_DEVICE_SIDE;
        if (plan.solves_on_device) weigh(whole, plan, best, least_bytes);
    }
}

rb_status rb_pca_plan_make(const rb_plan *whole, rb_pca_plan *plan) {
    const rb_job *job = whole->job;
    rb_solver asked = rb_pca_of(job)->solver;
    int64_t least_bytes = INT64_MAX;
    *plan = (rb_pca_plan){.seconds = INFINITY};
    if (asked == RB_ANY_SOLVER) consider(whole, RB_DENSE_SOLVER, plan, &least_bytes);
    consider(whole, asked == RB_ANY_SOLVER ? RB_KRYLOV_SOLVER : asked, plan, &least_bytes);
    if (isfinite(plan->seconds)) return RB_OK;
    if (least_bytes < INT64_MAX)
        return rb_fail(
            job->ctx,
            "%s of memory for each rank is too little for this job; the least that will do is "
            "--memory %" PRId64 "K, if that much is free",
            rb_bytes_text(rb_plan_budget(whole)).text, rb_ceil_div(least_bytes, RB_KIB));
    if (asked == RB_DENSE_SOLVER)
        return rb_fail(job->ctx, "--solver dense takes a short side of up to %d; leave it out",
                       RB_MOST_LAPACK_SIDE);
    return rb_fail(
        job->ctx,
        "pca finds up to %d components of large data, and takes vectors of up to %" PRId64
        " entries",
        MOST_COMPONENTS, MOST_WIDTH);
}

rb_status rb_pca_fill_plan(rb_plan *whole) {
    rb_pca_plan plan;
    RB_TRY(rb_pca_plan_make(whole, &plan));
    whole->grid =
        plan.has_sample_rows ? (rb_grid){whole->ranks, 1, 1} : (rb_grid){1, 1, whole->ranks};
    whole->tile_cost.method = RB_BLAS;
    whole->host_bytes = plan.host_bytes;
    whole->device_bytes = plan.device_bytes;
    return RB_OK;
}

void rb_pca_print_plan(const rb_plan *whole, FILE *out) {
    rb_pca_plan plan;
    if (rb_pca_plan_make(whole, &plan) != RB_OK) return; /* rb_pca_fill_plan() has made it before */
    fprintf(
        out, "%s (%s), each with up to %s\n", rb_count_text(whole->ranks, "rank").text,
        whole->resources.backend->name,
        rb_count_text(rb_tiling_part(plan.shares, 0).count, plan.has_sample_rows ? "row" : "column")
            .text);
    if (plan.solver == RB_DENSE_SOLVER)
        fprintf(out, "  solver  dense, on a matrix with a side of %" PRId64 "\n", plan.width);
    if (plan.solver == RB_KRYLOV_SOLVER)
        fprintf(out,
                "  solver  krylov, with %" PRId64 " vectors in a block and %" PRId64
                " in the basis\n",
                plan.block, plan.capacity);
    if (plan.solver != RB_NO_SOLVER)
        fprintf(out, "  library %s, for eigenpairs\n",
                plan.solves_on_device ? "cuSOLVER" : "LAPACK");
    fprintf(out, "  input   %s\n",
            rb_pca_holds_all(&plan) ? "read once, and held" : "read in each pass");
    fprintf(out, "  memory  %s on the host", rb_bytes_text(plan.host_bytes).text);
    if (!whole->resources.backend->is_host)
        fprintf(out, ", and %s on the GPU", rb_bytes_text(plan.device_bytes).text);
    fputc('\n', out);
}
