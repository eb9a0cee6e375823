/* OpenBLAS has one count of threads for the whole process. Changing it takes buffers from any
 * product that is running, and spoils that. So contexts that want different counts take turns. */
#include "kernels/cpu/cpu.h"

#include "base/context.h"

#include <cblas.h>
#include <omp.h>

int blas_thread_shutdown_(void) __attribute__((weak)); /* what OpenBLAS calls before a fork */

void rb_cpu_end_idle_threads(void) {
    if (!blas_thread_shutdown_ || openblas_get_parallel() != OPENBLAS_THREAD) return;
    openblas_set_num_threads(1); /* first, since setting any count starts the threads again */
    blas_thread_shutdown_();
}

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t tickets, admitted; /* in order, so that none waits for ever */
    int users, threads, earlier_threads;
} blas_turns;

static blas_turns turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void set_threads(int threads) {
    /* Only a change may wake the threads that rb_cpu_end_idle_threads ended. */
    if (openblas_get_num_threads() != threads) openblas_set_num_threads(threads);
}

void rb_cpu_enter_blas(int threads) {
    /* OpenBLAS's OpenMP build deadlocks if it gets fewer threads than it asks for. */
    threads = omp_get_max_active_levels() > 0 ? (int)rb_min(threads, omp_get_thread_limit()) : 1;
    omp_set_dynamic(false);
    omp_set_num_threads(threads);
    pthread_mutex_lock(&turns.lock);
    int64_t ticket = turns.tickets++;
    while (ticket > turns.admitted || (turns.users > 0 && turns.threads != threads))
        pthread_cond_wait(&turns.changed, &turns.lock);
    turns.admitted++;
    if (turns.users++ == 0) {
        turns.earlier_threads = openblas_get_num_threads();
        set_threads(turns.threads = threads);
    }
    pthread_cond_broadcast(&turns.changed);
    pthread_mutex_unlock(&turns.lock);
}

/* The program has no caller whose count it would have to restore. */
void rb_cpu_leave_blas(const rb_device *device) {
    pthread_mutex_lock(&turns.lock);
    if (--turns.users == 0 && device->ctx->expects_more_jobs) set_threads(turns.earlier_threads);
    pthread_cond_broadcast(&turns.changed);
    pthread_mutex_unlock(&turns.lock);
}
