/* The sums that the direct kernel knows. arithmetic.h defines each one. */
#ifndef RB_KERNELS_TERMS_H
#define RB_KERNELS_TERMS_H

#define RB_FOR_EACH_METRIC(X)                                                                      \
    X(RB_EUCLIDEAN, "euclidean")                                                                   \
    X(RB_CITYBLOCK, "cityblock")

#define RB_FOR_EACH_TERM(X) RB_FOR_EACH_METRIC(X) X(RB_PRODUCT, "product")

#define RB_TERM_ENUMERATOR(term, name) term,
typedef enum { RB_FOR_EACH_TERM(RB_TERM_ENUMERATOR) } rb_term;

#endif
