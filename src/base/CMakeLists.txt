add_library(rb_base STATIC
  clock.c decimal.cpp list.c log.c memory.c progress.c rule.c span.c status.c stop.c text.c type.c
  view.c)
target_include_directories(rb_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(rb_base PUBLIC m Threads::Threads)
