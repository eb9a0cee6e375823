typedef float real;
#define RB_NAMED(name) name##_f32
#include "kernels/cpu/tree_generic.h"
