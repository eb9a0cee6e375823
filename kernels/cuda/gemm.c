/* Products on cuBLAS. It is column-major, so we ask it for transpose(c) = b * transpose(a). */
#include "kernels/cuda/cuda.h"

#include "base/context.h"
#include "base/text.h"
#include "kernels/cuda/library.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdlib.h>

#define WORKSPACE_BYTES (32 * RB_MIB) /* what cuBLAS recommends for Hopper */

#define FOR_EACH_CALL(X)                                                                           \
    X(cublasCreate)                                                                                \
    X(cublasDestroy)                                                                               \
    X(cublasDgemm)                                                                                 \
    X(cublasGetStatusString)                                                                       \
    X(cublasSetMathMode)                                                                           \
    X(cublasSetStream)                                                                             \
    X(cublasSetWorkspace)                                                                          \
    X(cublasSgemm)                                                                                 \
    X(cublasLtCreate)                                                                              \
    X(cublasLtDestroy)                                                                             \
    X(cublasLtMatmul)                                                                              \
    X(cublasLtMatmulDescCreate)                                                                    \
    X(cublasLtMatmulDescDestroy)                                                                   \
    X(cublasLtMatmulDescSetAttribute)                                                              \
    X(cublasLtMatrixLayoutCreate)                                                                  \
    X(cublasLtMatrixLayoutDestroy)

struct rb_cublas {
    cublasHandle_t handle;
    cublasLtHandle_t lt_handle;
    void *workspace;
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
};

/* Loading cuBLAS brings cuBLASLt along. */
static rb_status load_calls(rb_context *ctx, rb_cublas *blas) {
#define CALL(name) RB_LIBRARY_CALL(*blas, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    return rb_library_load(ctx, "cuBLAS", rb_text_of("libcublas.so.%d", CUBLAS_VER_MAJOR).text,
                           calls);
}

void *rb_cuda_preload_blas(void *unused) {
    rb_context unheard; /* the first product reports any failure */
    rb_context_start(&unheard);
    (void)load_calls(&unheard, &(rb_cublas){0});
    return unused;
}

static rb_status check(rb_context *ctx, const rb_cublas *blas, cublasStatus_t status,
                       const char *call) {
    if (status == CUBLAS_STATUS_SUCCESS) return RB_OK;
    return rb_fail(ctx, "cuBLAS error in %.*s: %s; %s", (int)strcspn(call, "("), call,
                   blas->cublasGetStatusString(status),
                   status == CUBLAS_STATUS_ALLOC_FAILED
                       ? "lower --memory, or put fewer ranks on each GPU"
                       : "check the GPU with nvidia-smi, or use --backend cpu");
}

#define BLAS_TRY(ctx, call) RB_TRY(check(ctx, blas, blas->call, #call))

static rb_status open_blas(rb_device *device) {
    rb_cuda_state *state = rb_cuda(device);
    if (!state->blas) state->blas = calloc(1, sizeof *state->blas);
    rb_cublas *blas = state->blas;
    if (!blas) return rb_fail(device->ctx, "out of host memory");
    if (blas->handle) return RB_OK;
    RB_TRY(load_calls(device->ctx, blas));
    if (!blas->workspace) RB_CUDA_TRY(device->ctx, cudaMalloc(&blas->workspace, WORKSPACE_BYTES));
    if (!blas->lt_handle) BLAS_TRY(device->ctx, cublasLtCreate(&blas->lt_handle));
    BLAS_TRY(device->ctx, cublasCreate(&blas->handle));
    if (device->is_pedantic)
        BLAS_TRY(device->ctx, cublasSetMathMode(blas->handle, CUBLAS_PEDANTIC_MATH));
    BLAS_TRY(device->ctx, cublasSetStream(blas->handle, rb_cuda_compute_stream(device)));
    BLAS_TRY(device->ctx, cublasSetWorkspace(blas->handle, blas->workspace, WORKSPACE_BYTES));
    return RB_OK;
}

rb_status rb_cuda_close_blas(rb_context *ctx, const rb_cublas *blas) {
    if (blas->handle) BLAS_TRY(ctx, cublasDestroy(blas->handle));
    if (blas->lt_handle) BLAS_TRY(ctx, cublasLtDestroy(blas->lt_handle));
    RB_CUDA_TRY(ctx, cudaFree(blas->workspace));
    return RB_OK;
}

static int leading(rb_view view) {
    return (int)(rb_view_is_row_major(view) ? view.row_stride : view.col_stride);
}

rb_status rb_cuda_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate) {
    RB_TRY(open_blas(device));
    const rb_cublas *blas = rb_cuda(device)->blas;
    cublasOperation_t turn_b = rb_view_is_row_major(b) ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t turn_a = rb_view_is_row_major(a) ? CUBLAS_OP_N : CUBLAS_OP_T;
    int m = (int)c.cols, n = (int)c.rows, k = (int)a.cols;
    if (c.type == RB_F32)
        BLAS_TRY(device->ctx,
                 cublasSgemm(blas->handle, turn_b, turn_a, m, n, k, &(float){1}, b.data, leading(b),
                             a.data, leading(a), &(float){accumulate ? 1 : 0}, c.data, leading(c)));
    else
        BLAS_TRY(device->ctx, cublasDgemm(blas->handle, turn_b, turn_a, m, n, k, &(double){1},
                                          b.data, leading(b), a.data, leading(a),
                                          &(double){accumulate ? 1 : 0}, c.data, leading(c)));
    return RB_OK;
}

/* What cuBLASLt is told of a product. Each is NULL until it is created. */
typedef struct {
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t a, b, sums;
} descriptors;

static rb_status describe(rb_context *ctx, const rb_cublas *blas, rb_view view,
                          cublasLtMatrixLayout_t *layout) {
    cudaDataType type = view.type == RB_I8 ? CUDA_R_8I : CUDA_R_32I;
    BLAS_TRY(ctx, cublasLtMatrixLayoutCreate(layout, type, view.cols, view.rows, view.row_stride));
    return RB_OK;
}

static rb_status multiply_int8(rb_device *device, descriptors *made, rb_view sums, rb_view a,
                               rb_view b) {
    const rb_cublas *blas = rb_cuda(device)->blas;
    const cublasOperation_t turn = CUBLAS_OP_T; /* the tensor cores take int8 in no other layout */
    BLAS_TRY(device->ctx, cublasLtMatmulDescCreate(&made->product, CUBLAS_COMPUTE_32I, CUDA_R_32I));
    BLAS_TRY(device->ctx, cublasLtMatmulDescSetAttribute(made->product, CUBLASLT_MATMUL_DESC_TRANSA,
                                                         &turn, sizeof turn));
    RB_TRY(describe(device->ctx, blas, a, &made->a));
    RB_TRY(describe(device->ctx, blas, b, &made->b));
    RB_TRY(describe(device->ctx, blas, sums, &made->sums));
    BLAS_TRY(device->ctx, cublasLtMatmul(blas->lt_handle, made->product, &(int32_t){1}, b.data,
                                         made->b, a.data, made->a, &(int32_t){0}, sums.data,
                                         made->sums, sums.data, made->sums, NULL, blas->workspace,
                                         WORKSPACE_BYTES, rb_cuda_compute_stream(device)));
    return RB_OK;
}

rb_status rb_cuda_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b) {
    RB_TRY(open_blas(device));
    const rb_cublas *blas = rb_cuda(device)->blas;
    descriptors made = {0};
    rb_status status = multiply_int8(device, &made, sums, a, b);
    /* Descriptors are host memory, which a product no longer needs once it is queued. */
    if (made.product) blas->cublasLtMatmulDescDestroy(made.product);
    if (made.a) blas->cublasLtMatrixLayoutDestroy(made.a);
    if (made.b) blas->cublasLtMatrixLayoutDestroy(made.b);
    if (made.sums) blas->cublasLtMatrixLayoutDestroy(made.sums);
    return status;
}

/* cuBLAS loads a family of kernels when it first needs one, which takes up to 150 ms. This product
 * is just large enough to need the family that large ones use, and takes under a millisecond. */
enum { REHEARSAL_SIDE = 2048, REHEARSAL_ROW_BYTES = 16384 };

static rb_status rehearse(rb_device *device, rb_view x, rb_view c) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    rb_view transposed = rb_view_transposed(rb_view_dense(x.data, x.type, x.cols, x.rows));
    RB_CUDA_TRY(device->ctx, cudaMemsetAsync(x.data, 0, rb_view_bytes(x), stream));
    RB_TRY(x.type == RB_I8 ? rb_cuda_gemm_int8(device, c, x, x)
                           : rb_cuda_gemm(device, c, x, transposed, false));
    RB_CUDA_TRY(device->ctx, cudaStreamSynchronize(stream));
    return RB_OK;
}

/* Whether the pedantic mode prevails over the environment is up to cuBLAS. TF32 rounds these
 * entries to 1, and in float32 each sum exceeds the count of its terms by about 2. */
static rb_status check_for_tf32(rb_device *device, rb_view x, rb_view c) {
    float sum;
    RB_TRY(rb_cuda_convert(device, x, rb_view_dense(NULL, RB_F32, 0, 0),
                           (rb_adjustment){.scale = 1, .padding = 1 + 0x1p-12}));
    RB_TRY(rb_cuda_gemm(device, c, x, x, false));
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, rb_view_dense(&sum, RB_F32, 1, 1),
                                 rb_view_dense(c.data, RB_F32, 1, 1)));
    if (sum > (float)x.cols) return RB_OK;
    return rb_fail(device->ctx,
                   "cuBLAS rounds float32 to 10 bits in this process; start it without "
                   "NVIDIA_TF32_OVERRIDE, or use --dtype f64");
}

rb_status rb_cuda_load_gemm(rb_device *device, rb_type type) {
    rb_view x = rb_view_dense(NULL, type, REHEARSAL_SIDE, REHEARSAL_ROW_BYTES / rb_type_size(type));
    rb_view c = rb_view_dense(NULL, type == RB_I8 ? RB_I32 : type, REHEARSAL_SIDE, REHEARSAL_SIDE);
    bool *is_rehearsed = &rb_cuda(device)->has_rehearsed[type];
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    if (*is_rehearsed) return RB_OK;
    if (type == RB_I8) RB_TRY(rb_cuda_load_slices(device->ctx));
    if (type == RB_I8 && rb_cuda_has_wgmma(device)) RB_TRY(rb_cuda_load_residues(device->ctx));
    RB_CUDA_TRY(device->ctx, cudaMalloc(&x.data, rb_view_bytes(x) + rb_view_bytes(c)));
    c.data = (char *)x.data + rb_view_bytes(x);
    rb_status status = rehearse(device, x, c);
    if (status == RB_OK && device->is_pedantic && type == RB_F32)
        status = check_for_tf32(device, x, c);
    cudaError_t freed = cudaFree(x.data);
    *is_rehearsed = status == RB_OK;
    return status != RB_OK ? status : rb_cuda_check(device->ctx, freed, "cudaFree");
}
