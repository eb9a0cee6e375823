add_library(rb_io STATIC
  bed_source.c cohort.c file.c gcta.c json.c names.c operand.c output.c plink_text.c raw_source.c
  runs.c skeleton.c source.c
  hdf5_catalog.c hdf5_chunks.c hdf5_describe.c hdf5_library.c hdf5_parts.c hdf5_source.c)
target_link_libraries(rb_io PUBLIC rb_base PRIVATE HDF5::HDF5 OpenMP::OpenMP_C)
# We call no MPI here, but the headers of a parallel HDF5 include mpi.h.
target_include_directories(rb_io SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})

if(HAVE_LIBDEFLATE)
  target_sources(rb_io PRIVATE inflate_libdeflate.c)
  target_include_directories(rb_io SYSTEM PRIVATE ${LIBDEFLATE_INCLUDE_DIR})
  target_link_libraries(rb_io PRIVATE ${LIBDEFLATE_LIBRARY})
else()
  target_sources(rb_io PRIVATE inflate_zlib.c)
  target_link_libraries(rb_io PRIVATE ZLIB::ZLIB)
endif()
