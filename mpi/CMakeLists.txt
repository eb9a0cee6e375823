add_library(rb_mpi STATIC binding.c host.c placement.c shared_memory.c)
target_link_libraries(rb_mpi PUBLIC rb_base rb_kernels)

if(MPI_C_FOUND)
  target_sources(rb_mpi PRIVATE exchange.c row_server.c world.c)
  target_link_libraries(rb_mpi PRIVATE MPI::MPI_C)
else()
  target_sources(rb_mpi PRIVATE mpi_absent.c)
endif()

if(HAVE_NCCL)
  target_sources(rb_mpi PRIVATE exchange_nccl.c)
  target_include_directories(rb_mpi SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(rb_mpi PRIVATE rb_cuda_runtime)
  get_filename_component(nccl_folder ${NCCL_LIBRARY} DIRECTORY)
  target_link_directories(rb_mpi INTERFACE ${nccl_folder}) # for the run path, which dlopen searches
else()
  target_sources(rb_mpi PRIVATE exchange_nccl_absent.c)
endif()
