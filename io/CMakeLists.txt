add_library(rb_io STATIC
  bands.c bed_source.c catalog.c cohort.c file.c format.c gather.c gcta.c json.c lzf.c npy.c
  operand.c output.c packing.c page_lock.c plink_text.c raw_source.c runs.c skeleton.c source.c
  string_list.c journal_read.c journal_write.c shelf.c side_files.c stitch.c
  hdf5_catalog.c hdf5_chunks.c hdf5_conventions.c hdf5_describe.c hdf5_library.c hdf5_names.c
  hdf5_parts.c hdf5_source.c
  picture/canvas.c picture/heat_map.c picture/palette.c
  text/dialect.c text/lines.c text/name_spool.c text/number.c text/row.c text/sample.c
  text/table.c text/writer.c)
target_link_libraries(rb_io PUBLIC rb_base PRIVATE HDF5::HDF5 OpenMP::OpenMP_C ZLIB::ZLIB)
# We call no MPI here, but the headers of a parallel HDF5 include mpi.h.
target_include_directories(rb_io SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})

if(ICONV_LIBRARY)
  target_link_libraries(rb_io PRIVATE ${ICONV_LIBRARY})
endif()

if(HAVE_LIBDEFLATE)
  target_sources(rb_io PRIVATE inflate_libdeflate.c)
  target_include_directories(rb_io SYSTEM PRIVATE ${LIBDEFLATE_INCLUDE_DIR})
  target_link_libraries(rb_io PRIVATE ${LIBDEFLATE_LIBRARY})
else()
  target_sources(rb_io PRIVATE inflate_zlib.c)
endif()
