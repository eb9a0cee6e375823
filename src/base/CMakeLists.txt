file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(rb_base STATIC ${sources})
target_include_directories(rb_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/src/api)
target_link_libraries(rb_base PUBLIC m Threads::Threads)
