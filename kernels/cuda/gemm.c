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

static rb_status describe(cublasLtMatrixLayout_t layout, rb_view view) {
    cudaDataType type = view.type == RB_I8 ? CUDA_R_8I : CUDA_R_32I;
    BLAS_TRY(cublasLtMatrixLayoutInit_internal(layout, sizeof *layout, type, view.cols, view.rows,
                                               view.row_stride));
    return RB_OK;
}

rb_status rb_cuda_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b) {
    RB_TRY(open_blas(device));
    rb_cuda_state *state = rb_cuda(device);
    const cublasOperation_t turn = CUBLAS_OP_T; /* the tensor cores take int8 in no other layout */
    cublasLtMatmulDescOpaque_t product;
    BLAS_TRY(
        cublasLtMatmulDescInit_internal(&product, sizeof product, CUBLAS_COMPUTE_32I, CUDA_R_32I));
    BLAS_TRY(
        cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_TRANSA, &turn, sizeof turn));
    cublasLtMatrixLayoutOpaque_t a_layout, b_layout, sums_layout;
    RB_TRY(describe(&a_layout, a));
    RB_TRY(describe(&b_layout, b));
    RB_TRY(describe(&sums_layout, sums));
    BLAS_TRY(cublasLtMatmul(state->blas_lt, &product, &(int32_t){1}, b.data, &b_layout, a.data,
                            &a_layout, &(int32_t){0}, sums.data, &sums_layout, sums.data,
                            &sums_layout, NULL, state->blas_workspace, WORKSPACE_BYTES,
                            rb_cuda_compute_stream(device)));
    return RB_OK;
}

/* cuBLAS loads a family of kernels when it first needs one, which takes up to 150 ms. This product
 * is just large enough to need the family that large ones use, and takes under a millisecond. */
enum { REHEARSAL_SIDE = 2048, REHEARSAL_ROW_BYTES = 16384 };

static rb_status rehearse(rb_device *device, rb_view x, rb_view c) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    rb_view transposed = rb_view_transposed(rb_view_dense(x.data, x.type, x.cols, x.rows));
    RB_CUDA_TRY(cudaMemsetAsync(x.data, 0, rb_view_bytes(x), stream));
    RB_TRY(x.type == RB_I8 ? rb_cuda_gemm_int8(device, c, x, x)
                           : rb_cuda_gemm(device, c, x, transposed, false));
    RB_CUDA_TRY(cudaStreamSynchronize(stream));
    return RB_OK;
}

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type) {
    rb_view x = rb_view_dense(NULL, type, REHEARSAL_SIDE, REHEARSAL_ROW_BYTES / rb_type_size(type));
    rb_view c = rb_view_dense(NULL, type == RB_I8 ? RB_I32 : type, REHEARSAL_SIDE, REHEARSAL_SIDE);
    RB_CUDA_TRY(cudaSetDevice(device->gpu));
    if (type == RB_I8) RB_TRY(rb_cuda_load_slices());
    RB_CUDA_TRY(cudaMalloc(&x.data, rb_view_bytes(x) + rb_view_bytes(c)));
    c.data = (char *)x.data + rb_view_bytes(x);
    rb_status status = rehearse(device, x, c);
    cudaError_t freed = cudaFree(x.data);
    return status != RB_OK ? status : rb_cuda_check(freed, "cudaFree");
}
