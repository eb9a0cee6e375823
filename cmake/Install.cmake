# The folders are fixed, since the scripts find the program from their own place. So an install
# can be moved as a whole.
set(jobs share/rowblock/jobs)

# Libraries from modules or from conda are found later without LD_LIBRARY_PATH.
set_target_properties(rowblock rowblock_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  # Where NVIDIA's wheels are installed, PyTorch and CuPy expect those to be the ones in the process.
  set(wheels cu${CUDAToolkit_VERSION_MAJOR} cublas cuda_nvrtc cusolver nccl)
  list(TRANSFORM wheels REPLACE ".+" "$ORIGIN/../nvidia/\\0/lib")
  set_target_properties(rowblock_library PROPERTIES INSTALL_RPATH "${wheels}")
  install(TARGETS rowblock rowblock_library DESTINATION rowblock COMPONENT python)
  return()
endif()
install(TARGETS rowblock DESTINATION bin)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(rowblockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/rowblock.pc.in rowblock.pc @ONLY)
install(TARGETS rowblock_library EXPORT rowblockConfig DESTINATION lib)
install(EXPORT rowblockConfig NAMESPACE rowblock:: DESTINATION lib/cmake/rowblock)
install(FILES ${PROJECT_BINARY_DIR}/rowblockConfigVersion.cmake DESTINATION lib/cmake/rowblock)
install(FILES ${PROJECT_BINARY_DIR}/rowblock.pc DESTINATION lib/pkgconfig)
install(FILES src/api/rowblock.h DESTINATION include)
install(DIRECTORY src/api/examples src/python/examples DESTINATION share/rowblock
        PATTERN __pycache__ EXCLUDE)

add_custom_command(OUTPUT rowblock.1 COMMAND rowblock --man > rowblock.1 DEPENDS rowblock)
add_custom_target(man_page ALL DEPENDS rowblock.1)
install(FILES ${PROJECT_BINARY_DIR}/rowblock.1 DESTINATION share/man/man1)
install(FILES jobs/completion.bash DESTINATION share/bash-completion/completions RENAME rowblock)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/rowblock)
install(DIRECTORY docs DESTINATION share/doc/rowblock)

install(PROGRAMS jobs/blocks.sh jobs/demo.sh jobs/plot_timeline.py jobs/scaling DESTINATION ${jobs})
install(FILES jobs/blocks.rule jobs/setup.sh DESTINATION ${jobs})
install(DIRECTORY jobs/slurm jobs/study DESTINATION ${jobs} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(script demo.sh scaling slurm/submit)
  get_filename_component(name ${script} NAME_WE)
  file(CREATE_LINK ../${jobs}/${script} ${PROJECT_BINARY_DIR}/links/rowblock-${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/rowblock-${name} DESTINATION bin)
endforeach()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rowblock project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CUDAToolkit_LIBRARY_DIR})
# dpkg-shlibdeps cannot see what is loaded on demand. libnetcdf.so.19 is in libnetcdf19.
string(REPLACE ".so." "" CPACK_DEBIAN_PACKAGE_DEPENDS ${NETCDF_SONAME})
if(MPI_C_LIBRARIES MATCHES "mpich")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", mpich")
elseif(MPI_C_FOUND)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", openmpi-bin")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-matplotlib)
include(CPack)
