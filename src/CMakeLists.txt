file(GLOB sources CONFIGURE_DEPENDS engine/*.c ops/*.c rule/*.c verify/*.c)
add_library(rb_core STATIC ${sources})
target_link_libraries(rb_core PUBLIC rb_base rb_io rb_kernels rb_mpi PRIVATE OpenMP::OpenMP_C)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(rowblock ${sources})
target_link_libraries(rowblock PRIVATE rb_core)
