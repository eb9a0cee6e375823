set(unit_tests binding choice digits host margin pieces runs schedule)
if(HAVE_CUDA)
  list(APPEND unit_tests rule_build)
endif()
foreach(name IN LISTS unit_tests)
  add_executable(test_${name} unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE rb_core)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120)
endforeach()

add_subdirectory(fuzz EXCLUDE_FROM_ALL) # built by tests/fuzz.sh, but linted with the rest

# Libraries that the tests preload into the real program, which has no test switches.
add_library(faults MODULE shims/faults.c)
target_include_directories(faults SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
add_library(strike MODULE shims/strike.c)
target_link_libraries(strike PRIVATE ${CMAKE_DL_LIBS})
if(HAVE_CUDA)
  foreach(name four_gpus gpu_faults)
    add_library(${name} MODULE shims/${name}.c)
    target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  endforeach()
endif()
if(HAVE_NCCL)
  target_include_directories(gpu_faults SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_definitions(gpu_faults PRIVATE HAVE_NCCL)
endif()

set(ROWBLOCK_PYTHON python3 CACHE STRING "A Python with the packages in tests/requirements.txt")
# A test waits for half of its time, on the launcher or on a fault.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR workers "2 * ${cores}")
if(workers GREATER 12)
  set(workers 12)
endif()
add_test(NAME cli COMMAND ${ROWBLOCK_PYTHON} -m pytest -q -n ${workers} --dist worksteal tests/cli
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(cli PROPERTIES TIMEOUT 1800 ENVIRONMENT ROWBLOCK_BUILD=${PROJECT_BINARY_DIR})

add_test(NAME slurm COMMAND ${ROWBLOCK_PYTHON} -m pytest -q -rs tests/slurm
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(slurm PROPERTIES TIMEOUT 900 ENVIRONMENT ROWBLOCK_BUILD=${PROJECT_BINARY_DIR})
