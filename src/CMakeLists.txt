file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  checkpoint/*.c engine/*.c job/*.c ops/*.c plan/*.c rule/*.c sinks/*.c verify/*.c)
add_library(rb_core STATIC ${sources})
target_link_libraries(rb_core PUBLIC rb_base rb_io rb_kernels rb_mpi PRIVATE OpenMP::OpenMP_C ${JANSSON_LIBRARY})
target_include_directories(rb_core SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(rowblock ${sources})
target_link_libraries(rowblock PRIVATE rb_core)
