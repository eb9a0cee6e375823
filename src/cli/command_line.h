#pragma once

/* The arguments as one line of UTF-8 that bash reads back as the same arguments, with `option`
 * added unless it is NULL. The caller frees it. NULL if memory runs out. */
char *rb_command_line(int count, char *const *arguments, const char *option);
