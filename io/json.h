#pragma once

#include <stdio.h>

/* Writes `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void rb_json_string(FILE *file, const char *text);
