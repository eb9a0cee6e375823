typedef double real;
#define RB_NAMED(name) name##_f64
#include "kernels/cpu/direct_generic.h"
#include "kernels/cpu/refine_generic.h"
