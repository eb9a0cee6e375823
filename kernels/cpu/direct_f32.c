typedef float real;
#define RB_NAMED(name) name##_f32
#include "kernels/cpu/direct_generic.h"
#include "kernels/cpu/refine_generic.h"
