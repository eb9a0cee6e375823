/* Products on cuBLAS. It is column-major, so we ask it for transpose(c) = b * transpose(a). */
#include "kernels/cuda/blas_library.h"

#define WORKSPACE_BYTES (32 * RB_MIB) /* what cuBLAS recommends for Hopper */

static rb_status check(cublasStatus_t status, const char *call) {
    if (status == CUBLAS_STATUS_SUCCESS) return RB_OK;
    return rb_fail("cuBLAS error in %.*s: %s; %s", (int)strcspn(call, "("), call,
                   rb_cublas.cublasGetStatusString(status),
                   status == CUBLAS_STATUS_ALLOC_FAILED
                       ? "lower --memory, or put fewer ranks on each GPU"
                       : "check the GPU with nvidia-smi, or use --backend cpu");
}

#define BLAS_TRY(call) RB_TRY(check(rb_cublas.call, #call))

static rb_status open_blas(rb_device *device) {
    rb_cuda_state *state = rb_cuda(device);
    if (state->blas) return RB_OK;
    RB_TRY(rb_cublas_load());
    RB_CUDA_TRY(cudaMalloc(&state->blas_workspace, WORKSPACE_BYTES));
    BLAS_TRY(cublasLtCreate(&state->blas_lt));
    BLAS_TRY(cublasCreate(&state->blas));
    BLAS_TRY(cublasSetStream(state->blas, rb_cuda_compute_stream(device)));
    BLAS_TRY(cublasSetWorkspace(state->blas, state->blas_workspace, WORKSPACE_BYTES));
    return RB_OK;
}

rb_status rb_cuda_close_blas(rb_device *device) {
    rb_cuda_state *state = rb_cuda(device);
    if (state->blas) BLAS_TRY(cublasDestroy(state->blas));
    if (state->blas_lt) BLAS_TRY(cublasLtDestroy(state->blas_lt));
    RB_CUDA_TRY(cudaFree(state->blas_workspace));
    return RB_OK;
}

static int leading(rb_view view) {
    return (int)(rb_view_is_row_major(view) ? view.row_stride : view.col_stride);
}

rb_status rb_cuda_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate) {
    RB_TRY(open_blas(device));
    cublasHandle_t blas = rb_cuda(device)->blas;
    cublasOperation_t turn_b = rb_view_is_row_major(b) ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t turn_a = rb_view_is_row_major(a) ? CUBLAS_OP_N : CUBLAS_OP_T;
    int m = (int)c.cols, n = (int)c.rows, k = (int)a.cols;
    if (c.type == RB_F32)
        BLAS_TRY(cublasSgemm(blas, turn_b, turn_a, m, n, k, &(float){1}, b.data, leading(b), a.data,
                             leading(a), &(float){accumulate ? 1 : 0}, c.data, leading(c)));
    else
        BLAS_TRY(cublasDgemm(blas, turn_b, turn_a, m, n, k, &(double){1}, b.data, leading(b),
                             a.data, leading(a), &(double){accumulate ? 1 : 0}, c.data,
                             leading(c)));
    return RB_OK;
}

/* A product in cuBLASLt's terms. */
typedef struct {
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t a, b, c;
} description;

static rb_status describe_matrix(cublasLtMatrixLayout_t layout, rb_view view) {
    static const cudaDataType types[RB_TYPES] = {
        [RB_I8] = CUDA_R_8I, [RB_I32] = CUDA_R_32I, [RB_F32] = CUDA_R_32F, [RB_F64] = CUDA_R_64F};
    BLAS_TRY(cublasLtMatrixLayoutInit_internal(layout, sizeof *layout, types[view.type], view.cols,
                                               view.rows, view.row_stride));
    return RB_OK;
}

/* All three are row-major, which is the only way that the tensor cores take int8. */
static rb_status describe(description *all, rb_view c, rb_view a, rb_view b) {
    static const struct {
        cublasComputeType_t sums;
        cudaDataType scale;
    } types[RB_TYPES] = {[RB_I32] = {CUBLAS_COMPUTE_32I, CUDA_R_32I},
                         [RB_F32] = {CUBLAS_COMPUTE_32F, CUDA_R_32F},
                         [RB_F64] = {CUBLAS_COMPUTE_64F, CUDA_R_64F}};
    const cublasOperation_t turn = CUBLAS_OP_T;
    BLAS_TRY(cublasLtMatmulDescInit_internal(&all->product, sizeof all->product, types[c.type].sums,
                                             types[c.type].scale));
    BLAS_TRY(cublasLtMatmulDescSetAttribute(&all->product, CUBLASLT_MATMUL_DESC_TRANSA, &turn,
                                            sizeof turn));
    RB_TRY(describe_matrix(&all->a, a));
    RB_TRY(describe_matrix(&all->b, b));
    return describe_matrix(&all->c, c);
}

rb_status rb_cuda_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b) {
    RB_TRY(open_blas(device));
    rb_cuda_state *state = rb_cuda(device);
    description all;
    RB_TRY(describe(&all, sums, a, b));
    BLAS_TRY(cublasLtMatmul(state->blas_lt, &all.product, &(int32_t){1}, b.data, &all.b, a.data,
                            &all.a, &(int32_t){0}, sums.data, &all.c, sums.data, &all.c, NULL,
                            state->blas_workspace, WORKSPACE_BYTES,
                            rb_cuda_compute_stream(device)));
    return RB_OK;
}

/* cuBLAS loads a family of kernels when it first considers them, which takes up to 150 ms. A small
 * real product loads what all calls share, and a question about a large one loads the rest. */
enum { REHEARSAL_SIDE = 512, LARGE_SIDE = 8192 };

static rb_status rehearse(rb_device *device, rb_view x, rb_view c) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    RB_CUDA_TRY(cudaMemsetAsync(x.data, 0, rb_view_bytes(x), stream));
    RB_TRY(x.type == RB_I8 ? rb_cuda_gemm_int8(device, c, x, x)
                           : rb_cuda_gemm(device, c, x, rb_view_turned(x), false));
    RB_CUDA_TRY(cudaStreamSynchronize(stream));

    x = rb_view_dense(NULL, x.type, LARGE_SIDE, LARGE_SIDE);
    description all;
    RB_TRY(describe(&all, rb_view_dense(NULL, c.type, LARGE_SIDE, LARGE_SIDE), x, x));
    cublasLtMatmulPreferenceOpaque_t preference;
    BLAS_TRY(cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference));
    cublasLtMatmulHeuristicResult_t best;
    int found;
    BLAS_TRY(cublasLtMatmulAlgoGetHeuristic(rb_cuda(device)->blas_lt, &all.product, &all.b, &all.a,
                                            &all.c, &all.c, &preference, 1, &best, &found));
    return RB_OK;
}

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type) {
    rb_view x = rb_view_dense(NULL, type, REHEARSAL_SIDE, REHEARSAL_SIDE), c = x;
    if (type == RB_I8) c.type = RB_I32;
    RB_CUDA_TRY(cudaSetDevice(device->gpu));
    RB_CUDA_TRY(cudaMalloc(&x.data, rb_view_bytes(x) + rb_view_bytes(c)));
    c.data = (char *)x.data + rb_view_bytes(x);
    rb_status status = rehearse(device, x, c);
    cudaError_t freed = cudaFree(x.data);
    return status != RB_OK ? status : rb_cuda_check(freed, "cudaFree");
}
