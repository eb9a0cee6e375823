typedef double real;
#define RB_NAMED(name) name##_f64
#include "kernels/cpu/tree_generic.h"
